package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core/sdk"
	"sandbox/core/sdk/sdktest"
)

func TestWhichOptionsASourceGets(t *testing.T) {
	var files []*sdk.File
	for name, content := range map[string]string{
		"a/TSConfig.json":        `{"extends": ["./tsconfig.one", "./tsconfig.two.json", "@scope/absent"], "compilerOptions": {"strict": false, "paths": {}}} // end`,
		"a/tsconfig.one.json":    `{"extends": "./tsconfig", "compilerOptions": {"strict": true, "target": "es5", "alwaysStrict": true}}`,
		"a/tsconfig.two.json":    `{"compilerOptions": {"target": "es2020"}}`,
		"a/empty/tsconfig.json":  "\n",
		"/app/tsconfig.json":     `{"compilerOptions": {"target": "es2021"}}`,
		"/app/src/tsconfig.json": `{"compilerOptions": {"target": "es2022"}}`,
	} {
		files = append(files, &sdk.File{Path: name, Content: []byte(content)})
	}
	for name, want := range map[string]compilerOptions{
		"a/b/c.ts":     {"strict": false, "target": "es2020", "alwaysStrict": true},
		"a/empty/c.ts": {},
		"main.ts":      {"target": "es2022"},
	} {
		got, problem := newConfigs(files).apply(source{name: name, typed: true})
		assert.Nil(t, problem, name)
		assert.Equal(t, want, got.options, name)
	}
}

func TestOptionsChangeWhatRuns(t *testing.T) {
	const code = "class A { field?: number }\nconst result = [Object.keys(new A()), (function (this: unknown) { return !this })()]\nresult"
	for options, want := range map[string]string{
		`{}`:                                   "[ [ 'field' ], false ]",
		`{"target": "ES2020", "strict": true}`: "[ [], true ]",
	} {
		program := sdktest.Program{Code: code, LastValue: true, Files: map[string]string{configFile: `{"compilerOptions": ` + options + `}`}}
		node := sdktest.Locate(t, plugin{}, typescript)
		assert.Equal(t, want, node.Run(t, program).Result(), options)
		assert.Equal(t, want, node.Open(t).Run(program).Result(), options)
	}
}

func TestInspectionCoversBothKindsOfDecorator(t *testing.T) {
	for _, code := range []string{
		"class A { m(@(eval('1')) a) {} }",
		"class A { @(eval('1')) declare a: 1 }",
		"const a = class { @(eval('1')) m() {} }",
		"class A { @(eval('1')) m() {} }",
	} {
		facts, err := plugin{}.Inspect(t.Context(), &sdk.InspectRequest{Language: typescript, Source: &sdk.File{Path: "main.ts", Content: []byte(code)}})
		require.NoError(t, err)
		assert.Empty(t, facts.GetSyntaxErrors(), code)
		require.Len(t, facts.GetFindings(), 1, code)
		assert.Equal(t, sdk.Eval, facts.GetFindings()[0].GetCapability(), code)
	}
}
