package upgrade

import (
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestAHomeOfTheLastReleaseOpensWhole(t *testing.T) {
	t.Parallel()
	now := today(t)
	old := before(t, now)
	const settings = "[limits]\ntimeout = '45s'\n[audit]\nmax_size = '4KiB'\nkeep = 100\n"
	old.Configure(t, settings)
	old.Write(t, old.State+"/policies/own.rego", "package sandbox.code\n\ndeny contains \"not that module\" if \"pickle\" in input.imports\n")
	succeeds(t, old, "install", "claude-code", "--allow-run-code")
	succeeds(t, old, "run", "--session", "mine", "-l", "bash", "-c", "mkdir -p a/b; printf 'kept\\0' >a/b/data; printf '#!/bin/sh\\necho ran' >tool; chmod +x tool")
	assert.Equal(t, "deny", old.Hook(t, rig.Payload(t, "s", "WebFetch", object{}), "--mode", "code_only").Verdict)
	token := old.AddToken(t, "app")
	server := old.Serve(t)
	api := server.As(token).For("ada")
	stored := api.Want(t, http.StatusCreated, "POST /api/artifacts", object{"title": "Café", "artifact_type": "code", "language": "python", "content": "print('stored')"})
	api.Want(t, http.StatusOK, "POST /api/execute", object{"language": "python", "code": "open('notes', 'w').write('hers')", "session": "work"})
	require.NoError(t, server.Signal(syscall.SIGTERM))
	require.NoError(t, server.Wait())
	old.Configure(t, "mode = 'restrictive'\napproval = 'always'\n"+settings)
	asks := func(word string) []string {
		return []string{"run", "--json", "-l", "bash", "-c", "echo $1", word}
	}
	ask := func(word string) string {
		out := old.CLI(t, asks(word)...)
		id := rig.Decode[object](t, out.Stdout)["approval_id"]
		require.NotEmpty(t, id, out)
		return id.(string)
	}
	succeeds(t, old, "approvals", "approve", ask("approved"))
	pending := ask("pending")
	records := strings.Count(succeeds(t, old, "audit", "--json", "--limit", "1000"), "\n")

	assert.Equal(t, records, strings.Count(succeeds(t, now, "audit", "--json", "--limit", "1000"), "\n"))
	assert.Contains(t, succeeds(t, now, "mode"), "restrictive")
	assert.Contains(t, now.CLI(t, "run", "-l", "python", "-c", "import pickle").Stderr, "not that module")
	succeeds(t, now, "approvals", "approve", pending)
	for _, word := range []string{"approved", "pending"} {
		assert.Equal(t, word+"\n", rig.Decode[rig.Result](t, succeeds(t, now, asks(word)...)).Stdout, "the approval still covers its request")
	}

	now.Configure(t, settings)
	assert.Equal(t, "kept\x00ran\n", succeeds(t, now, "run", "--session", "mine", "-l", "bash", "-c", "cat a/b/data; ./tool"))
	api = now.Serve(t).As(token).For("ada")
	assert.Contains(t, api.Want(t, http.StatusOK, "GET /api/status", nil).Body, `"timeout_seconds":45`)
	artifact := "/api/artifacts/" + rig.Decode[object](t, stored.Body)["id"].(string)
	assert.Subset(t, rig.Decode[object](t, api.Want(t, http.StatusOK, "GET "+artifact, nil).Body), rig.Decode[object](t, stored.Body))
	assert.Contains(t, api.Want(t, http.StatusOK, "POST "+artifact+"/execute", nil).Body, `"output":"stored\n"`)
	assert.Contains(t, api.Want(t, http.StatusOK, "POST /api/execute", object{"language": "bash", "code": "cat notes", "session": "work"}).Body, `"stdout":"hers"`)

	succeeds(t, now, "audit", "verify")
	succeeds(t, now, "uninstall", "claude-code")
	assert.NoFileExists(t, now.Home+"/.claude.json")
	assert.NoFileExists(t, now.Home+"/.claude/settings.json")
}

func TestPluginsBuiltWithTheLastSDK(t *testing.T) {
	t.Parallel()
	a := today(t)
	old := before(t, a)
	for _, name := range []string{"/sandbox-plugin-bash", "/sandbox-plugin-python"} {
		require.NoError(t, os.Rename(old.Bin+name, a.Bin+name))
	}
	server := a.MCP(t)
	run := func(request object) (result rig.Result) {
		require.NoError(t, server.Call(t.Context(), "run_code", request, &result))
		return result
	}
	for range 3 { // The later ones come from the pool.
		assert.Equal(t, "42 ['a']\n", run(object{"language": "python", "code": "import sys; print(6 * 7, sys.argv[1:])", "args": []string{"a"}}).Stdout)
		assert.Equal(t, "in\n", run(object{"language": "bash", "code": "cat", "stdin": "in\n"}).Stdout)
	}
	assert.Equal(t, "set /tmp\n", run(object{"language": "python", "code": "import os; print(os.environ['V'], os.getcwd())", "env": object{"V": "set"}, "workdir": "/tmp"}).Stdout)
	assert.Contains(t, run(object{"language": "python", "code": "def ("}).Stderr, "SyntaxError")

	run(object{"language": "python", "code": "n = 7", "session": "s"})
	run(object{"language": "bash", "code": "echo file >f", "session": "s"})
	assert.Equal(t, "7 file\n\n", run(object{"language": "python", "code": "print(n, open('f').read())", "session": "s"}).Stdout)

	denied := a.CLI(t, "run", "--mode", "code_only", "-l", "python", "-c", "import subprocess; subprocess.run('true')")
	assert.Equal(t, 126, denied.ExitCode, "the plugin's findings reach the policy")
}
