package grading

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

type testCase struct {
	Name     string   `json:"name,omitempty"`
	Stdin    string   `json:"stdin,omitempty"`
	Args     []string `json:"args,omitempty"`
	Expected *string  `json:"expected_output,omitempty"`
}

type request struct {
	rig.Request
	Session   string     `json:"session,omitempty"`
	Cases     []testCase `json:"cases"`
	Compare   string     `json:"compare,omitempty"`
	Tolerance float64    `json:"tolerance,omitempty"`
}

type result struct {
	rig.Result
	ApprovalID string `json:"approval_id"`
	Cases      []struct {
		rig.Result
		Name, Difference string
		Passed           *bool
	}
}

// verdicts has each case's status, and whether it passed if that is given.
func (r result) verdicts() (all []string) {
	for _, c := range r.Cases {
		if all = append(all, c.Status); c.Passed != nil {
			all[len(all)-1] += fmt.Sprint(" ", *c.Passed)
		}
	}
	return all
}

func grade(t *testing.T, api rig.API, r request) result {
	t.Helper()
	return rig.Decode[result](t, api.Want(t, http.StatusOK, execute, r).Body)
}

func TestEachCaseHasAFreshBoxAndAVerdict(t *testing.T) {
	// The program runs its input, after it has looked for what another case left.
	code := "import os, sys\nassert not os.path.exists('seen')\nopen('seen', 'w')\nexec(sys.stdin.read())"
	long := strings.Repeat("1\n", 100_000)
	cases := []testCase{
		{Name: "right", Stdin: "print(sys.argv[1:], ' ')", Args: []string{"b"}, Expected: new("['a', 'b']\r\n\r\n")},
		{Stdin: `print("1\n" * 50000 + "2\n" + "1\n" * 49999)`, Expected: &long},
		{Stdin: `print("1\n" * 100000)`, Expected: &long},
		{Stdin: "print(1, flush=True); os.abort()", Expected: new("1")},
		{Stdin: burn(20), Expected: new("")},
		{Stdin: "print(open('data').read())"},
	}
	all := slices.DeleteFunc(targets(), func(target rig.Target) bool { return target.Frontend.Name == rig.CLI.Name })
	rig.Each(t, append(all, rig.Target{Backend: "native", User: rig.Root, Frontend: rig.OverHTTP}), func(t *testing.T, s *rig.Sandbox) {
		program := withCPU(0.5, rig.Python(code).With(rig.File{Path: "data", Content: "shared"}))
		program.Args = []string{"a"}
		got := grade(t, s.Client().(rig.API), request{Request: program, Cases: cases})
		require.Equal(t, []string{"ok true", "ok false", "ok true", "error false", "timeout false", "ok"}, got.verdicts(), "%.2000v", got)
		assert.Equal(t, []any{"error", 1, "3 of 6 cases passed.", s.Target.Backend}, []any{got.Status, got.ExitCode, got.Message, got.Backend})
		assert.Equal(t, "right", got.Cases[0].Name)
		assert.Equal(t, `line 50001: expected "1", got "2"`, got.Cases[1].Difference)
		assert.NotContains(t, got.Cases[1].Stdout, "\n2\n", "the difference is in the part that was left out")
		assert.Equal(t, "SIGABRT", got.Cases[3].Signal)
		assert.Contains(t, got.Cases[4].Message, "CPU time limit")
		assert.Equal(t, "shared\n", got.Cases[5].Stdout)

		records := s.Audit(t)
		require.Len(t, records, 2)
		assert.Contains(t, records[0].Line, `"cases":6`)
		assert.Contains(t, records[1].Reason, "3 of 6 cases passed.")
	})
}

func TestNoBoxHoldsAnAnswerOrAnotherInput(t *testing.T) {
	_, server := serve(t)
	// Each case finds its own input, which shows that the search works.
	search := `cat >own; grep -rhao 'canary-[a-z]*[0-9]' /sandbox /tmp /dev/shm /proc/[0-9]*/{environ,cmdline} 2>/dev/null | sort -u`
	got := grade(t, server.API, request{Request: rig.Bash(search), Cases: []testCase{
		{Stdin: "canary-in1", Expected: new("canary-out1")}, {Stdin: "canary-in2", Expected: new("canary-out2")},
	}})
	require.Len(t, got.Cases, 2)
	assert.Equal(t, []string{"canary-in1\n", "canary-in2\n"}, []string{got.Cases[0].Stdout, got.Cases[1].Stdout})
}

