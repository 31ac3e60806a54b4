package docker

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// standIn serves as the account's engine, and gives the path of its socket.
func standIn(t *testing.T, s *rig.Sandbox, handler http.Handler) string {
	listener, err := net.Listen("unix", s.Dir+"/engine")
	require.NoError(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler}}
	server.Start()
	t.Cleanup(server.Close)
	s.Setenv("DOCKER_HOST", "unix://"+s.Dir+"/engine")
	return s.Dir + "/engine"
}

// alteredEngine is the real one, with a pattern in its answers replaced.
func alteredEngine(t *testing.T, pattern, replacement string) http.Handler {
	network, address, _ := strings.Cut(rig.Engine(t), "://")
	return &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", "engine" },
		Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return net.Dial(network, address) }},
		ModifyResponse: func(r *http.Response) error {
			if r.Header.Get("Content-Type") != "application/json" {
				return nil
			}
			defer r.Body.Close()
			body, err := io.ReadAll(r.Body)
			r.Header.Del("Content-Length")
			r.Body = io.NopCloser(bytes.NewReader(regexp.MustCompile(pattern).ReplaceAll(body, []byte(replacement))))
			return err
		},
	}
}

// withAlteredRequests replaces a pattern in each request to create a container.
func withAlteredRequests(engine http.Handler, pattern, replacement string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/containers/create") {
			body, _ := io.ReadAll(r.Body)
			body = regexp.MustCompile(pattern).ReplaceAll(body, []byte(replacement))
			r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		}
		engine.ServeHTTP(w, r)
	})
}

func TestFailuresHaveCauseAndFix(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, want string
		arrange    func(*testing.T, *rig.Sandbox)
	}{
		{"stopped", `/stopped \(from DOCKER_HOST\).* does not answer: start it`, func(_ *testing.T, s *rig.Sandbox) {
			s.Setenv("DOCKER_HOST", "unix://"+s.Dir+"/stopped")
		}},
		{"no permission", "no permission.*join the group", func(t *testing.T, s *rig.Sandbox) {
			require.NoError(t, os.Chmod(standIn(t, s, http.NotFoundHandler()), 0))
		}},
		{"not an address", "from DOCKER_HOST.*must start with unix://", func(_ *testing.T, s *rig.Sandbox) { s.Setenv("DOCKER_HOST", "engine") }},
		{"Windows containers", "switch it to Linux containers", func(t *testing.T, s *rig.Sandbox) {
			standIn(t, s, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Ostype", "windows") }))
		}},
		{"runtime", `absent.*runtime under \[docker\]`, func(t *testing.T, s *rig.Sandbox) { s.Configure(t, "[docker]\nruntime = 'absent'") }},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := sandbox(t)
			c.arrange(t, s)
			assert.Regexp(t, c.want, s.Refusal(t, rig.Bash("echo x")))
			doctor := s.CLI(t, "doctor")
			assert.Equal(t, 1, doctor.ExitCode)
			assert.Regexp(t, "FAILED +backend .*"+c.want, doctor.Stdout)
		})
	}
}

func TestCurrentContext(t *testing.T) {
	s := sandbox(t)
	s.Write(t, s.Home+"/.docker/config.json", `{"currentContext": "colima"}`)
	s.Write(t, fmt.Sprintf("%s/.docker/contexts/meta/%x/meta.json", s.Home, sha256.Sum256([]byte("colima"))),
		fmt.Sprintf(`{"Name": "colima", "Endpoints": {"docker": {"Host": %q}}}`, rig.Engine(t)))
	s.Env = slices.DeleteFunc(s.Env, func(variable string) bool { return strings.HasPrefix(variable, "DOCKER_HOST=") })
	require.Equal(t, []string{rig.Engine(t)}, strings.Fields(s.Exec(t, "", "docker", "context", "inspect", "--format", "{{.Endpoints.docker.Host}}").Stdout),
		"the docker command reads these files the same way")
	assert.Equal(t, "x\n", s.Stdout(t, rig.Bash("echo x")))
}
