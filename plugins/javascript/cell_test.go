package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/core/sdk/sdktest"
)

func TestCellsKeepDeclarations(t *testing.T) {
	session := sdktest.Locate(t, plugin{}, "javascript").Open(t)
	session.Expect([]sdktest.Cell{
		{Code: ""},
		{Code: "#!/usr/bin/env node\n// nothing"},
		{Code: "'text'", Result: "'text'"},
		{Code: "const a = 1, {b, c: [d = 3, ...e], ...f} = {b: 2, c: []}; let g; var h = 4"},
		{Code: "[a, b, d, e, f, g, h]", Result: "[ 1, 2, 3, [], {}, undefined, 4 ]"},
		{Code: "console.log(early())\nfunction early() { return late?.name ?? a }\nasync function* late() {}\nclass K { static k = new K() }", Stdout: "late\n"},
		{Code: "const late = null; let a = 5, h; [early(), h, K.k]", Result: "[ 5, undefined, K {} ]"},
		{Code: "class a extends K {}\n(new a())", Result: "a {}"},
		{Code: "for (var i = 0; i < 3; i++) { var j = i; let hidden }"},
		{Code: "[i, j, typeof hidden]", Result: "[ 3, 2, 'undefined' ]"},
		{Code: "if (i) 1; else 2"},
		{Code: "const text = `\nconst x = ${`\nlet y\n`}\nfunction z() {}\n`; String.raw`\nclass Q {}` + text.length", Result: `'\nclass Q {}35'`},
		{Code: "import path, { sep as s } from 'node:path'; import * as os from 'os'; import 'fs'; import {} from 'fs'"},
		{Code: "const crypto = require('crypto'); [path.sep, s, os.EOL, typeof crypto.createHash]", Result: `[ '/', '/', '\n', 'function' ]`},
		{Code: "export const p = await 1; export function q() {}; export default class {}; export { p as r }"},
		{Code: "Promise.resolve([p, q, (await import('path')).sep])", Result: "[ 1, [Function: q], '/' ]"},
		{Code: "require.main === module && import.meta.dirname === __dirname", Result: "true"},
		{Code: "import { absent } from 'fs'", Exit: 1, Stderr: "export named 'absent'"},
		{Code: "import 'absent'", Exit: 1, Stderr: "Cannot find package 'absent'"},
		{Code: "function boom() {\n\n  throw new Error('x') }"},
		{Code: "\n[1]\n  .map((n) => n)\n  .map(() => boom())", Exit: 1, Stderr: "cell-21.js:4:14)"},
		{Code: "boom()", Exit: 1, Stderr: "at boom (/sandbox/work/cell-20.js:3:9)"},
	})
	session.Switch(sdktest.Locate(t, plugin{}, typescript))
	session.Expect([]sdktest.Cell{
		{Code: "import { join, ParsedPath } from 'path'; enum E { A = 7 }; interface I {}; const n: number = p; n", Result: "1"},
		{Code: "import type { Stats } from 'fs'; namespace N { export const v = E.A }; join('a', `${N.v}`)", Result: "'a/7'"},
		{Code: "type T = 1\nthrow new Error('x')", Exit: 1, Stderr: "cell-25.ts:2:7"},
	})
	session.Run(sdktest.Program{Files: siblings()})
	for _, name := range []string{"common", "modern.js", "explicit.mjs", "typed", "old", "lib"} {
		session.Expect([]sdktest.Cell{{Code: "import { word } from './" + name + "'; word", Result: "'ok'"}})
	}
}

func TestWhenACellEnds(t *testing.T) {
	sdktest.Locate(t, plugin{}, "javascript").Open(t).Expect([]sdktest.Cell{
		{Code: "let x = 1; void setTimeout(() => require('fs').stat('.', () => console.log('late')), 30)", Stdout: "late\n"},
		{Code: "void require('child_process').exec('test -e /dev/fd/3 || echo closed', (_, out) => console.log(out.trim()))", Stdout: "closed\n"},
		{Code: "const t = setInterval(() => { console.log('tick'); clearInterval(t) }, 1)", Stdout: "tick\n"},
		{Code: "setTimeout(console.log, 1, 'never'); try { process.exit(3) } catch { console.log('never'); process.exit(4) }", Exit: 3},
		{Code: "void setTimeout(() => process.exit(5), 1)", Exit: 5},
		{Code: "void (process.exitCode = 6)", Exit: 6},
		{Code: "void setTimeout(() => { throw new Error('late') }, 1)", Exit: 1, Stderr: "Error: late"},
		{Code: "void Promise.reject('why')", Exit: 1, Stderr: "Uncaught 'why'"},
		{Code: "await new Promise(() => {})", Exit: 13, Stderr: "nothing can settle"},
		{Code: "const server = require('http').createServer((_, res) => res.end('hi')).listen(0, '127.0.0.1'); let wake; void setInterval(() => wake?.(x), 5)", Stderr: "still running"},
		{Code: "(await fetch(`http://127.0.0.1:${server.address().port}`)).text()", Result: "'hi'"},
		{Code: "new Promise((resolve) => { wake = resolve })", Result: "1"},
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
		"console.log('started'); for (;;) {}",
		"import 'fs'; console.log('started'); for (;;) {}",
		"await 0; console.log('started'); setTimeout(() => {}, 6e5)",
		"await 0; for (;;) { console.log('started'); await require('timers/promises').setTimeout(1) }",
	} {
		assert.Equal(t, 130, session.Interrupt(wait).ExitCode, wait)
		session.Signal(os.Interrupt)
		session.Expect([]sdktest.Cell{{Code: "new Promise((resolve) => setTimeout(resolve, 5, x))", Result: "1"}})
	}
}

func TestInterruptInsideAWriteKeepsTheStreams(t *testing.T) {
	session := sdktest.Locate(t, plugin{}, "javascript").Open(t)
	for _, wait := range []string{
		"process.stdout._write = () => { require('fs').writeSync(1, 'started'); for (;;) {} }; console.log('lost')",
		"process.stderr._write = () => { console.log('started'); for (;;) {} }; console.error('lost')",
		"for (;;) console.log('started')",
	} {
		assert.Equal(t, 130, session.Interrupt(wait).ExitCode, wait)
		next := session.Run(sdktest.Program{Code: "console.log('é'); console.error('err'); await new Promise((done) => process.stdout.write(Buffer.from('out'), done))"})
		assert.Equal(t, "é\nout", next.Stdout, wait)
		assert.Equal(t, "err\n", next.Stderr, wait)
	}
}

func TestADeclarationDoesNotReachLibraries(t *testing.T) {
	session := sdktest.Locate(t, plugin{}, "javascript").Open(t)
	session.Run(sdktest.Program{Files: map[string]string{"library.js": "module.exports = () => [typeof process.pid, typeof window, new Map().size]"}})
	session.Expect([]sdktest.Cell{
		{Code: "function process() { return 1 }; const window = 3; class Map {}; let performance = 0; function run() { performance++; return process() }"},
		{Code: "require('./library')()", Result: "[ 'number', 'undefined', 0 ]"},
		{Code: "function process() { return 2 }; const got = run(); [got, window, performance]", Result: "[ 2, 3, 1 ]"},
		{Code: "import { sep as window } from 'path'; { var URL = 4 }; const module = 5"},
		{Code: "let n = 0; do n++; while (n < 3); a: do n++; while (n < 5); if (n) n++; else n--; try { n++ } finally { n++ }; n", Result: "8"},
		{Code: "[window, URL, module, typeof globalThis.URL]", Result: "[ '/', 4, 5, 'function' ]"},
	})
}