func TestCasesAreBuiltOnce(t *testing.T) {
	t.Parallel()
	s := rig.NewSandbox(t, rig.Target{Backend: "native", User: rig.Ordinary()})
	s.Setenv("SANDBOX_RUST", "rustc")
	s.NeedPrograms(t, "rustc")
	server := s.Serve(t)
	rust := func(body string) request {
		return request{Request: rig.Request{Language: "rust", Code: "fn main() { " + body + " }"}, Cases: make([]testCase, 4)}
	}
	// The compiler's own statistics, with its start time, differ from one build to the next.
	got := grade(t, server.API, rust(`let spare = 1; print!("{}", include_str!("/proc/self/stat"));`))
	require.Equal(t, slices.Repeat([]string{"ok"}, 4), got.verdicts(), got.CompileOutput)
	assert.Contains(t, got.CompileOutput, "spare")
	for _, c := range got.Cases {
		assert.Equal(t, []string{got.Cases[0].Stdout, ""}, []string{c.Stdout, c.Stderr})
	}

	broken := grade(t, server.API, rust("absent();"))
	rig.RequireStatus(t, "compile_error", broken.Result)
	assert.Contains(t, broken.CompileOutput, "absent")
	assert.Empty(t, broken.Cases)
}

func TestCasesShareTheQueueAndCanBeCancelled(t *testing.T) {
	_, server := serve(t, "--concurrency", "2", "--queue", "1")
	sleeper := rig.NewSleeper()
	events := server.Stream(t, execute, request{Request: rig.Bash(string(sleeper)).Within(300), Cases: make([]testCase, 5)})
	id := rig.Decode[rig.Result](t, events.Until(t, "run", "")).ID
	require.Eventually(t, func() bool { return len(sleeper.Processes()) == 2 }, rig.Patience, rig.Patience/1000, "the cases use both slots")

	neighbour := server.For("neighbour").Stream(t, execute, rig.Bash("true"))
	neighbour.Until(t, "run", "queued")
	ended, err := os.FindProcess(sleeper.Processes()[0].PID)
	require.NoError(t, err)
	require.NoError(t, ended.Kill())
	neighbour.Until(t, "result", `"status":"ok"`)

	server.Want(t, http.StatusOK, "POST /api/runs/"+id+"/cancel", nil)
	got := rig.Decode[result](t, events.Until(t, "result", ""))
	assert.Equal(t, "cancelled", got.Status)
	assert.ElementsMatch(t, []string{"error", "cancelled", "cancelled", "cancelled", "cancelled"}, got.verdicts())
	rig.Vanishes(t, "a case", sleeper.Processes)
	assert.Contains(t, server.Want(t, http.StatusOK, "GET /metrics", nil).Body, "sandbox_runs_active 0")
}

func TestOneApprovalShowsAndCoversAllCases(t *testing.T) {
	a, server := serve(t)
	a.Write(t, a.State+"/policies/cases.rego", "package sandbox.code\n\nask contains \"It has several cases.\" if input.cases > 1\n")
	cases := []testCase{{Stdin: "first", Expected: new("first")}, {Stdin: "second", Args: []string{"flag"}}}
	asked := rig.Decode[result](t, server.Want(t, http.StatusAccepted, execute, request{Request: rig.Bash("cat"), Cases: cases}).Body)
	assert.Contains(t, server.Want(t, http.StatusOK, "GET /api/approvals/"+asked.ApprovalID, nil).Body, `{"args":["flag"],"stdin":{"bytes":6,"text":"second"}}`)
	server.Want(t, http.StatusOK, "POST /api/approvals/"+asked.ApprovalID+"/approve", nil)
	got := rig.Decode[result](t, server.Stream(t, "GET /api/runs/"+asked.ID, nil).Until(t, "result", ""))
	assert.Equal(t, []string{"ok true", "ok"}, got.verdicts())
}

