// Package e2b tests sandbox serve --compat e2b with E2B's own SDKs.
package e2b

import (
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/e2bsdk"
	"sandbox/e2e/rig"
)

const isolatedVariable = "SANDBOX_TEST_ISOLATED"

// TestMain starts the tests again in a network namespace, which the servers and the SDKs then share.
func TestMain(m *testing.M) {
	if probe := e2bsdk.Isolated("true"); os.Getenv(isolatedVariable) == "" && exec.Command(probe[0], probe[1:]...).Run() == nil {
		argv := append([]string{"env", isolatedVariable + "=1"}, e2bsdk.Isolated(os.Args...)...)
		panic(syscall.Exec("/usr/bin/env", argv, os.Environ()))
	}
	rig.Main(m)
}

// app is a server, and a Node process whose SDKs are pointed at it with the key of the caller "app".
type app struct {
	*rig.Account
	server *rig.Server
	key    string
	node   *e2bsdk.Node
}

func newAccount(t *testing.T, backend string, user rig.User) *rig.Account {
	t.Helper()
	_, noNode := exec.LookPath("node")
	_, noSDK := os.Stat(rig.Checkout(".ci", "node_modules", "e2b"))
	rig.Need(t, noNode == nil && noSDK == nil, "Node and E2B's SDKs (npm ci --prefix .ci)")
	rig.Need(t, os.Getenv(isolatedVariable) != "", "iproute2 and a network namespace, for E2B's SDKs")
	return rig.NewSandbox(t, rig.Target{Backend: backend, User: user}).Account
}

// startApp uses the newest SDKs.
func startApp(t *testing.T, account *rig.Account, flags ...string) *app {
	t.Helper()
	a := &app{Account: account, key: account.AddToken(t, "app", "--format", "e2b")}
	var err error
	a.node, err = e2bsdk.Start(e2bsdk.Command(rig.Checkout(".ci", "e2b")))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, a.node.Close()) })
	a.do(t, "use(args[0]); Object.assign(globalThis, await import(args[1]))", e2bsdk.Versions()[0], testdata("helpers.mjs"))
	a.serve(t, flags...)
	return a
}

func testdata(name string) string { return rig.Checkout("e2e", "e2b", "testdata", name) }

func (a *app) serve(t *testing.T, flags ...string) {
	t.Helper()
	a.server = a.Serve(t, append([]string{"--compat", "e2b"}, flags...)...)
	a.do(t, "configure(...args)", a.server.URL, a.key)
}

// do runs JavaScript, which must not throw, and gives the text that it returns.
func (a *app) do(t *testing.T, body string, args ...any) (text string) {
	t.Helper()
	require.NoError(t, a.node.Eval(&text, body, args...))
	return text
}

// eachVersion runs JavaScript with each pair of the SDKs, and ends with the oldest.
func (a *app) eachVersion(t *testing.T, body string, args ...any) {
	t.Helper()
	for _, version := range e2bsdk.Versions() {
		a.do(t, "use(args[0])", version)
		require.NoError(t, a.node.Eval(nil, body, args...), version)
	}
}
