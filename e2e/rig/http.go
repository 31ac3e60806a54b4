package rig

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// OverHTTP is sandbox serve.
var OverHTTP = Frontend{"http", func(t *testing.T, a *Account) Client { return a.Serve(t).API }}

// Server is a running sandbox serve. Its API has the token that it printed, if it printed one.
type Server struct {
	API
	// Wait returns when the server has exited.
	Wait func() error

	cmd *exec.Cmd
	log string
}

// Serve starts a server on a free port. Unless the test kills it, it must exit cleanly at SIGTERM.
func (a *Account) Serve(t *testing.T, flags ...string) *Server {
	t.Helper()
	log, err := os.CreateTemp(a.Dir, "serve-log")
	require.NoError(t, err)
	defer log.Close()
	cmd := a.Command(context.WithoutCancel(t.Context()), append([]string{"serve", "--addr", "127.0.0.1:0", "--grace", "1s"}, flags...)...)
	cmd.Stdout, cmd.Stderr = log, log
	require.NoError(t, cmd.Start())
	s := &Server{Wait: sync.OnceValue(cmd.Wait), cmd: cmd, log: log.Name(), API: API{HTTP: &http.Client{Transport: &http.Transport{}}}}
	t.Cleanup(func() {
		s.HTTP.CloseIdleConnections()
		if s.Signal(syscall.SIGTERM) == nil {
			assert.NoError(t, s.Wait())
		}
		if t.Failed() {
			t.Logf("the server said:\n%s", s.Log())
		}
	})
	greeting := regexp.MustCompile(`Listening on (\S+)\n.*?(?:#token=(\S+))?\n`)
	require.Eventually(t, func() bool { return greeting.MatchString(s.Log()) }, Patience, 5*time.Millisecond, "the server did not start")
	match := greeting.FindStringSubmatch(s.Log())
	s.URL, s.Token = match[1], match[2]
	return s
}

// Log is all that the server has printed.
func (s *Server) Log() string {
	text, _ := os.ReadFile(s.log)
	return string(text)
}

// Signal fails once the server has been waited for.
func (s *Server) Signal(signal os.Signal) error { return s.cmd.Process.Signal(signal) }

// AddToken makes a token and gives its secret.
func (a *Account) AddToken(t *testing.T, name string, flags ...string) string {
	t.Helper()
	out := a.CLI(t, append([]string{"token", "add", name}, flags...)...)
	require.Zero(t, out.ExitCode, out.Stderr)
	return strings.TrimSpace(out.Stdout)
}

// API is a client of the HTTP API.
type API struct {
	URL, Token string
	Header     http.Header
	HTTP       *http.Client
}

// As gives a client with another token.
func (api API) As(token string) API { api.Token = token; return api }

// For gives a client that names an end user.
func (api API) For(user string) API { return api.With("X-Sandbox-User", user) }

// With gives a client that sends one more header.
func (api API) With(name, value string) API {
	if api.Header = api.Header.Clone(); api.Header == nil {
		api.Header = http.Header{}
	}
	api.Header.Add(name, value)
	return api
}

// RoundTrip lets another client, such as MCP's, call with the token and the headers.
func (api API) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	for name, values := range api.Header {
		request.Header[name] = values
	}
	if host := api.Header.Get("Host"); host != "" {
		request.Host = host
	}
	if api.Token != "" {
		request.Header.Set("Authorization", "Bearer "+api.Token)
	}
	return api.HTTP.Do(request)
}

// open takes a route such as "GET /api/runs". The body is a reader, a value to send as JSON, or nil.
func (api API) open(ctx context.Context, route string, body any) (*http.Response, error) {
	content, raw := body.(io.Reader)
	if body != nil && !raw {
		data, err := json.Marshal(body)
		if err != nil {
			return nil, err
		}
		content = bytes.NewReader(data)
	}
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(ctx, method, api.URL+path, content)
	if err != nil {
		return nil, err
	}
	return api.RoundTrip(request)
}

// Reply is a whole answer.
type Reply struct {
	Status int
	Header http.Header
	Body   string
}

// Try sends a request, from any goroutine.
func (api API) Try(ctx context.Context, route string, body any) (Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, CallLimit)
	defer cancel()
	response, err := api.open(ctx, route, body)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return Reply{response.StatusCode, response.Header, string(text)}, err
}

// Want sends a request that must get the given status, and an error as problem+json.
func (api API) Want(t *testing.T, status int, route string, body any) Reply {
	t.Helper()
	reply, err := api.Try(t.Context(), route, body)
	require.NoError(t, err, route)
	require.Equal(t, status, reply.Status, "%s: %.1000s", route, reply.Body)
	if status >= http.StatusBadRequest {
		assert.Equal(t, "application/problem+json", reply.Header.Get("Content-Type"), route)
		assert.Equal(t, status, Decode[Problem](t, reply.Body).Status, route)
	}
	return reply
}

// Problem is the body of an error.
type Problem struct {
	Status int    `json:"status"`
	Detail string `json:"detail"`
}

// Decode parses JSON.
func Decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value), "%.1000s", text)
	return value
}

// Run implements [Client].
func (api API) Run(ctx context.Context, request Request) (result Result, err error) {
	reply, err := api.Try(ctx, "POST /api/execute", request)
	if err != nil {
		return result, err
	}
	if reply.Status < http.StatusBadRequest {
		return result, json.Unmarshal([]byte(reply.Body), &result)
	}
	var problem Problem
	if err := json.Unmarshal([]byte(reply.Body), &problem); err != nil {
		return result, fmt.Errorf("status %d: %.500s", reply.Status, reply.Body)
	}
	return result, RefusalError(problem.Detail)
}

// Events is a stream of server-sent events.
type Events struct {
	io.Closer
	lines *bufio.Reader
}

// Stream opens a stream, which is read no further than the test asks.
func (api API) Stream(t *testing.T, route string, body any) Events {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*Patience)
	response, err := api.With("Accept", "text/event-stream").open(ctx, route, body)
	t.Cleanup(cancel)
	require.NoError(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	require.Equal(t, "text/event-stream", response.Header.Get("Content-Type"), response.Status)
	return Events{response.Body, bufio.NewReader(response.Body)}
}

// Next gives the next event, or no name at the stream's end.
func (e Events) Next(t *testing.T) (name, data string) {
	t.Helper()
	for {
		line, err := e.lines.ReadString('\n')
		if err != nil {
			require.ErrorIs(t, err, io.EOF)
			return "", ""
		}
		switch field, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": "); field {
		case "event":
			name = value
		case "data":
			return name, value
		}
	}
}

// Until skips to the first event of that name whose data has the text, and gives its data.
func (e Events) Until(t *testing.T, want, text string) string {
	t.Helper()
	for {
		name, data := e.Next(t)
		require.NotEmpty(t, name, "the stream ended with no %s event that has %q", want, text)
		if name == want && strings.Contains(data, text) {
			return data
		}
	}
}
