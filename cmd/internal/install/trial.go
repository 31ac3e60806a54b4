package install

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sandbox/core"
)

// trialTimeout leaves time for an image to be pulled over a slow connection.
const trialTimeout = 30 * time.Minute

// ErrNotAllowed means that the server works, and that the user's policy keeps the trial's program from running.
var ErrNotAllowed = errors.New("your policy does not allow its test program")

// TryDesktop starts the server from the entry in Claude Desktop's file, as Desktop does, and runs a language's hello
// program through it. It returns the backend that ran it. What the server says meanwhile goes to log.
func TryDesktop(ctx context.Context, client Client, language *core.Description, log io.Writer) (backend string, err error) {
	s, err := openSettings(client.Servers, receipt{})
	if err != nil {
		return "", err
	}
	var server struct {
		entry
		Env map[string]string `json:"env"`
	}
	if !s.doc.Get(serverPath, &server) {
		return "", fmt.Errorf("its entry in %s is not valid: give each variable under env as text in quotes", client.Servers)
	}
	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	cmd := exec.Command(server.Command, server.Args...)
	cmd.Dir, cmd.Env, cmd.Stderr = "/", desktopEnvironment(server.Env), log
	session, err := sdk.NewClient(&sdk.Implementation{Name: "sandbox install"}, nil).Connect(ctx, &sdk.CommandTransport{Command: cmd}, nil)
	if err != nil {
		return "", fmt.Errorf("the server does not start (%w): install sandbox again", err)
	}
	defer session.Close()
	return runHello(ctx, session, map[string]string{"language": language.Name, "code": language.Hello})
}

func runHello(ctx context.Context, session *sdk.ClientSession, request map[string]string) (backend string, err error) {
	// To run it regardless could leave an approval that nobody expects.
	assessment, err := call[core.Assessment](ctx, session, "check_code", request)
	if err != nil {
		return "", err
	}
	if assessment.Verdict != core.Allow {
		return "", ErrNotAllowed
	}
	result, err := call[core.Result](ctx, session, "run_code", request)
	if err == nil && (result.Status != core.StatusOK || result.Stdout != "hello\n") {
		err = fmt.Errorf("its test program ended as %s: %.300s", result.Status, core.Printable(cmp.Or(result.Message, result.Stderr, result.Stdout)))
	}
	return result.Backend, err
}

// call repeats itself while the server says to. The server waits before it says so, which paces the loop.
func call[T any](ctx context.Context, session *sdk.ClientSession, tool string, arguments any) (answer T, err error) {
	for {
		reply, err := session.CallTool(ctx, &sdk.CallToolParams{Name: tool, Arguments: arguments})
		if err != nil {
			return answer, fmt.Errorf("the server did not answer (%w): run `sandbox doctor`", err)
		}
		if reply.StructuredContent != nil {
			data, err := json.Marshal(reply.StructuredContent)
			return answer, cmp.Or(err, json.Unmarshal(data, &answer))
		}
		var text strings.Builder
		for _, content := range reply.Content {
			if block, ok := content.(*sdk.TextContent); ok {
				text.WriteString(block.Text)
			}
		}
		if !strings.Contains(text.String(), "retry the same call") {
			return answer, errors.New(text.String())
		}
	}
}
