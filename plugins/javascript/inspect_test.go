package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core/sdk"
	"sandbox/core/sdk/sdktest"
)

func TestMain(m *testing.M) {
	newPlugin() // The guard runs a copy of this executable.
	os.Exit(m.Run())
}

func summary(t *testing.T, language, code string) string {
	t.Helper()
	return sdktest.Summary(sdktest.Inspect(t, newPlugin(), language, code))
}

func TestFindingsInBothLanguages(t *testing.T) {
	for code, want := range map[string]string{
		"import os from 'node:os'":                                     "1:16 os os",
		"const a = require(`os`)":                                      "1:11 os os",
		"export * from 'child_process'":                                "1:15 process child_process",
		"import * as cp from 'child_process'\ncp.exec('a')":            "2:1 process child_process.exec",
		"import { spawn as s } from 'node:child_process'\n  s('a')":    "2:3 process child_process.spawn",
		"const { exec: e, fork } = require('child_process')\ne(fork)":  "2:1 process child_process.exec; 2:3 process child_process.fork",
		"let a; a = (await import('net')).default\na['connect'](1)":    "2:1 network net.connect",
		"import('https').then((h) => h.get(u))":                        "1:29 network https.get",
		"const r = require('module').createRequire(u)\nr('os')":        "2:1 os os",
		"eval('1')\n/* eval */ x = { eval: 'eval', é: '😀' }; eval(x)":  "1:1 eval eval; 2:42 eval eval",
		"do { (0, eval)(a) } while (globalThis.eval(b))":               "1:10 eval eval; 1:28 eval eval",
		"new Function('a'); (() => {}).constructor('a')":               "1:5 eval Function; 1:31 eval Function",
		"require(name); import('./' + name)":                           "1:1 eval require; 1:16 eval import",
		"class A { #a = 1; static b = `${this.#a}${fetch(u)}` }":       "1:43 network fetch",
		"process.dlopen(m, f); require('./a.node')":                    "1:1 native process.dlopen; 1:23 native ./a.node",
		"require('fs').writeFileSync('/etc/a', '/b')":                  "1:29 filesystem /etc/a",
		"import { cp } from 'fs/promises'\nconst p = '../a'; cp(q, p)": "2:25 filesystem ../a",
		"import fs from 'fs'\nfs.promises.rm(`/var/${a}`)":             "2:16 filesystem /var/",
		"#!/usr/bin/env node\nif (a) return; eval(a)":                  "2:16 eval eval",
		"let a = 1\nlet é = (;":                                        "2:10 syntax",

		"/a/.exec('a'); 'require(\"os\")' // eval(1)":                          "",
		"function f(fetch) { fetch() } model.eval(); const net = []; net.at()": "",
		"function require(a) {} require('os'); http.get()":                     "",
		"import fs from 'fs'; fs.readFileSync('/tmp/a'); app.get('/users')":    "",
		"a instanceof Function; typeof fetch; Function.prototype.call":         "",
		"let a = b, b = a; a()": "",
		"export {}":             "",
		"// nothing":            "",
		"'use strict';;{}":      "",
	} {
		assert.Equal(t, want, summary(t, "javascript", code), code)
		assert.Equal(t, want, summary(t, typescript, code), "TypeScript: %s", code)
	}
}

func TestTypeScriptFindings(t *testing.T) {
	for code, want := range map[string]string{
		"interface A {\n  f: Function\n}\nconst a: A = eval('1') as A": "4:14 eval eval",
		"import cp = require('child_process');\n(cp as any).exec!('')": "2:2 process child_process.exec",
		"enum E { A }\n@d class B { @d m() { fetch(u) } }":             "2:23 network fetch",
		"import type { CpuInfo } from 'os'":                            "",
	} {
		assert.Equal(t, want, summary(t, typescript, code), code)
	}
}

func TestImportsAreRelativeToTheFile(t *testing.T) {
	source := &sdk.File{Path: "lib/a.js", Content: []byte("require('../b')\nrequire('../../c')")}
	facts, err := plugin{}.Inspect(t.Context(), &sdk.InspectRequest{Source: source})
	require.NoError(t, err)
	assert.Equal(t, "2:1 filesystem ../c; 2:1 load /sandbox/c", sdktest.Summary(facts))
}

func TestImports(t *testing.T) {
	facts := sdktest.Inspect(t, plugin{}, "javascript", "import 'a/b'; import './c'; require('@d/e/f'); import('node:fs'); import 'a'")
	assert.Equal(t, []string{"@d/e", "a", "fs"}, facts.GetImports())
}

func TestLargeSource(t *testing.T) {
	assert.Equal(t, "1:30001 eval eval", summary(t, "javascript", strings.Repeat("a=a.b;", 5000)+"eval(a)"))

	deep := strings.Repeat("[", 1<<20)
	assert.Equal(t, "1:1 syntax", summary(t, "javascript", deep))
	plan, err := newPlugin().Plan(t.Context(), &sdk.PlanRequest{Source: &sdk.File{Path: "main.ts", Content: []byte(deep)}})
	require.NoError(t, err)
	require.Len(t, plan.GetErrors(), 1)
	assert.Equal(t, sdk.TooComplex, plan.GetErrors()[0].GetMessage())
}
