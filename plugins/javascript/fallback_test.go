package main

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core/sdk"
	"sandbox/core/sdk/sdktest"
)

// inspectWithToolchain gives the facts that come from the toolchain's tree.
func inspectWithToolchain(t *testing.T, code string) *sdk.Facts {
	t.Helper()
	parser := exec.Command("node", "parser/parse.cjs")
	parser.Stdin = strings.NewReader(code)
	parsed, err := parser.Output()
	require.NoError(t, err, "%s: %s", code, parsed)
	facts, err := plugin{}.Inspect(t.Context(), &sdk.InspectRequest{Source: &sdk.File{Path: "main", Content: []byte(code)}, Parsed: parsed})
	require.NoError(t, err)
	require.Empty(t, facts.GetUninspected(), "%s", parsed)
	return facts
}

func TestBothParsersGiveTheSameFacts(t *testing.T) {
	for _, code := range []string{
		`import os from 'node:os'
		export * from 'dgram'; export { dlopen as open } from 'process'; import 'left-pad'
		import * as cp from 'child_process'; import fs, { cpSync as copy } from 'fs'
		cp?.exec('a'); const p = '../a'; copy(q, p)
		let a; a = (await import('net')).default
		a['connect'](1)
		import('https').then((h) => h.get(u))
		export const r = require('module').createRequire(import.meta.url)
		r('vm')
		export default class extends B { #a = 1; static b = fetch(this.#a); static { eval(a) } get [eval(b)]() { return super.x } }
		export { a }` + "\nfs.promises.rm(`/var/${a}`); require(`tls`); tag`${eval(1)}`",
		`#!/usr/bin/env node
		const { exec: e, fork, ...rest } = require('child_process'), [x = eval(1), , ...y] = z
		e(fork); rest.spawn()
		x = { eval: 'eval', é: '😀', 1: 2, m() { eval(x) }, ...y }
		do { (0, eval)(a) } while (globalThis.eval(b))
		new Function('a'); (() => {}).constructor('a')
		require(name); import('./' + name)
		function* f(fetch, { eval }) { yield fetch(); eval() } a instanceof Function; typeof fetch; /a/.exec(1n)
		fetch: for (const { k } of l) { for ({ k: m } in n) continue fetch; switch (k) { case 1: let eval; default: eval() } }
		try { i++ } catch (fetch) { fetch() } finally { process.dlopen() }
		if (a) return`,
	} {
		own, toolchain := sdktest.Inspect(t, plugin{}, "javascript", code), inspectWithToolchain(t, code)
		require.Empty(t, own.GetSyntaxErrors())
		assert.Nil(t, own.GetParser())
		assert.Equal(t, own.GetImports(), toolchain.GetImports())
		assert.ElementsMatch(t, sdktest.FindingsByLine(own), sdktest.FindingsByLine(toolchain))
	}
}

func TestOnlyTheToolchainReadsTheseForms(t *testing.T) {
	for code, want := range map[string]string{
		"var await = require('child_process')\n'😀'; await.exec('a')": "2:6 process child_process.exec",
		"function await(a) {}\nawait: await(eval(a))":                "2:14 eval eval",
	} {
		assert.NotNil(t, sdktest.Inspect(t, plugin{}, "javascript", code).GetParser(), code)
		assert.Equal(t, want, sdktest.Summary(inspectWithToolchain(t, code)))
	}
}

func TestASourceWithTwoReadingsHasTheFindingsOfBoth(t *testing.T) {
	assert.Equal(t, "1:11 eval eval", sdktest.Summary(inspectWithToolchain(t, "await /1; eval(a); 1/ + 1")))
}

func TestEsbuildDecidesOnTypeScript(t *testing.T) {
	facts := sdktest.Inspect(t, plugin{}, typescript, "let a: = 1")
	assert.True(t, facts.GetSyntaxConfirmed())
	assert.Nil(t, facts.GetParser())
}
