package http

import (
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestTokens(t *testing.T) {
	a := newAccount(t, "")
	first := a.Serve(t)
	second := a.Serve(t)
	assert.Empty(t, second.Token, "the first token is shown once")
	second.As(first.Token).Want(t, 200, "GET /metrics", nil)

	app := first.As(a.AddToken(t, "shop-1", "--role", "run,Approve", "--caller", "shop"))
	assert.Equal(t, object{"name": "shop-1", "caller": "shop", "user": "", "roles": []any{"run", "approve"}}, get[object](t, app, "/api/me"))
	assert.Regexp(t, `shop-1 +shop +run,approve`, a.CLI(t, "token", "list").Stdout)
	files, _ := filepath.Glob(a.State + "/sandbox.db*")
	require.NotEmpty(t, files)
	for _, file := range files {
		data, err := os.ReadFile(file)
		require.NoError(t, err)
		assert.False(t, strings.Contains(string(data), app.Token) || strings.Contains(string(data), first.Token), file)
	}

	events := app.Stream(t, "GET /api/events", nil)
	require.Zero(t, a.CLI(t, "token", "revoke", "shop-1").ExitCode)
	app.Want(t, 401, "GET /api/me", nil)
	time.Sleep(1100 * time.Millisecond) // a stream trusts its token for a second
	save(t, first.As(a.AddToken(t, "shop-2", "--caller", "shop")), "true")
	name, _ := events.Next(t)
	assert.Empty(t, name)

	require.Zero(t, a.CLI(t, "token", "revoke", "admin").ExitCode)
	first.As(a.Serve(t).Token).Want(t, 200, "GET /metrics", nil)
}

func TestATokenIsReplacedOnlyByAValidOne(t *testing.T) {
	a := newAccount(t, "")
	old := a.Serve(t).As(a.AddToken(t, "shop", "--replace"))
	assert.Contains(t, a.CLI(t, "token", "add", "--replace", "shop", "--role", "root").Stderr, "unknown role")
	old.Want(t, 200, "GET /api/me", nil)
	old.As(a.AddToken(t, "shop", "--replace")).Want(t, 200, "GET /api/me", nil)
	old.Want(t, 401, "GET /api/me", nil)
}

func TestBadCommandLines(t *testing.T) {
	a := newAccount(t, "")
	a.AddToken(t, "taken")
	for line, want := range map[string]string{
		"token add taken": "already", "token add x --role root": "unknown role", "token add a/b": "can't name", "token add": "name of one token",
		"token add a b": "name of one token", "token add a --role run b": "name of one token", "token revoke nobody": "no token named",
		"serve --addr nowhere": "--addr", "serve --allow-origin *": "not an origin", "serve --allow-host http://a": "not a host name",
		"serve --tls-cert missing.pem": "--tls-key", "serve --concurrency 0": "--concurrency", "serve --grace soon": "--grace",
	} {
		out := a.CLI(t, strings.Fields(line)...)
		assert.Equal(t, 125, out.ExitCode, line)
		assert.Contains(t, out.Stderr, want, line)
	}
	a.Setenv("SANDBOX_TOKEN", "short")
	assert.Contains(t, a.CLI(t, "serve", "--addr", "127.0.0.1:0").Stderr, "at least 16")
}

func TestTLSWithTheTokenOfTheVariable(t *testing.T) {
	a := newAccount(t, "")
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	write := func(kind string, der []byte) string {
		return a.Write(t, a.Work+"/"+kind, string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	const secret = "a secret that is long enough"
	a.Setenv("SANDBOX_TOKEN", secret)
	s := a.Serve(t, "--tls-cert", write("CERTIFICATE", lender.Certificate().Raw), "--tls-key", write("PRIVATE KEY", key))
	s.HTTP = lender.Client()
	assert.True(t, strings.HasPrefix(s.URL, "https://"))
	assert.NotContains(t, s.Log(), secret)
	s.As(secret).Want(t, 200, "GET /metrics", nil)
	s.As(secret[1:]).Want(t, 401, "GET /metrics", nil)
}

func TestLandlockOnlyWhenNamed(t *testing.T) {
	t.Parallel()
	a := rig.NewSandbox(t, rig.Target{Backend: "landlock", User: rig.Ordinary()}).Account
	a.ForbidUserNamespaces(t)
	named := a.Serve(t)
	assert.Contains(t, named.Want(t, 200, "POST /api/execute", rig.Bash("true")).Body, `"backend":"landlock"`)
	assert.Contains(t, a.Serve(t, "--backend", "auto").As(named.Token).Want(t, 503, "POST /api/execute", rig.Bash("true")).Body, "--backend landlock")
}

func TestShutdownDrains(t *testing.T) {
	a := newAccount(t, "")
	s := a.Serve(t, "--grace", "1m", "--concurrency", "1")
	a.Configure(t, askAlways)
	held := submitForApproval(t, s.API, "POST /api/execute", rig.Bash("true"))
	a.Configure(t, "approval = 'policy'")
	sleeper := rig.NewSleeper()
	running := s.Stream(t, "POST /api/execute", rig.Bash(string(sleeper)+"; echo finished").Within(100))
	process := sleeper.Await(t)
	queued := s.Stream(t, "POST /api/execute", rig.Bash("echo queued"))
	feeds := []rig.Events{s.Stream(t, "GET /api/events", nil), s.Stream(t, "GET /api/audit?tool=none", nil)}

	require.NoError(t, s.Signal(syscall.SIGTERM))
	for _, feed := range feeds {
		for name := "any"; name != ""; {
			name, _ = feed.Next(t)
		}
	}
	reply, err := s.Try(t.Context(), "POST /api/execute", rig.Bash("true"))
	assert.True(t, err != nil || reply.Status == 503, reply.Body)
	require.NoError(t, syscall.Kill(process.PID, syscall.SIGKILL))
	running.Until(t, "result", `"stdout":"finished\n"`)
	queued.Until(t, "result", `"stdout":"queued\n"`)
	require.NoError(t, s.Wait())

	again := a.Serve(t)
	again.As(s.Token).Want(t, 200, "POST /api/approvals/"+held.ApprovalID+"/approve", nil)
	overdue := again.As(s.Token).Stream(t, "POST /api/execute", rig.Bash(string(sleeper)).Within(100))
	sleeper.Await(t)
	require.NoError(t, again.Signal(syscall.SIGTERM))
	assert.Contains(t, overdue.Until(t, "result", `"status":"cancelled"`), "shutting down")
	require.NoError(t, again.Wait())
	rig.Vanishes(t, "the run", sleeper.Processes)
}
