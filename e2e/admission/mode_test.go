package admission

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/e2e/rig"
)

func TestModes(t *testing.T) {
	strict, restrictive := []string{"restrictive", "code_only"}, []string{"restrictive"}
	// Each program prints "ran" on line 1 and has its finding on line 2.
	python := func(line string) rig.Request { return rig.Python("print('ran')\n" + line) }
	node := func(line string) rig.Request { return rig.TypeScript("console.log('ran');\n" + line) }
	bash := func(line string) rig.Request { return rig.Bash("echo ran\n" + line) }
	findings := []struct {
		capability string
		request    rig.Request
		deniedIn   []string
	}{
		{"os", python("import os"), restrictive},
		{"filesystem", python("open('/etc/passwd')"), restrictive},
		{"eval", python("eval('1')"), strict},
		{"process", python("from subprocess import run as r; r('true')"), strict},
		{"native", python("import ctypes"), strict},
		{"network", python("import socket; socket.socket().close()"), strict},
		{"process", node("require('child_process').execSync('true')"), strict},
		{"eval", bash("eval true"), strict},
	}
	lookAlikes := map[string]rig.Request{
		"literal_eval":      python("import ast; ast.literal_eval('1')"),
		"string or comment": python("s = 'import os'  # import os"),
		"RegExp exec":       node(`/a/.exec("a")`),
		"ordinary commands": bash("ls | sort >/dev/null # eval"),
	}
	for _, mode := range []string{"permissive", "restrictive", "code_only"} {
		var cases []rig.Case
		for _, f := range findings {
			denied := slices.Contains(f.deniedIn, mode)
			c := rig.Case{Name: f.request.Language + " " + f.capability, Request: f.request, Check: func(t *testing.T, r rig.Result) {
				assert.True(t, slices.ContainsFunc(r.Findings, func(found rig.Finding) bool {
					return found.Capability == f.capability && found.Line == 2
				}), "findings: %v", r.Findings)
				assert.Equal(t, denied, r.Stdout == "")
				assert.Equal(t, denied, r.ExitCode == 126)
			}}
			if denied {
				c.Status, c.Message = "denied", "(?i)line 2"
			}
			cases = append(cases, c)
		}
		for name, request := range lookAlikes {
			cases = append(cases, rig.Case{
				Name: name, Request: request, Stdout: "ran\n",
				Check: func(t *testing.T, r rig.Result) { assert.Empty(t, r.Findings) },
			})
		}
		smuggled := rig.Case{Name: "source in a file", Request: python("import helper").With(rig.File{Path: "helper.py", Content: "import ctypes"})}
		unparsable := rig.Case{Name: "unparsable", Request: bash("if then"), Status: "error", Stdout: "ran\n"}
		if mode != "permissive" {
			smuggled.Status, smuggled.Message = "denied", "helper.py"
			unparsable.Status, unparsable.Stdout, unparsable.Message = "compile_error", "", "(?i)line 2"
		}
		t.Run(mode, func(t *testing.T) {
			rig.RunCasesOn(t, rig.NativeTargets(), "mode = '"+mode+"'", append(cases, smuggled, unparsable))
		})
	}
}
