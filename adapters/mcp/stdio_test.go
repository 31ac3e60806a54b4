package mcp

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
)

// serveStreams gives the client's ends of a server's streams, and what serving them returns.
func serveStreams(ctx context.Context, service core.Service, maxSize int) (*sdk.IOTransport, chan error) {
	stdin, toStdin := io.Pipe()
	fromStdout, stdout := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		ended <- New(service, Options{}).serve(ctx, stdin, stdout, maxSize)
		_ = stdout.Close()
	}()
	return &sdk.IOTransport{Reader: fromStdout, Writer: toStdin}, ended
}

func TestLargestRequestIsAccepted(t *testing.T) {
	streams, _ := serveStreams(t.Context(), fakeService{run: func(_ context.Context, call core.Call) core.Result {
		return core.Result{Status: core.StatusOK, Stdout: fileSize(call.Files[0]).String()}
	}}, int(maxMessageSize))
	request := core.Request{Files: []core.File{core.NewFile("a", make([]byte, core.MaxInputSize))}}
	assert.Contains(t, call(t, connectOver(t, streams), "run_code", request).text, "32 MiB")
}

func TestBadLinesAreAnsweredAndTheServerCarriesOn(t *testing.T) {
	streams, ended := serveStreams(t.Context(), fakeService{}, 100_000)
	responses := json.NewDecoder(streams.Reader)
	huge := `"params":{"id":99,"a":"` + strings.Repeat("x", 300_000) + `","id":98}`
	for _, test := range []struct {
		line, id string
		code     int64
	}{
		{"hello", "null", jsonrpc.CodeParseError},
		{`{"jsonrpc":"2.0","id":1,"method":"ping"`, "1", jsonrpc.CodeParseError},
		{`{"id":01}`, "null", jsonrpc.CodeParseError},
		{`{"id":2,"method":"ping"}`, "2", jsonrpc.CodeInvalidRequest},
		{"null", "null", jsonrpc.CodeInvalidRequest},
		{`[{"jsonrpc":"2.0","id":3,"method":"ping"}]`, "null", jsonrpc.CodeInvalidRequest},
		{`{"jsonrpc":"2.0","id":"four","method":"ping",` + huge + `}`, `"four"`, jsonrpc.CodeInvalidRequest},
		{`{"method":"ping",` + huge + `,"jsonrpc":"2.0","id":5}`, "5", jsonrpc.CodeInvalidRequest},
		{`{"method":"ping",` + huge + `}`, "null", jsonrpc.CodeInvalidRequest},
		{"\n\uFEFF" + `{"jsonrpc":"2.0","id":6,"method":"ping"} ` + "\r", "6", 0},
	} {
		_, err := fmt.Fprintln(streams.Writer, test.line)
		require.NoError(t, err)
		var response struct {
			ID    json.RawMessage
			Error jsonrpc.Error
		}
		require.NoError(t, responses.Decode(&response))
		assert.Equal(t, test.id, string(response.ID), "%.60s", test.line)
		assert.Equal(t, test.code, response.Error.Code, "%.60s", test.line)
	}
	require.NoError(t, streams.Writer.Close())
	assert.NoError(t, <-ended)
}

func TestShutdownCancelsRunsAndWaitsForThem(t *testing.T) {
	for _, cause := range []string{"end of stdin", "context"} {
		t.Run(cause, func(t *testing.T) {
			service, started, cancelled := blockingService()
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			streams, ended := serveStreams(ctx, service, int(maxMessageSize))
			session := connectOver(t, streams)
			go func() { _, _ = session.CallTool(t.Context(), &sdk.CallToolParams{Name: "run_code"}) }()
			<-started
			if cause == "context" {
				cancel()
			} else {
				require.NoError(t, streams.Writer.Close())
			}
			require.NoError(t, <-ended)
			assert.Len(t, cancelled, 1)
		})
	}
}

// BenchmarkSmallCall is the adapter's own share of a round trip, through the kernel's pipes.
func BenchmarkSmallCall(b *testing.B) {
	stdin, toStdin, err := os.Pipe()
	require.NoError(b, err)
	defer toStdin.Close()
	fromStdout, stdout, err := os.Pipe()
	require.NoError(b, err)
	server := New(fakeService{run: func(context.Context, core.Call) core.Result {
		return core.Result{Status: core.StatusOK, Stdout: "1\n"}
	}}, Options{})
	go func() { _ = server.serve(b.Context(), stdin, stdout, int(maxMessageSize)) }()
	answers := bufio.NewReader(fromStdout)
	exchange := func(line, want string) {
		_, _ = fmt.Fprintln(toStdin, line)
		if answer, _ := answers.ReadString('\n'); !strings.Contains(answer, want) {
			b.Fatal(answer)
		}
	}
	exchange(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","clientInfo":{"name":"b"}}}`, "result")
	for id := 1; b.Loop(); id++ {
		exchange(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"run_code",`+
			`"arguments":{"language":"python","code":"print(1)"},"_meta":{"progressToken":1}}}`, id), "stdout")
	}
}
