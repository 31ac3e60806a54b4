package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core/sdk"
	"sandbox/core/sdk/sdktest"
)

func TestInterpreterMatchesBareNode(t *testing.T) {
	node := sdktest.Locate(t, plugin{}, "javascript")
	// Which of Node.js's own frames lie beneath the program's depends on how it was called.
	internalFrames := regexp.MustCompile(`(?m)^ +at .*node:.*\n`)
	for name, program := range map[string]sdktest.Program{
		"main":         {Code: "console.log(require.main === module, module.id, module.parent, __filename, __dirname, Object.keys(require.cache))"},
		"arguments":    {Code: "console.log(process.argv.slice(1), process.execArgv)", Args: []string{"", "a b", "-e", "語\n", ""}},
		"sloppy":       {Code: "x = 010; with ({y: 1}) console.log(x, y, this); var await = 'import'; return"},
		"globals":      {Code: "console.log(Object.keys(globalThis), Object.keys(process.env), 'require' in globalThis)"},
		"stdin":        {Code: "process.stdin.pipe(process.stdout)", Stdin: "one\n"},
		"error":        {Code: "\nthrow new Error('x')"},
		"syntax error": {Code: "\nlet let"},
		"exit code":    {Code: "process.exitCode = 7"},
		"order":        {Code: "setImmediate(console.log, 3); Promise.resolve(2).then(console.log); process.nextTick(console.log, 1)"},
		"fork":         {Code: "process.send ? console.log('child') : require('child_process').fork(__filename)"},
		"thread":       {Code: "const t = require('worker_threads'); t.isMainThread ? new t.Worker(__filename) : console.log('thread')"},
	} {
		t.Run(name, func(t *testing.T) {
			want, got := node.RunBare(t, program), node.Run(t, program)
			want.Stderr, got.Stderr = internalFrames.ReplaceAllString(want.Stderr, ""), internalFrames.ReplaceAllString(got.Stderr, "")
			assert.Equal(t, want, got)
		})
	}
}

func siblings() map[string]string {
	return map[string]string{
		"common.js":    "exports.word = 'ok'",
		"modern.js":    "export const word = 'ok'",
		"explicit.mjs": "export const word = await 'ok'",
		"typed.ts":     "const __dirname: string = import.meta.url; export const word = __dirname.endsWith('typed.ts') && 'ok'",
		"old.ts":       "const word: string = 'ok'; module.exports = { word }",
		"lib/index.ts": "export const word: string = __dirname.endsWith('lib') && require('../common').word",
		"fails.ts":     "type A = 1\nthrow new Error('x')",
	}
}

func TestModuleStyles(t *testing.T) {
	const guard = "import { fileURLToPath } from 'node:url'; const file = fileURLToPath(import.meta.url);"
	programs := map[string]sdktest.Program{
		"import":         {Code: "import path from 'node:path'; console.log(path.basename('/ok'))"},
		"require":        {Code: "console.log(require.main === module && require('path').basename('/ok'))"},
		"await":          {Code: "console.log(await 'ok')"},
		"template":       {Code: "console.log(`${await 'ok'}`)"},
		"mix":            {Code: "import fs from 'fs'; if (require.main === module && fs.existsSync(__filename)) console.log(await require('path').basename(__dirname + '/ok'))"},
		"own require":    {Code: "import { createRequire } from 'module'; const require = createRequire(import.meta.url); console.log(require('path').basename('/ok'))"},
		"main guard":     {Code: guard + "if (process.argv[1] === file) console.log('ok')"},
		"package":        {Code: "export {}; console.log('ok')", Files: map[string]string{"package.json": "{}"}},
		"fork":           {Code: guard + "process.send ? console.log('ok') : require('child_process').fork(file)"},
		"thread":         {Code: guard + "import { isMainThread, Worker } from 'worker_threads'; isMainThread ? new Worker(file) : console.log('ok')"},
		"dynamic import": {Code: "import('./typed').then((m) => console.log(m.word))", Files: siblings()},
	}
	for _, name := range []string{"common", "modern.js", "explicit.mjs", "typed", "typed.js", "typed.ts", "old", "lib"} {
		programs["import "+name] = sdktest.Program{Code: "import { word } from './" + name + "'; console.log(word)", Files: siblings()}
	}
	for _, name := range []string{"common", "typed", "typed.js", "old.ts", "lib"} {
		programs["require "+name] = sdktest.Program{Code: "console.log(require('./" + name + "').word)", Files: siblings()}
	}
	for language, prefix := range map[string]string{"javascript": "", typescript: "enum E { A }; let e: E = E.A;"} {
		node := sdktest.Locate(t, plugin{}, language)
		for name, program := range programs {
			program.Code = prefix + program.Code
			t.Run(language+" "+name, func(t *testing.T) {
				t.Parallel()
				assert.Equal(t, sdktest.Outcome{Stdout: "ok\n", Made: map[string]string{}}, node.Run(t, program))
			})
		}
	}
}

