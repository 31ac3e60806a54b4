package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/core/sdk/sdktest"
)

type cellCase struct {
	code, result, stdout, stderr string
	exit                         int
}

func runCells(t *testing.T, session *sdktest.Session, cases []cellCase) {
	t.Helper()
	for _, c := range cases {
		got := session.Run(sdktest.Program{Code: c.code})
		assert.Equal(t, []any{c.result, c.stdout, c.exit}, []any{got.Result(), got.Stdout, got.ExitCode}, "%s\n%s", c.code, got.Stderr)
		assert.Contains(t, got.Stderr, c.stderr, c.code)
		assert.Equal(t, c.stderr == "", got.Stderr == "", got.Stderr)
		assert.NotContains(t, got.Stderr, "/support/", c.code)
	}
}

func TestCellsKeepDeclarations(t *testing.T) {
	session := sdktest.Locate(t, plugin{}, "javascript").Open(t)
	runCells(t, session, []cellCase{
		{code: ""},
		{code: "#!/usr/bin/env node\n// nothing"},
		{code: "'text'", result: "'text'"},
		{code: "const a = 1, {b, c: [d = 3, ...e], ...f} = {b: 2, c: []}; let g; var h = 4"},
		{code: "[a, b, d, e, f, g, h]", result: "[ 1, 2, 3, [], {}, undefined, 4 ]"},
		{code: "console.log(early())\nfunction early() { return late?.name ?? a }\nasync function* late() {}\nclass K { static k = new K() }", stdout: "late\n"},
		{code: "const late = null; let a = 5, h; [early(), h, K.k]", result: "[ 5, undefined, K {} ]"},
		{code: "class a extends K {}\n(new a())", result: "a {}"},
		{code: "for (var i = 0; i < 3; i++) { var j = i; let hidden }"},
		{code: "[i, j, typeof hidden]", result: "[ 3, 2, 'undefined' ]"},
		{code: "if (i) 1; else 2"},
		{code: "const text = `\nconst x = ${`\nlet y\n`}\nfunction z() {}\n`; String.raw`\nclass Q {}` + text.length", result: `'\nclass Q {}35'`},
		{code: "import path, { sep as s } from 'node:path'; import * as os from 'os'; import 'fs'; import {} from 'fs'"},
		{code: "const crypto = require('crypto'); [path.sep, s, os.EOL, typeof crypto.createHash]", result: `[ '/', '/', '\n', 'function' ]`},
		{code: "export const p = await 1; export function q() {}; export default class {}; export { p as r }"},
		{code: "Promise.resolve([p, q, (await import('path')).sep])", result: "[ 1, [Function: q], '/' ]"},
		{code: "require.main === module && import.meta.dirname === __dirname", result: "true"},
		{code: "import { absent } from 'fs'", exit: 1, stderr: "export named 'absent'"},
		{code: "import 'absent'", exit: 1, stderr: "Cannot find package 'absent'"},
		{code: "function boom() {\n\n  throw new Error('x') }"},
		{code: "\n[1]\n  .map((n) => n)\n  .map(() => boom())", exit: 1, stderr: "cell-21.js:4:14)"},
		{code: "boom()", exit: 1, stderr: "at boom (/sandbox/work/cell-20.js:3:9)"},
	})
	session.Switch(sdktest.Locate(t, plugin{}, typescript))
	runCells(t, session, []cellCase{
		{code: "import { join, ParsedPath } from 'path'; enum E { A = 7 }; interface I {}; const n: number = p; n", result: "1"},
		{code: "import type { Stats } from 'fs'; namespace N { export const v = E.A }; join('a', `${N.v}`)", result: "'a/7'"},
		{code: "type T = 1\nthrow new Error('x')", exit: 1, stderr: "cell-25.ts:2:7"},
	})
	session.Run(sdktest.Program{Files: siblings()})
	for _, name := range []string{"common", "modern.js", "explicit.mjs", "typed", "old", "lib"} {
		runCells(t, session, []cellCase{{code: "import { word } from './" + name + "'; word", result: "'ok'"}})
	}
}

func TestWhenACellEnds(t *testing.T) {
	runCells(t, sdktest.Locate(t, plugin{}, "javascript").Open(t), []cellCase{
		{code: "let x = 1; void setTimeout(() => require('fs').stat('.', () => console.log('late')), 30)", stdout: "late\n"},
		{code: "void require('child_process').exec('test -e /dev/fd/3 || echo closed', (_, out) => console.log(out.trim()))", stdout: "closed\n"},
		{code: "const t = setInterval(() => { console.log('tick'); clearInterval(t) }, 1)", stdout: "tick\n"},
		{code: "setTimeout(console.log, 1, 'never'); try { process.exit(3) } catch { console.log('never'); process.exit(4) }", exit: 3},
		{code: "void setTimeout(() => process.exit(5), 1)", exit: 5},
		{code: "void (process.exitCode = 6)", exit: 6},
		{code: "void setTimeout(() => { throw new Error('late') }, 1)", exit: 1, stderr: "Error: late"},
		{code: "void Promise.reject('why')", exit: 1, stderr: "Uncaught 'why'"},
		{code: "await new Promise(() => {})", exit: 13, stderr: "nothing can settle"},
		{code: "const server = require('http').createServer((_, res) => res.end('hi')).listen(0, '127.0.0.1'); let wake; void setInterval(() => wake?.(x), 5)"},
		{code: "(await fetch(`http://127.0.0.1:${server.address().port}`)).text()", result: "'hi'"},
		{code: "new Promise((resolve) => { wake = resolve })", result: "1"},
	})
}

func TestCellHasItsOwnInput(t *testing.T) {
	session := sdktest.Locate(t, plugin{}, "javascript").Open(t)
	for _, read := range []string{
		"for await (const line of require('readline').createInterface(process.stdin)) console.log(line, process.argv[2])",
		"console.log(require('fs').readFileSync(0, 'utf8'), process.argv[2])",
		"process.stdin.on('data', (data) => console.log(`${data}`, process.argv[2]))",
	} {
		for _, word := range []string{"one", "two"} {
			assert.Equal(t, word+" "+word+"\n", session.Run(sdktest.Program{Code: read, Stdin: word, Args: []string{word}}).Stdout, read)
		}
	}
}

func TestInterruptKeepsVariables(t *testing.T) {
	session := sdktest.Locate(t, plugin{}, "javascript").Open(t)
	session.Run(sdktest.Program{Code: "const x = 1"})
	for _, wait := range []string{
		"for (;;) {}",
		"import 'fs'; for (;;) {}",
		"await 0; console.log('started'); setTimeout(() => {}, 6e5)",
		"await 0; for (;;) { console.log('started'); await require('timers/promises').setTimeout(1) }",
	} {
		if wait[0] != 'a' {
			wait = "console.log('started');" + wait
		}
		assert.Equal(t, 130, session.Interrupt(wait).ExitCode, wait)
		session.Signal(os.Interrupt)
		runCells(t, session, []cellCase{{code: "new Promise((resolve) => setTimeout(resolve, 5, x))", result: "1"}})
	}
}
