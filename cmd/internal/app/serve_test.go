package app

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/urfave/cli/v2"

	httpapi "sandbox/adapters/http"
	"sandbox/core"
	"sandbox/core/config"
)

func TestServeWarnsOfPlainTextBeyondLoopback(t *testing.T) {
	sys, err := openSystem(config.Overrides{Home: t.TempDir()})
	require.NoError(t, err)
	defer sys.Close()
	for ip, warns := range map[string]bool{"127.0.0.1": false, "::1": false, "0.0.0.0": true, "::": true} {
		var stdout, stderr strings.Builder
		c := cli.NewContext(&cli.App{Writer: &stdout, ErrWriter: &stderr}, nil, nil)
		require.NoError(t, announce(c, sys.Engine, httpapi.Options{Tokens: sys.Store.Tokens()}, &net.TCPAddr{IP: net.ParseIP(ip), Port: 1}))
		require.Equal(t, warns, strings.Contains(stderr.String(), "without TLS"), ip)
	}
}

// BenchmarkHTTPBesideEngine takes turns between the same call over HTTP and straight to the same engine. Its program must
// stand beside the guest and the plugins, which make bench sees to.
func BenchmarkHTTPBesideEngine(b *testing.B) {
	sys, err := openSystem(config.Overrides{Home: b.TempDir(), Mode: "permissive"}, longLived)
	require.NoError(b, err)
	defer sys.Close()
	secret, err := sys.Store.Tokens().Add(b.Context(), core.Token{Name: "app", Caller: "app", Roles: []core.Role{core.RoleRun}})
	require.NoError(b, err)
	server, err := httpapi.New(httpapi.Options{Service: sys.Engine, Tokens: sys.Store.Tokens(), Concurrency: 1})
	require.NoError(b, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(b, err)
	ctx, stop := context.WithCancel(b.Context())
	defer stop()
	go func() { _ = server.Serve(ctx, listener) }()

	direct := func() (core.Result, error) {
		return sys.Engine.Run(ctx, core.Call{Request: core.Request{Language: "python", Code: "print(1)"}, KeepFiles: true})
	}
	// The client is a bare connection, so that the goroutines of net/http's are not charged to the server.
	conn, err := net.Dial("tcp", listener.Addr().String())
	require.NoError(b, err)
	defer conn.Close()
	const body = `{"language":"python","code":"print(1)"}`
	request := fmt.Sprintf("POST /api/execute HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s", listener.Addr(), secret, len(body), body)
	responses := bufio.NewReader(conn)
	overHTTP := func() (result core.Result, err error) {
		if _, err := io.WriteString(conn, request); err != nil {
			return result, err
		}
		response, err := http.ReadResponse(responses, nil)
		if err != nil {
			return result, err
		}
		defer response.Body.Close()
		return result, json.NewDecoder(response.Body).Decode(&result)
	}
	var took [2][]float64
	for b.Loop() {
		for i, call := range []func() (core.Result, error){overHTTP, direct} {
			time.Sleep(100 * time.Millisecond) // for the pool to refill
			start := time.Now()
			result, err := call()
			took[i] = append(took[i], time.Since(start).Seconds()*1000)
			require.NoError(b, err)
			require.Equal(b, "1\n", result.Stdout)
		}
	}
	for i, unit := range []string{"http-ms", "engine-ms"} {
		slices.Sort(took[i])
		b.ReportMetric(took[i][len(took[i])/2], unit)
	}
}
