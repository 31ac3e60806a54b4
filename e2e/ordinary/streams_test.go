package ordinary

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestStreams(t *testing.T) {
	big := "first\n" + strings.Repeat("123456789\n", 499_999) + "end\n"
	rig.RunCases(t, "", []rig.Case{
		{Name: "output at a kill", Request: rig.Python(`import time; print("a"); time.sleep(60)`).Within(2), Status: "timeout", Stdout: "a\n"},
		{
			Name: "cap", Request: rig.Python(`for i in range(200_000): print("line", i)`),
			Check: func(t *testing.T, r rig.Result) {
				assert.True(t, r.Truncated)
				assert.Less(t, len(r.Stdout), 66_000)
				assert.Regexp(t, `(?s)^line 0\nline 1\n.*\nline 199998\nline 199999\n$`, r.Stdout)
				assert.Regexp(t, `(?m)^[^l\n].*\d.*$`, r.Stdout, "a line says how much is missing")
			},
		},
		{
			Name: "characters", Request: rig.Python(`print("x" + "語"*50000)`),
			Check: func(t *testing.T, r rig.Result) {
				assert.True(t, r.Truncated)
				assert.Regexp(t, `(?s)^x語.*語\n$`, r.Stdout)
				assert.Zero(t, strings.Count(r.Stdout, "\uFFFD"))
			},
		},
		{Name: "bytes", Request: rig.Bash(`printf 'a\xffb\0'`), Stdout: "a\uFFFDb\x00"},
		{
			Name: "stderr", Request: rig.Python(`import logging; logging.warning("w")`),
			Check: func(t *testing.T, r rig.Result) { assert.Equal(t, "WARNING:root:w\n", r.Stderr) },
		},
		{
			Name: "no stdin", Request: rig.Python("input()"), Status: "error", Message: "stdin",
			Check: func(t *testing.T, r rig.Result) { assert.Contains(t, r.Stderr, "EOFError") },
		},
		{Name: "big stdin counted", Request: rig.Bash("wc -c").Reading(big), Stdout: "5000000\n"},
		{
			Name: "big stdin echoed", Request: rig.Bash("cat").Reading(big),
			Check: func(t *testing.T, r rig.Result) { assert.Regexp(t, `(?s)^first\n.*\nend\n$`, r.Stdout) },
		},
		{
			Name: "big stdin unread", Request: rig.Python("1/0").Reading(big[:1<<20]), Status: "error",
			Check: func(t *testing.T, r rig.Result) { assert.Contains(t, r.Stderr, "ZeroDivisionError") },
		},
		{
			Name: "streams by name", Request: rig.Bash("cat /dev/stdin >/dev/stdout; echo e >/dev/stderr").Reading("in"), Stdout: "in",
			Check: func(t *testing.T, r rig.Result) { assert.Equal(t, "e\n", r.Stderr) },
		},
		{
			Name: "large message", Stdout: "200000\n",
			Request: rig.Python(fmt.Sprintf("print(len(%q))", strings.Repeat("x", 200_000))),
		},
		{Name: "a call after it", Request: rig.Bash("echo next"), Stdout: "next\n"},
	})
}

func TestFastExitLosesNoOutput(t *testing.T) {
	var want strings.Builder
	for i := range 5000 {
		fmt.Fprintln(&want, i+1)
	}
	rig.EachTarget(t, func(t *testing.T, s *rig.Sandbox) {
		// The race would be in the guest, which all targets share. The quickest one gets most turns.
		turns := 10
		if s.Target.Backend == "native" && s.Target.Frontend.Name == "mcp" {
			turns = 200
		}
		for _, result := range s.RunAll(t, 2, slices.Repeat([]rig.Request{rig.Bash("seq 5000; echo z >&2")}, turns)) {
			rig.RequireStatus(t, "ok", result)
			require.Equal(t, want.String(), result.Stdout)
			require.Equal(t, "z\n", result.Stderr)
		}
	})
}

func TestBackgroundChildDoesNotHoldTheRun(t *testing.T) {
	rig.EachTarget(t, func(t *testing.T, s *rig.Sandbox) {
		sleeper := rig.NewSleeper()
		// Both children outlast the timeout, so waiting for either would not give "ok".
		stdout := s.Stdout(t, rig.Bash(string(sleeper)+" & (while sleep .1 && ((SECONDS < 60)); do echo t; done) & echo ok"))
		assert.Contains(t, stdout, "ok\n")
		rig.Vanishes(t, "a background child", sleeper.Processes)
	})
}

func TestNeighboursHaveTheirOwnMemory(t *testing.T) {
	rig.EachTarget(t, func(t *testing.T, s *rig.Sandbox) {
		s.Configure(t, "[limits]\nmemory = '100MiB'")
		request := rig.Python(`import time; held = b"x" * (60 * 2**20); time.sleep(1.5)`)
		for _, result := range s.RunAll(t, 4, slices.Repeat([]rig.Request{request}, 4)) {
			rig.RequireStatus(t, "ok", result)
		}
	})
}
