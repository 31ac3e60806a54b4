package notebook

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/e2e/rig"
)

func TestJavaScriptLastValue(t *testing.T) {
	eachBackend(t, func(t *testing.T, s server) {
		oneOffAndInSession(t, func(t *testing.T, session string) {
			for _, c := range []struct {
				request       rig.Request
				value, stdout string
			}{
				{rig.JavaScript("const rows = [1, 2];\nconsole.log('a');\nrows.map((n) => n * 2);"), "[ 2, 4 ]", "a\n"},
				{rig.JavaScript("import path from 'node:path'\n;({ name: await path.basename('/a') }) // the end"), "{ name: 'a' }", ""},
				{rig.TypeScript("async function main(): Promise<number> { return 42 }\n\nmain()"), "42", ""},
				{rig.JavaScript("setTimeout(() => console.log('b'), 1)"), "", "b\n"},
				{rig.JavaScript("process.stdout.write('c')"), "", "c"},
			} {
				r := s.ok(t, session, c.request)
				assert.Equal(t, []string{c.value, c.stdout, ""}, []string{r.value(), r.Stdout, r.Stderr}, c.request.Code)
				assert.Empty(t, r.Files)
			}
		})
	}, rig.OnNewest())
}

func TestNoJavaScriptCellBreaksTheNext(t *testing.T) {
	eachBackend(t, func(t *testing.T, s server) {
		s.ok(t, "s", rig.JavaScript("const kept = 2"))
		for _, code := range []string{
			"function process(x) {}",
			"class Promise {}; const Reflect = 1, JSON = 2, Object = 3, setImmediate = 4, Buffer = 5",
			"console.log = console.error = () => {}",
			"globalThis.console = globalThis.process = null",
			"require('process').stdout.write = () => true",
			"require('process').stdout.end(); require('process').stderr.destroy()",
			"require('process').stdout.cork()",
			"void require('process').removeAllListeners('beforeExit')",
			"require('fs').readFileSync = require('fs').writeFileSync = () => { throw 1 }",
		} {
			s.ok(t, "s", rig.JavaScript(code))
			r := s.ok(t, "s", rig.JavaScript("console.log(kept); console.error(3); kept"))
			assert.Equal(t, []string{"2\n", "3\n", "2"}, []string{r.Stdout, r.Stderr, r.value()}, code)
		}
		for _, code := range []string{"require('fs').closeSync(1)", "void globalThis.Object.freeze(globalThis)"} {
			r := s.ok(t, "s", rig.JavaScript(code))
			assert.True(t, r.VariablesLost, code)
			assert.Contains(t, r.Stderr, "Node.js is replaced, because", code)
			assert.Equal(t, "2\n", s.ok(t, "s", rig.JavaScript("const n = 2; console.log(n)")).Stdout, code)
		}
	}, rig.OnNewest())
}

func TestJavaScriptCellActsAsAProgram(t *testing.T) {
	const threads = "{ Worker, isMainThread, parentPort }"
	const start = "\nif (isMainThread) new Worker(SELF).on('message', console.log); else parentPort.postMessage('ok')"
	eachBackend(t, func(t *testing.T, s server) {
		oneOffAndInSession(t, func(t *testing.T, session string) {
			for _, request := range []rig.Request{
				rig.JavaScript("if (import.meta.url === `file://${process.argv[1]}`) console.log('ok')"),
				rig.JavaScript("import fs from 'fs'; if (fs.realpathSync(process.argv[1]) === new URL(import.meta.url).pathname) console.log('ok')"),
				rig.JavaScript("if (require.main !== module) return; console.log('ok')"),
				rig.JavaScript("const " + threads + " = require('worker_threads')" + strings.ReplaceAll(start, "SELF", "__filename")),
				rig.TypeScript("import " + threads + " from 'worker_threads'; type T = 1" + strings.ReplaceAll(start, "SELF", "new URL(import.meta.url)")),
				rig.JavaScript("process.send ? console.log('ok') : void require('child_process').fork(__filename)"),
				rig.JavaScript("'use strict'; try { Object.freeze({}).a = 1 } catch { console.log('ok') }"),
				rig.JavaScript("process.on('beforeExit', () => process.stdout.write('o')).on('exit', () => console.log('k'))"),
				rig.TypeScript("enum Color { Red }; namespace N { export const a = 1 }; console.log('ok')"),
				rig.TypeScript("enum Color { ok }; namespace N { export const b = 1 }; console.log('Red' in Color || 'a' in N || Color[0])"),
			} {
				r := s.ok(t, session, request)
				assert.Equal(t, "ok\n", r.Stdout+r.Stderr, request.Code)
				assert.Empty(t, r.Files, request.Code)
			}
		})
		assert.Empty(t, s.ok(t, "s", rig.Bash("ls | grep cell; true")).Stdout)

		named := rig.JavaScript("var await = 'ok'; console.log(await)")
		assert.Equal(t, "ok\n", s.ok(t, "", named).Stdout)
		assert.Contains(t, s.try(t, "s", named).text, "await can't be a name in a session")
	}, rig.OnNewest())
}

func TestJavaScriptOutputInALaterCallIsExplained(t *testing.T) {
	eachBackend(t, func(t *testing.T, s server) {
		wait := rig.JavaScript("await new Promise((resolve) => setTimeout(resolve, 100))")
		assert.Contains(t, s.ok(t, "s", rig.JavaScript("const timer = setInterval(() => console.log('tick'), 20)")).Stderr, "still running")
		assert.Contains(t, s.ok(t, "s", wait).Stderr, "from a timer that cell-1.js started")
		s.ok(t, "s", rig.JavaScript("clearInterval(timer)"))

		failed := s.try(t, "s", rig.JavaScript(`const thread = new (require('worker_threads').Worker)('setInterval(() => console.log(1), 5)', { eval: true })
await require('events').once(thread, 'online'); throw new Error('x')`))
		assert.Equal(t, "error", failed.Status)
		r := s.ok(t, "s", wait)
		assert.Empty(t, r.Stdout+r.Stderr)
	}, rig.OnNewest())
}

func TestJavaScriptSaysWhereItTimedOut(t *testing.T) {
	eachBackend(t, func(t *testing.T, s server) {
		oneOffAndInSession(t, func(t *testing.T, session string) {
			s.ok(t, session, rig.JavaScript("const kept = 1"))
			r := s.try(t, session, rig.JavaScript("let n = 0\n\n\nwhile (true) n++").Within(2))
			assert.Equal(t, "timeout", r.Status)
			assert.Regexp(t, `/(main|cell-2)\.js:4\b`, r.Stderr)
			assert.False(t, r.VariablesLost)

			r = s.try(t, session, rig.TypeScript("interface A {}\n\n\nwhile (true) {}").Within(2))
			assert.Equal(t, "timeout", r.Status)
			if session == "" {
				assert.Empty(t, r.Stderr, "Node.js would give a line of the compiled code")
			} else {
				assert.Contains(t, r.Stderr, "/cell-3.ts:4\n")
			}
		})
	}, rig.OnNewest())
}