func TestErrorsPointAtTheUsersSource(t *testing.T) {
	for _, c := range []struct{ language, code, want string }{
		{"javascript", "import 'fs'\nthrow new Error('x')", "/sandbox/work/main.js:2:7"},
		{"javascript", "import './absent'", "/sandbox/work/absent"},
		{"javascript", "require('./fails')", "/sandbox/work/fails.ts:2:7"},
		{typescript, "interface A { a: 1 }\nthrow new Error('x')", "/sandbox/work/main.ts:2:7"},
		{typescript, "type A = 1; await 1\nthrow new Error('x')", "/sandbox/work/main.ts:2:7"},
		{typescript, "import './fails'", "/sandbox/work/fails.ts:2:7"},
		{typescript, "require('./absent')", "./absent"},
		{typescript, "import { absent } from 'fs'; absent()", "export named 'absent'"},
	} {
		for _, files := range []map[string]string{siblings(), nil} {
			if files == nil && strings.Contains(c.code, "./fails") {
				continue
			}
			got := sdktest.Locate(t, plugin{}, c.language).Run(t, sdktest.Program{Code: c.code, Files: files})
			assert.Equal(t, 1, got.ExitCode, c.code)
			assert.Contains(t, got.Stderr, c.want, c.code)
			assert.NotContains(t, got.Stderr, "/support/", c.code)
		}
	}
}

func TestPreloadAndPackages(t *testing.T) {
	early := map[string]string{
		"node_modules/old/index.js":     "exports.at = process.argv[1]",
		"node_modules/new/package.json": `{"type": "module", "exports": {"import": "./index.js"}}`,
		"node_modules/new/index.js":     "export const at = await process.argv[1]",
		"work/helper.js":                "exports.at = process.argv[1]",
		"work/broken.js":                "throw 1",
	}
	const code = `import { at as a } from 'old'; import { at as b } from 'new'
console.log([a, b, require('./helper').at].map((at) => at !== process.argv[1]).join(), process.env.SANDBOX_PRELOAD)`
	for _, language := range []string{"javascript", typescript} {
		for preload, want := range map[string]string{"": "false,false,false", "absent,broken,old,new,helper": "true,true,true"} {
			got := sdktest.Locate(t, plugin{}, language).Run(t, sdktest.Program{Code: code, Early: early, Preload: preload})
			assert.Equal(t, want+" undefined\n", got.Stdout+got.Stderr)
		}
	}
	got := sdktest.Locate(t, plugin{}, "javascript").Run(t, sdktest.Program{
		Code: "console.log(require('./helper'))", Early: early, Preload: "helper", Files: map[string]string{"helper.js": "exports.mine = 1"},
	})
	assert.Equal(t, "{ mine: 1 }\n", got.Stdout)
}

func TestExitLosesNoOutput(t *testing.T) {
	got := sdktest.Locate(t, plugin{}, "javascript").Run(t, sdktest.Program{Code: "console.log('x'.repeat(5e6)); process.exit(3)"})
	assert.Equal(t, 5_000_000, strings.Count(got.Stdout, "x"))
	assert.Equal(t, 3, got.ExitCode)
}

func TestBrokenTypeScriptHasNoPlan(t *testing.T) {
	good, bad := []byte("1"), []byte("\nlet é: = 1")
	for file, req := range map[string]*sdk.PlanRequest{
		"":     {Source: &sdk.File{Path: "main.ts", Content: bad}},
		"a.ts": {Source: &sdk.File{Path: "main.ts", Content: good}, Siblings: []*sdk.File{{Path: "a.ts", Content: bad}}},
	} {
		plan, err := plugin{}.Plan(t.Context(), req)
		require.NoError(t, err)
		require.Len(t, plan.GetErrors(), 1)
		got := plan.GetErrors()[0]
		assert.Equal(t, []any{file, uint32(2), uint32(8)}, []any{got.GetFile(), got.GetLine(), got.GetColumn()})
	}
}

func TestHints(t *testing.T) {
	node := sdktest.Locate(t, plugin{}, "javascript")
	for code, want := range map[string]string{
		"require('absent/part')":      "package absent",
		"import '@scope/absent/part'": "package @scope/absent",
		"require('./absent')":         "file ./absent",
		"new ArrayBuffer(2 ** 52)":    "memory",
	} {
		assert.Equal(t, want, node.Hint(node.Run(t, sdktest.Program{Code: code})), code)
	}
}
