package compat

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/e2e/rig"
)

func TestTheRealPistonClient(t *testing.T) {
	s, project := serve(t, newAccount(t, "")), rig.NewNodeProject(t)
	const program = `
		import piston from "piston-client";
		const client = piston({ server: process.argv[1] });
		const runtime = (await client.runtimes()).find((r) => r.language === "python");
		console.log(JSON.stringify({
			runtime,
			plain: await client.execute("python", "import sys; print(sys.argv[1:])"),
			files: await client.execute({
				language: "py3", version: "3.x", stdin: "é", args: [],
				files: [{ name: "app.py", content: "import lib; print(lib.x, input(), __file__[-6:])" }, { name: "lib.py", content: "x = 7" }],
			}),
			slow: await client.execute("bash", "echo started; sleep 60", { runTimeout: 500 }),
			unknown: await client.execute("cobol", "1", { version: "3.1.2" }),
		}));`
	got := rig.Decode[object](t, project.Node(t, "--input-type=module", "-e", program, strings.Replace(s.URL, "://", "://any:"+s.Token+"@", 1)+"/piston"))
	version := got["runtime"].(object)["version"]
	assert.Regexp(t, `^3\.\d+\.\d+$`, version)
	assertHas(t, got, object{
		"runtime.aliases": "~py", "plain.language": "python", "plain.version": version,
		"plain.run.stdout": "['1', '2', '3']\n", "plain.run.output": "['1', '2', '3']\n", "plain.run.code": 0, "plain.run.signal": nil, "plain.run.status": nil,
		"files.run.stdout": "7 é app.py\n",
		"slow.run.stdout":  "started\n", "slow.run.status": "TO", "slow.run.signal": "SIGKILL", "slow.run.code": nil,
		"unknown.message": "cobol-3.1.2 runtime is unknown",
	}, "piston-client")
	assert.NotContains(t, got["plain"], "compile")
}

func TestPistonGivesEachStatus(t *testing.T) {
	s := serve(t, newAccount(t, ""))
	tryExamples(t, s.API, 200, execute, map[string]example{
		"an exit code":   {piston("sh", "echo no >&2; exit 3"), object{"language": "bash", "run.status": "RE", "run.code": 3, "run.stderr": "no\n", "run.output": "no\n"}},
		"a syntax error": {piston("python", "print("), object{"run.status": "RE", "run.code": 1, "run.stderr": "~line 1"}},
		"a signal":       {piston("bash", "kill -SEGV $$"), object{"run.status": "SG", "run.signal": "SIGSEGV", "run.code": nil}},
		"CPU time":       {with(piston("bash", "while :; do :; done"), "run_cpu_time", 200), object{"run.status": "TO", "run.message": "~CPU time"}},
		"stdout":         {piston("bash", "yes | head -c 50M"), object{"run.status": "OL"}},
		"stderr":         {piston("bash", "yes | head -c 50M >&2"), object{"run.status": "EL"}},
		"memory": {
			with(piston("python", "import time; x = b'x' * 200_000_000; time.sleep(5)"), "run_memory_limit", 64<<20, "run_timeout", 10000),
			object{"run.status": "SG", "run.signal": "SIGKILL", "run.message": "~64 MiB"},
		},
		"encodings": {
			with(piston("bash", ""), "files", []object{{"content": "cat a file2.code"}, {"name": "a", "content": "6869", "encoding": "hex"}, {"content": "IQ==", "encoding": "base64"}}),
			object{"run.stdout": "hi!"},
		},
	})
	tryExamples(t, s.API, 400, execute, map[string]example{
		"another version": {with(piston("python", "1"), "version", "2.7.18"), object{"message": "~python-2.7.18 runtime is unknown: this server has 3."}},
		"no files":        {object{"language": "bash", "version": "*"}, object{"message": "~files is required"}},
		"a wrong type":    {with(piston("bash", "true"), "run_timeout", "3000"), object{"message": "~run_timeout"}},
		"too long":        {with(piston("bash", "true"), "run_timeout", 1e9), object{"message": "~limits.max_timeout"}},
		"a negative size": {with(piston("bash", "true"), "run_memory_limit", -2), object{"message": "~too small"}},
	})
}
