package ordinary

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func withNewest() []rig.Target { return append(rig.Targets(), rig.OnNewest()) }

func TestSameAsTheBareInterpreter(t *testing.T) {
	interpreters := map[string][]string{"python": {"python3", "main.py"}, "javascript": {"node", "main.js"}, "bash": {"bash", "main.sh"}}
	programs := map[string]rig.Request{
		"main guard": rig.Python("if __name__ == '__main__':\n    print('main')"),
		"parallel code": rig.Python(`from multiprocessing import Pool
def square(n): return n * n
if __name__ == "__main__":
    with Pool(2) as pool: print(pool.map(square, range(5)))`),
		"parallel code, spawned": rig.Python(`import multiprocessing
def square(n): return n * n
if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(2) as pool: print(pool.map(square, range(5)))`),
		"threads and atexit finish": rig.Python(`import atexit, threading
atexit.register(print, "atexit")
threading.Timer(.1, print, ["thread"]).start()`),
		"standard library": rig.Python(`import asyncio, datetime, hashlib, sqlite3, ssl, tempfile, zoneinfo
print(asyncio.run(asyncio.sleep(0, 1)), hashlib.sha1(b"").hexdigest())
print(sqlite3.connect(tempfile.mkdtemp(dir=".") + "/db").execute("create table t(a)").rowcount)
print(datetime.datetime(2026, 1, 1, tzinfo=zoneinfo.ZoneInfo("Asia/Tokyo")))`),
		"timer precision":       rig.Python("import ctypes; PR_GET_TIMERSLACK = 30; print(ctypes.CDLL(None).prctl(PR_GET_TIMERSLACK))"),
		"Python exit code":      rig.Python("print('é'); raise SystemExit(7)"),
		"Python arguments":      {Language: "python", Code: "import sys; print(sys.argv[1:])", Args: []string{"a b", "", "--json", "${BOX}", "$HOME"}},
		"Node exit code":        rig.JavaScript("process.exitCode = 7; setTimeout(() => console.log('late'), 10)"),
		"Node stdin":            rig.JavaScript("console.log(require('fs').readFileSync(0, 'utf8'))").Reading("in"),
		"Node main guard":       rig.JavaScript("console.log(require.main === module)"),
		"Node sloppy mode":      rig.JavaScript("undeclared = 1; console.log(undeclared)"),
		"Node arguments":        {Language: "javascript", Code: "console.log(process.argv.slice(2))", Args: []string{"a b", "--version"}},
		"Node child and worker": rig.JavaScript(`console.log(require("child_process").execSync("echo child") + ""); new (require("worker_threads").Worker)("console.log(1)", { eval: true })`),
		"here-documents":        rig.Bash("n=1\ncat <<'A'\n$n `x` \\ \"q\" ${BOX}\nA\ncat <<B\n$n\nB"),
		"quoting":               rig.Bash(`echo 'go!' "it's" '${SOURCE}' $'a\tb'`),
		"pipes":                 rig.Bash(`yes | head -1; echo "${PIPESTATUS[@]}"; diff <(echo a) <(echo b) | awk '{print $1}' | sort`),
		"a script of its own":   rig.Bash(`printf '#!/bin/sh\necho ran' >tool; chmod +x tool; ./tool; exit 7`),
		"Bash reading stdin":    rig.Bash("read -r a\necho \"<$a>\"\ncat").Reading("1\n2\n"),
	}
	exceptions := map[string]*rig.Exception{
		"parallel code": rig.TemporaryFolders, "parallel code, spawned": rig.TemporaryFolders, "a script of its own": rig.FileModes,
	}
	rig.Each(t, withNewest(), func(t *testing.T, s *rig.Sandbox) {
		for name, request := range programs {
			t.Run(name, func(t *testing.T) {
				command := interpreters[request.Language]
				s.Write(t, s.Work+"/"+command[1], request.Code)
				want := s.Exec(t, request.Stdin, append(command, request.Args...)...)
				require.NotEmpty(t, want.Stdout, want.Stderr)
				result := s.Run(t, request)
				if s.Excepted(t, exceptions[name], result) {
					return
				}
				got := rig.Output{Stdout: result.Stdout, Stderr: result.Stderr, ExitCode: result.ExitCode}
				assert.Equal(t, want, got)
			})
		}
	})
}

func TestIdentity(t *testing.T) {
	rig.RunCases(t, "", []rig.Case{
		{Name: "Python", Request: rig.Python("import getpass, pathlib; print(getpass.getuser(), pathlib.Path.home().is_dir())"), Stdout: "sandbox True\n"},
		{Name: "Node", Request: rig.JavaScript("console.log(require('os').userInfo().username)"), Stdout: "sandbox\n", Except: rig.Identity},
		{Name: "Bash", Request: rig.Bash("whoami; id -u; pwd; ls"), Stdout: "sandbox\n1000\n/sandbox/work\nmain.sh\n", Except: rig.Identity},
	})
}

