package grading

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/e2e/rig"
)

const overCPU = "CPU time limit of 200ms"

func TestCPUTime(t *testing.T) {
	// Each child stays below the limit, and the program ends by itself if their sum is not noticed.
	children := "import os, signal, time\n%s\nfor _ in range(40):\n    if os.fork() == 0:\n        while time.process_time() < 0.1: pass\n        os._exit(0)\n" +
		"    try: os.wait()\n    except ChildProcessError: pass\nprint('done')"
	stopped := func(t *testing.T, r rig.Result) {
		assert.Equal(t, 124, r.ExitCode)
		assert.Empty(t, r.Signal)
		assert.NotContains(t, r.Stdout, "done")
		assert.GreaterOrEqual(t, r.CPUMS, int64(200))
	}
	over := func(name string, request rig.Request) rig.Case {
		return rig.Case{Name: name, Request: withCPU(0.2, request), Status: "timeout", Message: overCPU, Check: stopped}
	}
	// A server forks Python, and the command line starts it.
	rig.RunCasesOn(t, targets(), "", []rig.Case{
		over("loop", rig.Python(burn(10)+"print('done')")),
		over("shell", rig.Bash("for ((i = 0; i < 5000000; i++)); do :; done; echo done")),
		over("children", rig.Python(strings.Replace(children, "%s", "", 1))),
		over("children that nobody waits for", rig.Python(strings.Replace(children, "%s", "signal.signal(signal.SIGCHLD, signal.SIG_IGN)", 1))),
		over("children that hide from /proc too", rig.Python(strings.Replace(children, "%s",
			"import ctypes; ctypes.CDLL(None).prctl(4, 0); signal.signal(signal.SIGCHLD, signal.SIG_IGN)", 1))),
		{Name: "within it", Request: withCPU(2, rig.Python(burn(0.1))), Check: func(t *testing.T, r rig.Result) { assert.InDelta(t, 300, r.CPUMS, 200) }},
		{Name: "sleep is free", Request: withCPU(0.2, rig.Bash("sleep 0.4; echo done")), Stdout: "done\n"},
		{Name: "the timeout still holds", Request: withCPU(5, rig.Bash("sleep 100").Within(0.2)), Status: "timeout", Message: "its time limit of 200ms"},
		{Name: "ends before the first sample", Request: withCPU(0.0001, rig.Bash("true")), Status: "timeout", Message: "CPU time limit"},
		{Name: "signal", Request: rig.Bash("kill -SEGV $$"), Status: "error", Check: func(t *testing.T, r rig.Result) {
			assert.Equal(t, []any{"SIGSEGV", 139}, []any{r.Signal, r.ExitCode})
		}},
		{Name: "no signal", Request: rig.Bash("exit 139"), Status: "error", Check: func(t *testing.T, r rig.Result) { assert.Empty(t, r.Signal) }},
		{Name: "more output", Request: rig.Request{Language: "bash", Code: "printf %100000s", MaxOutput: "1MiB"}, Stdout: strings.Repeat(" ", 100000)},
		{Name: "less output", Request: rig.Request{Language: "bash", Code: "printf %1000s", MaxOutput: "300"}, Check: func(t *testing.T, r rig.Result) {
			assert.True(t, r.Truncated)
			assert.Contains(t, r.Stdout, "700 bytes omitted")
		}},
	})
}

// The timeout is as short as the CPU time, which most of the programs would pass while they wait for a CPU.
func TestABusyServerChangesNoVerdict(t *testing.T) {
	t.Parallel()
	s := rig.NewSandbox(t, rig.Target{Backend: "native", User: rig.Ordinary(), Frontend: rig.OverHTTP})
	for _, result := range s.RunAll(t, 32, slices.Repeat([]rig.Request{withCPU(2, rig.Python(burn(0.5)).Within(2))}, 32)) {
		rig.RequireStatus(t, "ok", result)
		assert.GreaterOrEqual(t, result.CPUMS, int64(500))
	}
}

