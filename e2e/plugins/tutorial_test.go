package plugins_test

import (
	"context"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// buildTutorial follows the manual, in a folder outside the workspace, and gives the executable.
func buildTutorial(t *testing.T) string {
	a := newAccount(t, rig.Ordinary())
	succeed(t, a, "plugin", "new", "perl")
	dir := a.Work + "/sandbox-plugin-perl"
	goTool := func(args ...string) {
		cmd := exec.CommandContext(t.Context(), "go", args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOWORK=off", "GOFLAGS=-buildvcs=false "+os.Getenv("GOFLAGS"))
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	goTool("test")

	manual, err := os.ReadFile(rig.Checkout("docs", "plugins.md"))
	require.NoError(t, err)
	code := string(regexp.MustCompile("(?s)```go\n(.*?)```").FindSubmatch(manual)[1])
	assert.Less(t, strings.Count(code, "\n"), 100)
	a.Write(t, dir+"/main.go", code)

	again := a.CLI(t, "plugin", "new", "Perl")
	assert.Equal(t, 125, again.ExitCode)
	assert.Contains(t, again.Stderr, "is there already")
	assert.Contains(t, a.CLI(t, "plugin", "new", "../perl").Stderr, "can't name a plugin")

	goTool("test")
	goTool("build")
	require.NoError(t, os.Chmod(dir+"/sandbox-plugin-perl", 0o755)) // the rig's umask is 0
	assert.Contains(t, succeed(t, a, "plugin", "test", dir+"/sandbox-plugin-perl"), "perl: hello in a box")
	executable, err := os.ReadFile(dir + "/sandbox-plugin-perl")
	require.NoError(t, err)
	assert.Equal(t, -1, strings.Index(string(executable), "// Package sdk is all"), "the plugin carries the SDK's source")
	return string(executable)
}

// listener is an MCP client that lists the tools again only when it is told to.
type listener struct {
	rig.MCP
	told chan struct{}
}

func listen(t *testing.T, transport mcp.Transport, version string) listener {
	l := listener{told: make(chan struct{}, 16)}
	client := mcp.NewClient(&mcp.Implementation{Name: "e2e"}, &mcp.ClientOptions{
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { l.told <- struct{}{} },
	})
	var err error
	l.ClientSession, err = client.Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: version})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, l.Close()) })
	require.Equal(t, version, l.InitializeResult().ProtocolVersion)
	if !l.offers(t, "bash") {
		l.await(t, "bash", true)
	}
	return l
}

func (l listener) offers(t *testing.T, language string) bool {
	list, err := l.ListTools(t.Context(), nil)
	require.NoError(t, err)
	tool := list.Tools[slices.IndexFunc(list.Tools, func(tool *mcp.Tool) bool { return tool.Name == "run_code" })]
	examples, _ := tool.InputSchema.(map[string]any)["properties"].(map[string]any)["language"].(map[string]any)["examples"].([]any)
	return slices.Contains(examples, any(language))
}

func (l listener) await(t *testing.T, language string, offered bool) {
	t.Helper()
	for {
		select {
		case <-l.told:
			if l.offers(t, language) == offered {
				return
			}
		case <-time.After(rig.Patience):
			t.Fatalf("a client of protocol %s was not told about %s", l.InitializeResult().ProtocolVersion, language)
		}
	}
}

func TestTutorialPluginInRunningServers(t *testing.T) {
	t.Parallel()
	_, err := exec.LookPath("perl")
	rig.Need(t, err == nil, "Perl, for the plugin tutorial")
	executable := buildTutorial(t)

	a := newAccount(t, rig.Ordinary())
	server := a.Serve(t)
	stdio := func() mcp.Transport {
		return &mcp.CommandTransport{Command: a.Command(context.WithoutCancel(t.Context()), "mcp"), TerminateDuration: rig.Patience}
	}
	overHTTP := *server.HTTP
	overHTTP.Transport = server.API
	listeners := []listener{
		listen(t, stdio(), "2025-11-25"), listen(t, stdio(), "2026-07-28"),
		listen(t, &mcp.StreamableClientTransport{Endpoint: server.URL + "/mcp", HTTPClient: &overHTTP}, "2026-07-28"),
	}
	clients := map[string]rig.Client{"cli": rig.CLI.Connect(t, a), "mcp": listeners[0].MCP, "http": server.API}
	request := rig.Request{Language: "Perl", Code: `use List::Util "sum"; print sum(<STDIN>, @ARGV), -e $ARGV[1] ? " seen" : " unseen";`, Stdin: "40\n"}
	request.Args = []string{"2", a.Write(t, a.Home+"/canary", "")}
	refused := func() {
		for frontend, client := range clients {
			_, err := client.Run(t.Context(), request)
			assert.ErrorContains(t, err, `unknown language "perl"`, frontend)
		}
	}
	refused()

	installed := a.Write(t, a.State+"/plugins/sandbox-plugin-perl", executable)
	for _, l := range listeners {
		l.await(t, "perl", true)
	}
	for mode, status := range map[string]string{"permissive": "ok", "restrictive": "pending_approval", "code_only": "denied"} {
		a.Configure(t, "mode = '"+mode+"'")
		for frontend, client := range clients {
			result, err := client.Run(t.Context(), request)
			require.NoError(t, err, frontend)
			rig.RequireStatus(t, status, result)
			assert.Equal(t, map[string]string{"ok": "42 unseen"}[status], result.Stdout)

			records := slices.DeleteFunc(a.Audit(t), func(r rig.Record) bool { return r.RunID != result.ID })
			require.NotEmpty(t, records, "%s in %s", frontend, mode)
			assert.Equal(t, []any{frontend, mode, status == "ok"}, []any{records[0].Frontend, records[0].Mode, records[0].Allowed})
			if status == "ok" {
				assert.Equal(t, "ok", records[len(records)-1].Outcome)
			} else {
				assert.Contains(t, records[0].Reason, "can't be inspected")
			}
		}
	}

	require.NoError(t, os.Remove(installed))
	for _, l := range listeners {
		l.await(t, "perl", false)
	}
	refused()
}