func TestModuleStyles(t *testing.T) {
	styles := map[string]string{
		"import":            `import { sep } from "node:path"; console.log(sep)`,
		"require":           `const { sep } = require("path"); console.log(sep)`,
		"await":             `console.log(await Promise.resolve("/"))`,
		"dynamic import":    `import("node:path").then((path) => console.log(path.sep))`,
		"export":            `export const sep = "/"; console.log(sep)`,
		"module.exports":    `module.exports = { sep: "/" }; console.log(module.exports.sep)`,
		"require and await": `const { sep } = require("path"); console.log(await sep)`,
		"all three":         `import fs from "fs"; const { sep } = require("path"); await fs.promises.stat("."); console.log(sep)`,
		"own require":       `import { createRequire } from "module"; const require = createRequire(import.meta.url); console.log(require("path").sep)`,
	}
	cases := []rig.Case{{
		Name: "types", Stdout: "B 2\n",
		Request: rig.TypeScript("enum E { A, B }\nclass P<T> { constructor(readonly n: T) {} }\nconsole.log(E[1], new P<number>(2).n)"),
	}}
	for name, code := range styles {
		simple := name != "all three"
		cases = append(cases,
			rig.Case{Name: "JavaScript " + name, Request: rig.JavaScript(code), Stdout: "/\n", NativeOnly: simple},
			rig.Case{Name: "TypeScript " + name, Request: rig.TypeScript("type T = string;\n" + code), Stdout: "/\n", NativeOnly: simple})
	}
	rig.RunCasesOn(t, withNewest(), "", cases)
}

func TestTracebacks(t *testing.T) {
	// frame finds the files that a traceback names. Node's own modules, which a bare run shows too, have no extension.
	frame := regexp.MustCompile(`/[\w./-]+\.(py|[cm]?[jt]s|sh)\b`)
	failsAt := func(name string, request rig.Request, place, source string) rig.Case {
		return rig.Case{Name: name, Request: request, Status: "error", Check: func(t *testing.T, r rig.Result) {
			assert.Contains(t, r.Stderr, source+place)
			for _, file := range frame.FindAllString(r.Stderr, -1) {
				assert.True(t, strings.HasSuffix(file, source), "a frame in %s:\n%s", file, r.Stderr)
			}
		}}
	}
	rig.RunCasesOn(t, withNewest(), "", []rig.Case{
		failsAt("Python", rig.Python("x = 1\nraise ValueError(x)"), `", line 2`, "main.py"),
		failsAt("JavaScript", rig.JavaScript("const x = 1;\nthrow new Error(x);"), ":2:", "main.js"),
		failsAt("JavaScript module", rig.JavaScript("import fs from 'fs'; require('os');\nthrow new Error(await fs);"), ":2:", "main.js"),
		failsAt("TypeScript", rig.TypeScript("interface Erased { a: number }\nthrow new Error('x');"), ":2:", "main.ts"),
		failsAt("Bash", rig.Bash("x=1\nno-such-command"), ": line 2:", "main.sh"),
	})
}

func TestSourceAsPeopleSendIt(t *testing.T) {
	var cases []rig.Case
	for _, language := range []struct {
		names []string
		code  string
	}{
		{[]string{"python", "py", "Python", "python3"}, "if True:\n    print('hi')\n"},
		{[]string{"javascript", "js", "node"}, "#!/usr/bin/env node\nconsole.log('hi')\n"},
		{[]string{"typescript", "ts"}, "const s: string = 'hi'\nconsole.log(s)\n"},
		{[]string{"bash", "sh", "shell"}, "if true; then\n  echo hi\nfi\n"},
	} {
		add := func(kind, name, code string) {
			cases = append(cases, rig.Case{
				Name: name + " " + kind, Request: rig.Request{Language: name, Code: code}, Stdout: "hi\n", NativeOnly: kind == "by name" && name != language.names[1],
				Check: func(t *testing.T, r rig.Result) { assert.Equal(t, language.names[0], r.Language) },
			})
		}
		for _, name := range language.names {
			add("by name", name, language.code)
		}
		name := language.names[0]
		add("in a fence", name, "```"+name+"\n"+language.code+"```\n")
		add("saved on Windows", name, "\uFEFF"+strings.ReplaceAll(language.code, "\n", "\r\n"))
	}
	cases = append(cases, rig.Case{Name: "a fence inside the source", Request: rig.Python("print('''\n```\n''')"), Stdout: "\n```\n\n"})
	rig.RunCases(t, "\uFEFF[limits]\r\ntimeout = '40s'\r\n", cases)
}
