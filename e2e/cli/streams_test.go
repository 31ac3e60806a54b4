package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/e2e/rig"
)

const fullDisk = "sandbox: can't write to stdout: no space left on device"

// shell runs a command line in which `sandbox` is the account's.
func shell(t *testing.T, a *rig.Account, line string) rig.Output {
	t.Helper()
	return a.Exec(t, "", "bash", "-o", "pipefail", "-c", `PATH=$0:$PATH; `+line, a.Bin)
}

func notebookOf(kind string) string {
	return `{"nbformat": 4, "metadata": {"kernelspec": {"language": "python"}}, "cells": [
		{"cell_type": "markdown", "source": "a"}, {"cell_type": "raw", "source": "b"}, {"cell_type": "` + kind + `", "source": "print(42)"}]}`
}

func TestLostOutputIsAFailure(t *testing.T) {
	eachUser(t, func(t *testing.T, a *rig.Account) {
		a.Write(t, a.Work+"/n.ipynb", notebookOf("code"))
		for _, command := range []string{
			"run -l python -c 'print(42)'", "run -l bash -c 'echo 1; exit 3'", "run -l bash -c 'timeout 60 yes'",
			"run --json -l bash -c true", "run --max-output 1KiB -l bash -c 'echo 1'", "run n.ipynb", "run --out done.ipynb n.ipynb",
			"", "--help", "--version", "help run", "run --help", "token", "completion bash",
			"check -l bash -c true", "check --mode restrictive -l python -c 'import subprocess'", "policy explain --tool Bash",
			"languages", "sessions", "approvals", "mode", "audit", "audit --json", "audit verify", "token list",
			"install claude-desktop --dry-run", "uninstall claude-code", "plugin new perl",
		} {
			out := shell(t, a, "sandbox "+command+" >/dev/full")
			// A cell that is still running is interrupted, and prints where it was.
			if _, after, interrupted := strings.Cut(out.Stderr, "KeyboardInterrupt\n"); interrupted {
				out.Stderr = after
			}
			assert.Equal(t, rig.Output{Stderr: fullDisk + "\n", ExitCode: 125}, out, command)
		}
		assert.Equal(t, rig.Output{}, shell(t, a, "sandbox run --max-output 1KiB -l bash -c true >/dev/full"), "nothing was lost")
		assert.Equal(t, 125, shell(t, a, "sandbox run -l bash -c 'echo 1 >&2' 2>/dev/full").ExitCode)
		assert.Equal(t, rig.Output{Stdout: "y\n", Stderr: "sandbox: can't write to stdout: broken pipe\n", ExitCode: 125},
			shell(t, a, "sandbox run -l bash -c 'timeout 60 yes' | head -1"))
	})
}

func TestUnreadableStdinIsAFailure(t *testing.T) {
	eachUser(t, func(t *testing.T, a *rig.Account) {
		assert.Equal(t, rig.Output{Stderr: "sandbox: can't read stdin: is a directory\n", ExitCode: 125}, shell(t, a, "sandbox run -l bash -c cat </"))
		assert.Equal(t, rig.Output{}, shell(t, a, "sandbox run -l bash -c cat 0>/dev/null"), "nohup leaves stdin like this")
	})
}

func TestASecretThatIsNotShownLeavesNoToken(t *testing.T) {
	rig.EachUser(t, func(t *testing.T, a *rig.Account) {
		for _, command := range []string{"token add t", "serve --addr 127.0.0.1:0"} {
			out := shell(t, a, "timeout 60 sandbox "+command+" >/dev/full")
			assert.Equal(t, rig.Output{Stderr: fullDisk + "; the secret could not be shown, so no token was added\n", ExitCode: 125}, out)
			assert.Equal(t, 1, strings.Count(a.CLI(t, "token", "list").Stdout, "\n"), command)
		}
		assert.Zero(t, a.CLI(t, "token", "add", "t").ExitCode)
	})
}

func TestMCPServerEndsWhenItCannotAnswer(t *testing.T) {
	a := rig.NewAccount(t, rig.Ordinary())
	out := shell(t, a, `mkfifo in; exec 3<>in; echo '{"jsonrpc":"2.0","id":1,"method":"ping"}' >&3; timeout 60 sandbox mcp <in >/dev/full`)
	assert.Equal(t, 125, out.ExitCode)
	assert.Regexp(t, "sandbox: can't write to stdout: .*no space left on device", out.Stderr)
}

func TestNothingThatWasAskedForIsIgnored(t *testing.T) {
	a := rig.NewAccount(t, rig.Ordinary())
	a.Write(t, a.Work+"/n.ipynb", notebookOf("Code"))
	a.Write(t, a.Work+"/s.py", "import subprocess")
	for command, want := range map[string]string{
		"run n.ipynb":                           `unknown "cell_type" "Code" in entry 3`,
		"check n.ipynb":                         `unknown "cell_type" "Code" in entry 3`,
		"mcp stdio --mode code_only":            `unexpected argument "stdio"`,
		"doctor now --backend docker":           `unexpected argument "now"`,
		"worker now --slots 1":                  `unexpected argument "now"`,
		"languages all --json":                  `unexpected argument "all"`,
		"check s.py --mode restrictive":         "--mode after the source",
		"policy explain s.py --mode=code_only ": "--mode after the source",
		"--mode '' run s.py":                    "--mode is empty",
		"run --home '' s.py":                    "--home is empty",
		"run --backend '' s.py":                 "--backend is empty",
		"run --out '' s.py":                     "--out is empty",
	} {
		out := shell(t, a, "sandbox "+command)
		assert.Equal(t, 125, out.ExitCode, command)
		assert.Contains(t, out.Stderr, want, command)
		assert.Empty(t, out.Stdout, command)
	}
	assert.Equal(t, "blocked", a.Hook(t, rig.Payload(t, "s", "Bash", nil), "--mode", "").Verdict)
}
