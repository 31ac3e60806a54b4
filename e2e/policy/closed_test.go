package policy

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

const locked = "mode = 'code_only'\nlock_mode = true\n"

func TestHookBlocksWhenConfigLinksToAMovedFile(t *testing.T) {
	rig.EachUser(t, func(t *testing.T, a *rig.Account) {
		a.Configure(t, locked)
		path := a.State + "/config.toml"
		require.NoError(t, os.Remove(path))
		require.NoError(t, os.Symlink(a.Home+"/moved.toml", path))
		out := a.Exec(t, rig.Payload(t, "s", "Bash", map[string]any{"command": "ls"}), a.Bin+"/sandbox", "hook")
		assert.Equal(t, 2, out.ExitCode)
		assert.Contains(t, out.Stderr, path+" is a link to something that does not exist")
	})
}

func TestServerKeepsItsModeThroughASave(t *testing.T) {
	rig.EachUser(t, func(t *testing.T, a *rig.Account) {
		a.NeedNative(t)
		a.Configure(t, locked)
		server := a.MCP(t)
		expect := func(status string) {
			t.Helper()
			result, err := server.Run(t.Context(), rig.Bash("eval true"))
			require.NoError(t, err)
			rig.RequireStatus(t, status, result)
		}
		expect("denied")
		path := a.Write(t, a.State+"/config.toml", "")
		// However slowly this test runs, the file has only just been emptied.
		require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(time.Hour)))
		expect("denied")
		a.Configure(t, locked)
		require.Zero(t, a.CLI(t, "mode", "permissive").ExitCode)
		expect("ok")
	})
}

func TestLineEndsAndEquivalentCommands(t *testing.T) {
	const advice = "runs code that sandbox can't inspect.*its own language"
	rig.RunCasesOn(t, rig.NativeTargets(), locked, []rig.Case{
		{Name: "CR script", Request: rig.Bash("#!/bin/bash\recho one\recho two\r"), Stdout: "one\ntwo\n"},
		{Name: "CR in a string", Request: rig.Bash("echo 'a\rb'\n"), Stdout: "a\rb\n"},
		{Name: "finding in a CR script", Request: rig.Bash("# Why.\reval true\r"), Status: "denied", Message: "Line 2"},
		{Name: "pytest", Request: rig.Bash("pytest"), Status: "denied", Message: advice},
		{Name: "python -m pytest", Request: rig.Bash("python3 -m pytest"), Status: "denied", Message: advice},
		{Name: "script by path", Request: rig.Bash("./script.py"), Status: "denied", Message: advice},
	})
}

func TestDenyListHoldsCodeThatWasNotReadToItsEnd(t *testing.T) {
	rig.RunCasesOn(t, rig.NativeTargets(), "policy.deny_capabilities = ['network']", []rig.Case{
		{Name: "whole", Request: rig.Bash("echo ran"), Stdout: "ran\n"},
		{Name: "partial", Request: rig.Bash("echo ran\nif then"), Status: "pending_approval", Message: "policy.deny_capabilities"},
	})
}
