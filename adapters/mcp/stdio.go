package mcp

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sandbox/core"
	"sandbox/core/runs"
)

// maxMessageSize fits the largest request, even from a client that escapes every character outside ASCII.
const maxMessageSize = 3*(core.MaxInputSize+core.MaxCodeSize) + core.MiB

// edgeSize is how much of each end of a refused message is searched for its id.
const edgeSize = 1024

// ServeStdio serves one client until stdin ends or ctx is done, neither of which is an error. Both cancel the calls
// in progress, and it returns once those have ended. So does a failed write to stdout, which is an error.
func (s *Server) ServeStdio(ctx context.Context) error {
	return s.serve(ctx, os.Stdin, os.Stdout, int(maxMessageSize))
}

// serve stands between the streams and the SDK, which would end the session at the first bad line. The pipes keep
// concurrent writes whole, and can be closed while a client neither writes nor reads.
func (s *Server) serve(ctx context.Context, in io.Reader, out io.Writer, maxSize int) error {
	requests, toServer := io.Pipe()
	responses, toClient := io.Pipe()
	defer context.AfterFunc(ctx, func() {
		_ = toServer.Close()
		_ = responses.Close()
	})()
	go func() {
		toServer.CloseWithError(s.filterMessages(bufio.NewReaderSize(in, 64<<10), maxSize, toServer, toClient))
	}()
	written := make(chan error, 1)
	go func() {
		_, err := io.Copy(out, responses)
		responses.CloseWithError(err)
		// No answer can reach the client now, so no more of its calls may run.
		toServer.CloseWithError(err)
		written <- err
	}()

	var transport sdk.Transport = &sdk.IOTransport{Reader: requests, Writer: toClient, MaxLineLength: -1}
	if _, queues := s.service.(*runs.Client); queues {
		transport = orderedTransport{transport, s.arrivals}
	}
	err := s.protocol.Run(context.WithoutCancel(ctx), transport)
	_ = toClient.Close()
	select {
	case failure := <-written:
		if failure != nil && ctx.Err() == nil {
			return fmt.Errorf("can't write to stdout: %w", failure)
		}
	case <-ctx.Done():
	}
	if ctx.Err() != nil || errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// filterMessages passes each valid message to the server, and itself answers any other line.
func (s *Server) filterMessages(in *bufio.Reader, maxSize int, server, client io.Writer) error {
	for {
		line, tooLong, readErr := readLine(in, maxSize)
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF")))
		if len(line) > 0 || tooLong {
			var err error
			if fault := checkMessage(line, tooLong, maxSize); fault != nil {
				s.logger.Warn("message refused", "error", fault.Message)
				err = json.NewEncoder(client).Encode(map[string]any{"jsonrpc": "2.0", "id": findID(line), "error": fault})
			} else {
				_, err = server.Write(append(line, '\n'))
			}
			if err != nil {
				return err
			}
		}
		if readErr != nil {
			return readErr
		}
	}
}

// readLine keeps only the two ends of a line that is too long.
func readLine(in *bufio.Reader, maxSize int) (line []byte, tooLong bool, err error) {
	for {
		part, err := in.ReadSlice('\n')
		line = append(line, part...)
		if tooLong = tooLong || len(line) > maxSize; tooLong && len(line) > 2*edgeSize {
			line = append(line[:edgeSize], line[len(line)-edgeSize:]...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, tooLong, err
		}
	}
}

func checkMessage(line []byte, tooLong bool, maxSize int) *jsonrpc.Error {
	if tooLong {
		return &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: fmt.Sprintf(
			"the message is over the limit of %s: send at most %s of code, and %s of stdin and files",
			core.Size(maxSize), core.MaxCodeSize, core.MaxInputSize)}
	}
	if !json.Valid(line) {
		return &jsonrpc.Error{Code: jsonrpc.CodeParseError, Message: "the line is not valid JSON: send one JSON-RPC message on each line"}
	}
	if _, err := jsonrpc.DecodeMessage(line); err != nil {
		return &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: "the line is not a JSON-RPC 2.0 message: send one object, with jsonrpc, method and id"}
	}
	return nil
}

// findID recovers the id of a message that can't be parsed, so that its sender is not left waiting. Clients put it
// before the parameters or after them. Nil stands for null.
func findID(line []byte) json.RawMessage {
	const id, plainMember = `\s*"id"\s*:\s*(-?\d+|"[^"\\]*")\s*`, `\s*"\w+"\s*:\s*"[^"\\]*"\s*`
	match := regexp.MustCompile(`^\{(?:` + plainMember + `,)*` + id + `[,}]`).FindSubmatch(line[:min(len(line), edgeSize)])
	if match == nil {
		match = regexp.MustCompile(`,` + id + `(?:,` + plainMember + `)*\}$`).FindSubmatch(line[max(0, len(line)-edgeSize):])
	}
	if match == nil || !json.Valid(match[1]) {
		return nil
	}
	return match[1]
}
