package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/core/sdk/sdktest"
)

func TestWhereTheLastValueIsTaken(t *testing.T) {
	// § stands where the assignment goes.
	for _, marked := range []string{
		"§1 + 1", "§'text'", "let a = 1§\na", "let a = 1; §a;", "let a\n§\n  (a)\n", "let a\n§// a\na // b", "let a // b\n§a",
		"let a;§\n({ a })", "let a;§\n(\n  (function () {})\n)()", "let é = '😀'; §[é]\n  .map((n) => n)", "#!/bin/node\n§1",
		"let a§\n`\n${a}\nb`", "let a;§\n/a/.test(a)", "if (a) return;§\n1", "export const a = 1§\nawait a", "let a§\nnew Set()",
		"console.log(1); §2", "console.log(1); §f(2)", "let a = 1§\na++", "let a;§\n(a || b).c",
		"function f() {\n}\n§\nf()\n", "g(() => {\n});\n§\n\nf().catch(console.error);", "/*\n}\n\nf()*/",
		"", "let a = 1", "console.log(1)", "console.log(\n1)", "if (a)\n  b", "for (;;)\n  b", "a, b", "let let", "a: 1",
	} {
		got := source{name: "main.js", text: strings.Replace(marked, "§", "", 1)}.withLastValue()
		assert.Equal(t, marked, strings.NewReplacer(";"+unquoted+"__last.value=", "§", ";"+unquoted+"__last.result=", "§").Replace(got.text))
	}
}

func TestLastValueAfterTypeScriptDeclarations(t *testing.T) {
	const code = `import fs, { Stats } from 'fs'; import os from 'os'
enum E { A = 1 }; namespace N { export const b = E.A }; class C { constructor(private c: Stats) {} }
// the result
fs.existsSync('.') as boolean
interface I {}`
	assert.True(t, source{name: "main.ts", text: code, typed: true}.withLastValue().rewritten)
	for _, legacy := range []bool{true, false} {
		decorated := source{name: "main.ts", text: "@d class A { @d m() {} }\nnew A()", typed: true, options: compilerOptions{legacyDecorators: legacy}}
		assert.True(t, decorated.withLastValue().rewritten, legacy)
	}
}

func TestLastValueChangesNothingElse(t *testing.T) {
	for _, language := range []string{"javascript", typescript} {
		node := sdktest.Locate(t, plugin{}, language)
		for code, want := range map[string]string{
			"console.log(Object.keys(globalThis), process.execArgv.length, require.main === module)\n1": "1",
			"import 'fs'\nawait 2": "2",
			"let a\n\na.b.c":       "",
			"async function main() { throw new Error('x') }\n\nmain()": "",
			"new Promise(() => {})":                                                      "",
			"new Promise((resolve) => setTimeout(resolve, 1, 3))":                        "3",
			"({ [Symbol.for('nodejs.util.inspect.custom')]() { throw 1 } })":             "",
			"process.send || require('child_process').fork(__filename)\n\n!process.send": "true",
		} {
			t.Run(language+" "+code, func(t *testing.T) {
				t.Parallel()
				got := node.Run(t, sdktest.Program{Code: code, LastValue: true})
				assert.Equal(t, want, got.Result())
				got.Outputs = nil
				assert.Equal(t, node.Run(t, sdktest.Program{Code: code}), got)
			})
		}
	}
}

func TestErrorsDoNotShowHowTheLastValueIsTaken(t *testing.T) {
	for _, language := range []string{"javascript", typescript} {
		node := sdktest.Locate(t, plugin{}, language)
		for _, code := range []string{"null.x", "const a = null.x\na", "import 'fs'; null.x"} {
			stderr := node.Run(t, sdktest.Program{Code: code, LastValue: true}).Stderr
			assert.Regexp(t, `(?s)TypeError.*main\.\w+:1:`, stderr, code)
			assert.NotRegexp(t, "__last|exception-line", stderr, code)
		}
	}
}