func TestBadCasesAreRefused(t *testing.T) {
	_, server := serve(t)
	one, echo := make([]testCase, 1), rig.Bash("echo")
	for want, bad := range map[string]request{
		"is empty":                  {Request: echo, Cases: []testCase{}},
		"more than 1000 cases":      {Request: echo, Cases: make([]testCase, 1001)},
		"give each case its stdin":  {Request: echo.Reading("x"), Cases: one},
		"can't have a session":      {Request: echo, Cases: one, Session: "s"},
		"use lines, exact":          {Request: echo, Cases: one, Compare: "fuzzy"},
		"needs the output":          {Request: echo, Cases: one, Compare: "exact", Tolerance: 1},
		"tolerance is -1":           {Request: echo, Cases: one, Tolerance: -1},
		"only for cases":            {Request: echo, Compare: "exact"},
		"case 1: argument 1":        {Request: echo, Cases: []testCase{{Args: []string{"\x00"}}}},
		"max_output may be at most": {Request: rig.Request{Language: "bash", Code: "echo", MaxOutput: "1MiB"}, Cases: make([]testCase, 17)},
		"limit of 32 MiB":           {Request: echo, Cases: []testCase{{Stdin: strings.Repeat("x", 32<<20), Expected: new("x")}}},
	} {
		assert.Contains(t, refusal(t, server, bad), want)
	}
}

func TestTheCommandLine(t *testing.T) {
	t.Parallel()
	a := rig.NewSandbox(t, rig.Target{Backend: "native", User: rig.Root}).Account
	for name, content := range map[string]string{
		"t/10.in": "0.5001\n", "t/10.ans": "0.5\n", "t/2.IN": "\ufeffa\r\n", "t/2.OUT": "a\r\n", "t/._2.in": "", "t/more/1.in": "fail\n", "t/more/1.out": "",
		"lone/1.in": "", "both/1.in": "", "both/1.out": "", "both/1.ans": "", "none/notes.txt": "",
		"echo.sh": `read -r line; [[ $line != fail && $line != *$'\r' ]] || { echo $'no\e[2J' >&2; exit 3; }; echo "$line"`,
	} {
		a.Write(t, a.Work+"/"+name, content)
	}
	out := a.CLI(t, "run", "--cases", "t", "echo.sh")
	assert.Equal(t, 1, out.ExitCode, out.Stderr)
	assert.Regexp(t, `^CASE .*\n2 +passed .*\n10 +wrong .* line 1: expected "0.5", got "0.5001"\nmore/1 +error .* code 3\. no\\x1b\[2J\n1 of 3 cases passed.\n$`, out.Stdout)

	require.NoError(t, os.RemoveAll(a.Work+"/t/more"))
	out = a.CLI(t, "run", "--cases", "t", "--tolerance", "1e-3", "--json", "echo.sh")
	assert.Zero(t, out.ExitCode, out.Stderr)
	assert.Equal(t, []string{"ok true", "ok true"}, rig.Decode[result](t, out.Stdout).verdicts())

	for flags, want := range map[string]string{
		"lone": "has no expected output", "both": "keep one of them", "none": "has no cases", "absent": "can't read --cases absent",
		"t --mount .": "could read", "t --file t/10.ans": "could read", "t --out o": "leave out --out", "t --session s": "can't have a session",
	} {
		out := a.CLI(t, slices.Concat([]string{"run", "--cases"}, strings.Fields(flags), []string{"echo.sh"})...)
		assert.Equal(t, 125, out.ExitCode, flags)
		assert.Contains(t, out.Stderr, want)
	}
}

