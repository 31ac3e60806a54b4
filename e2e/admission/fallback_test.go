package admission

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"sandbox/e2e/rig"
)

// These are valid, and only the toolchain's parser reads them.
const (
	unusualPython     = "for x in *[1],*[2]: pass\n"
	unusualJavaScript = "var await = 1;\n"
)

func TestTheToolchainReadsWhatOurParsersCannot(t *testing.T) {
	rig.RunCases(t, "mode = 'code_only'", []rig.Case{
		{
			Name: "python", Stdout: "1=========\n",
			Request: rig.Python(unusualPython + "import os\ndef f(): return *[1],2\nif 0: y: a[b][c]\nprint(f\"{f()[0]:=<10}\")"),
			Check: func(t *testing.T, r rig.Result) {
				assert.Equal(t, []rig.Finding{{Capability: "os", Symbol: "os", Line: 2, Column: 8}}, r.Findings)
			},
		},
		{Name: "javascript", Request: rig.JavaScript(unusualJavaScript + "console.log(await + 1)"), Stdout: "2\n"},
		{Name: "python's findings", Request: rig.Python(unusualPython + "eval('1')"), Status: "denied", Message: `^Line 2: "eval"`, NativeOnly: true},
		{Name: "javascript's findings", Request: rig.JavaScript(unusualJavaScript + "eval('1')"), Status: "denied", Message: `^Line 2: "eval"`, NativeOnly: true},
		{
			Name: "a file sent along", Stdout: "2\n", NativeOnly: true,
			Request: rig.Python("import a; print(a.x)").With(rig.File{Path: "a.py", Content: unusualPython}),
		},
		{
			Name: "the request's files stay out of the parser's box", Status: "denied", Message: `^Line 2: "eval"`, NativeOnly: true,
			Request: rig.Python(unusualPython + "eval('1')").With(rig.File{Path: "json.py", Content: "raise SystemExit(1)"}),
		},
		{Name: "python's real error", Request: rig.Python(unusualPython + "x = = 1"), Status: "compile_error", Message: "^Line 2: invalid syntax"},
		{Name: "javascript's real error", Request: rig.JavaScript(unusualJavaScript + "let x = ;"), Status: "compile_error", Message: "^Line 2: Unexpected token ';'", NativeOnly: true},
		{Name: "a module's real error", Request: rig.JavaScript("import 'fs'\nlet x = ;"), Status: "compile_error", Message: "^Line 2: Unexpected token ';'", NativeOnly: true},
		{Name: "valid Bash that gives no facts", Request: rig.Bash("false && echo `if`"), Status: "denied", Message: "it is valid, but", NativeOnly: true},
		{Name: "too deep", Request: rig.Python(strings.Repeat("-", 30_000) + "1"), Status: "denied", Message: "nested too deeply", NativeOnly: true},
	})
}

func TestADenyListCoversCodeThatDoesNotParse(t *testing.T) {
	const asks = "pending_approval"
	var many []rig.File
	for i := range 5 {
		many = append(many, rig.File{Path: fmt.Sprint(i, ".py"), Content: strings.Repeat("#", 1<<20)})
	}
	rig.RunCasesOn(t, rig.NativeTargets()[:1], "[policy]\ndeny_imports = ['pickle', 'vm']", []rig.Case{
		{Name: "python", Request: rig.Python(unusualPython + "import pickle"), Status: "denied", Message: "pickle"},
		{Name: "javascript", Request: rig.JavaScript(unusualJavaScript + "require('vm')"), Status: "denied", Message: `"vm"`},
		{Name: "python that can't run", Request: rig.Python("x = = 1"), Status: "error"},
		{Name: "javascript that can't run", Request: rig.JavaScript("let x = ;"), Status: "error"},
		{Name: "typescript that can't run", Request: rig.TypeScript("let x: = 1"), Status: "compile_error"},
		{Name: "bash runs up to its error", Request: rig.Bash("echo ran\nif then"), Status: asks},
		{Name: "too deep", Request: rig.Python(strings.Repeat("-", 30_000) + "1"), Status: asks},
		{Name: "too much source", Request: rig.Python("pass").With(many...), Status: asks, Message: "more than 4 MiB"},
	})
}

func TestCheckAsksTheToolchainAndRunsNothing(t *testing.T) {
	t.Parallel()
	s := rig.NewSandbox(t, rig.NativeTargets()[0])
	s.Configure(t, "mode = 'code_only'")
	// If these ran, the parser's box would report a syntax error.
	for language, code := range map[string]string{
		"python":     unusualPython + "print('1:1: ran'); raise SystemExit(65)",
		"javascript": unusualJavaScript + "console.log('1:1: ran'); process.exit(65)",
	} {
		output := s.CLI(t, "check", "-l", language, "-c", code)
		assert.Equal(t, "allow ("+language+", code_only mode)\n", output.Stdout, output.Stderr)
	}
}

func TestLoadChangesNoVerdict(t *testing.T) {
	rig.Each(t, rig.NativeTargets()[1:], func(t *testing.T, s *rig.Sandbox) {
		s.Configure(t, "[policy]\ndeny_imports = ['pickle']")
		request := rig.Python(strings.Repeat("a = [1, 2]\n", 7000) + "import pickle")
		client := s.Client()
		var calls sync.WaitGroup
		for range 16 {
			calls.Go(func() {
				if result, err := client.Run(t.Context(), request); err != nil {
					assert.ErrorContains(t, err, "busy")
				} else {
					assert.Equal(t, "denied", result.Status)
				}
			})
		}
		calls.Wait()
		// Other tests may still keep the machine busy.
		assert.EventuallyWithT(t, func(c *assert.CollectT) {
			result, err := client.Run(t.Context(), request)
			if assert.NoError(c, err) {
				assert.Equal(t, "denied", result.Status)
			}
		}, rig.CallLimit, time.Millisecond)
	})
}
