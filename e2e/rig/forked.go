package rig

import (
	"context"
	"fmt"
	"testing"
)

// IsForked is a Python expression that is true only in a forked box. In a started one, a thread of the guest has that ID.
const IsForked = `__import__("os").getpid() == 2`

// InForks is MCP with every Python and Bash request in a forked box. A run fails if it gets a started one.
var InForks = Frontend{Name: "forked", Connect: func(t *testing.T, a *Account) Client { return forkedClient{a.MCP(t)} }}

// WithForks adds targets for [InForks] to [Targets]. A package sets it before its tests run.
var WithForks bool

type forkedClient struct{ Client }

func (c forkedClient) Run(ctx context.Context, request Request) (Result, error) {
	if request.Language == "bash" {
		request.Language = "python"
		request.Code = fmt.Sprintf(`import os, signal, sys
for ignored in signal.SIGPIPE, signal.SIGXFSZ: signal.signal(ignored, signal.SIG_DFL)
os.execvp("bash", ["bash", "-c", bytes.fromhex("%x"), "main.sh", *sys.argv[1:]])`, request.Code+"\nexit") // or Bash would become the last command
	}
	if request.Language == "python" {
		request.Code = "assert " + IsForked + ", 'the box was not forked'\n" + request.Code
	}
	return c.Client.Run(ctx, request)
}