func TestArgumentsThatWereMeantForGrading(t *testing.T) {
	t.Parallel()
	a := rig.NewSandbox(t, rig.Target{Backend: "native", User: rig.Root}).Account
	for name, content := range map[string]string{"t/1.in": "", "t/1.out": "b.sh", "a.sh": `echo "$@"`, "b.sh": ""} {
		a.Write(t, a.Work+"/"+name, content)
	}
	for args, want := range map[string]string{
		"a.sh --cases t": "would grade nothing", "a.sh x --cases=t": "would grade nothing", "--cases t a.sh b.sh": "b.sh would not be graded",
	} {
		out := a.CLI(t, strings.Fields("run "+args)...)
		assert.Equal(t, 125, out.ExitCode, args)
		assert.Contains(t, out.Stderr, want)
	}
	for args, want := range map[string]string{
		"-- a.sh --cases t": "--cases t", "a.sh --cases 3": "--cases 3", "--file t a.sh --cases t": "--cases t",
		"--cases t -- a.sh b.sh": "1 of 1", "--cases t --file b.sh a.sh b.sh": "1 of 1",
	} {
		out := a.CLI(t, strings.Fields("run "+args)...)
		assert.Contains(t, out.Stdout, want, out.Stderr)
	}
}

func TestTheGuide(t *testing.T) {
	a, server := serve(t)
	guide, err := os.ReadFile(rig.Checkout("docs", "grading.md"))
	require.NoError(t, err)
	client, err := os.ReadFile(rig.Checkout("docs", "examples", "grade.py"))
	require.NoError(t, err)
	a.Write(t, a.Work+"/docs/examples/grade.py", string(client))
	a.Setenv("PATH", a.Bin+":/usr/bin:/bin")
	a.Setenv("SANDBOX_URL", server.URL)

	// Each block of commands is followed by what it prints.
	figures := regexp.MustCompile(`[\d.]+ (ms|[KM]?i?B)|\s+`)
	examples := regexp.MustCompile("(?s)```sh\n(.*?)```\n\n```\n(.*?)```").FindAllStringSubmatch(string(guide), -1)
	require.Len(t, examples, 2)
	for _, example := range examples {
		out := a.Exec(t, "", "bash", "-ec", example[1])
		assert.Equal(t, figures.ReplaceAllString(example[2], ""), figures.ReplaceAllString(out.Stdout, ""), out.Stderr)
	}
	body := regexp.MustCompile("(?s)```json\n(.*?)```").FindStringSubmatch(string(guide))[1]
	assert.Contains(t, server.Want(t, http.StatusOK, execute, strings.NewReader(body)).Body, `"passed":true`)
}

func TestTheGuidesScriptReadsCasesAsTheCommandDoesAndWaitsForApproval(t *testing.T) {
	a, server := serve(t)
	script, err := os.ReadFile(rig.Checkout("docs", "examples", "grade.py"))
	require.NoError(t, err)
	for name, content := range map[string]string{
		"grade.py": string(script), "s/a.sh": "cat", "s/._a.sh": "", "s/folder/a.sh": "",
		"t/A.IN": "\ufeff1\r\n", "t/A.OUT": "1", "t/._a.in": "", "t/more/b.in": "2", "t/more/b.ans": "3",
		"lone/1.in": "", "both/1.in": "", "both/1.out": "", "both/1.ans": "", "none/notes.txt": "", "binary/1.in": "\xff",
	} {
		a.Write(t, a.Work+"/"+name, content)
	}
	a.Write(t, a.State+"/policies/cases.rego", "package sandbox.code\n\nask contains \"It has several cases.\" if input.cases > 1\n")
	a.Setenv("PATH", a.Bin+":/usr/bin:/bin")
	a.Setenv("SANDBOX_URL", server.URL)
	a.Setenv("TOKEN", strings.TrimSpace(a.CLI(t, "token", "add", "grader").Stdout))

	for folder, want := range map[string]string{"lone": "check 1.", "both": "keep one", "none": "check none.", "binary": "not UTF-8"} {
		out := a.Exec(t, "", "python3", "grade.py", "s", folder)
		assert.Equal(t, 1, out.ExitCode, folder)
		assert.Contains(t, out.Stderr, want)
	}
	out := a.Exec(t, "", "bash", "-c", `{ python3 grade.py s t 2>&1 >&3 | { read -r line; sandbox approvals approve "${line##* }"; cat; } >&2; } 3>&1`)
	assert.Equal(t, "a.sh: 1/2\n  more/b: line 1: expected \"3\", got \"2\"\nfolder: not graded: a submission must be one file\n", out.Stdout, out.Stderr)
}