func TestOnlyAWaitForSandboxIsLeftOutOfTheTimeout(t *testing.T) {
	t.Parallel()
	s := rig.NewSandbox(t, rig.Target{Backend: "native", User: rig.Ordinary()})
	shell := func(script string) string {
		return s.Exec(t, "", "bash", "-c", `graded() { "$0" run -l bash --cpu-time 5 --timeout 1 -c "$1"; }; `+script, s.Bin+"/sandbox").Stdout
	}
	// A reader that pauses holds sandbox up, as a busy machine does.
	assert.Equal(t, "7999999\n", shell(`graded 'head -c 8000000 /dev/zero | tr "\0" x' | { read -rn1; sleep 2; wc -c; }`))
	assert.Equal(t, "124\n", shell(`mkfifo open; graded cat <>open; echo $?`))
}

func TestEachCellHasItsOwnCPUTime(t *testing.T) {
	_, server := serve(t)
	cell := func(seconds float64, code string) rig.Result {
		return run(t, server, map[string]any{"language": "python", "code": code, "session": "s", "cpu_time": seconds})
	}
	rig.RequireStatus(t, "ok", cell(10, "kept = 7\n"+burn(0.3)))
	assert.Contains(t, cell(0.2, burn(10)).Message, overCPU)
	assert.Equal(t, "7\n", cell(0.2, "print(kept)").Stdout)
}

func TestCodeThatStartsWithTheInterpreterIsTimed(t *testing.T) {
	_, server := serve(t)
	request := withCPU(0.2, rig.JavaScript("1").With(rig.File{Path: "early.cjs", Content: "while (process.cpuUsage().user < 1e7);"}))
	request.Env = map[string]string{"NODE_OPTIONS": "--require ./early.cjs"}
	assert.Contains(t, run(t, server, request).Message, overCPU)
}

func TestTheCompilersOutputIsApart(t *testing.T) {
	rig.Each(t, []rig.Target{{Backend: "native", User: rig.Ordinary(), Frontend: rig.ThroughWorker}}, func(t *testing.T, s *rig.Sandbox) {
		s.Setenv("SANDBOX_RUST", "rustc")
		s.NeedPrograms(t, "rustc")
		warns := rig.Request{Language: "rust", Code: `fn main() { let spare = 1; eprint!("mine"); }`}
		plain, timed := s.Run(t, warns), s.Run(t, withCPU(0.2, warns))
		assert.Contains(t, plain.CompileOutput, "spare")
		assert.Equal(t, plain.CompileOutput+"mine", plain.Stderr)
		assert.Equal(t, []string{"ok", plain.CompileOutput, "mine"}, []string{timed.Status, timed.CompileOutput, timed.Stderr})

		broken := s.Run(t, withCPU(1, rig.Request{Language: "rust", Code: "fn main() { absent(); }"}))
		rig.RequireStatus(t, "compile_error", broken)
		assert.Contains(t, broken.CompileOutput, "absent")
		assert.Equal(t, broken.CompileOutput, broken.Stderr)
	})
}

func TestAdmissionSeesTheLimits(t *testing.T) {
	a, server := serve(t)
	a.Write(t, a.State+"/policies/limits.rego", `package sandbox.code

ask contains sprintf("It wants %v and %v.", [input.limits.cpu_seconds, input.limits.output_bytes]) if input.limits.cpu_seconds > 1
`)
	ask := func(seconds float64) string {
		return server.Want(t, http.StatusAccepted, execute, rig.Request{Language: "bash", Code: "true", CPUTime: seconds, MaxOutput: "1KiB"}).Body
	}
	assert.Contains(t, ask(40), "It wants 40 and 1024.")
	assert.Contains(t, a.Audit(t)[0].Line, `"timeout_seconds":80,`)
	assert.Contains(t, a.Audit(t)[0].Line, `"cpu_seconds":40,"output_bytes":1024`)
	assert.Contains(t, server.Want(t, http.StatusOK, "GET /api/approvals", nil).Body, `"cpu_seconds":40`)

	assert.Contains(t, refusal(t, server, withCPU(-1, rig.Bash("true"))), "above zero")
	assert.Contains(t, refusal(t, server, withCPU(601, rig.Bash("true"))), "limits.max_timeout")
	assert.Contains(t, refusal(t, server, rig.Request{Language: "bash", Code: "true", MaxOutput: "17MiB"}), "16 MiB")
}

func TestMCPRefusesWhatItsSchemaLacks(t *testing.T) {
	t.Parallel()
	s := rig.NewSandbox(t, rig.Target{Backend: "native", User: rig.Ordinary(), Frontend: rig.OverMCP})
	assert.Contains(t, s.Refusal(t, withCPU(1, rig.Bash("true"))), "only for HTTP")
}
