package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/core/sdk/sdktest"
)

func TestMain(m *testing.M) {
	newPlugin() // The guard runs a copy of this executable.
	os.Exit(m.Run())
}

func assertSummaries(t *testing.T, cases map[string]string) {
	t.Helper()
	for code, want := range cases {
		assert.Equal(t, want, sdktest.Summary(sdktest.Inspect(t, newPlugin(), "python", code)), "%.200s", code)
	}
}

func TestFindings(t *testing.T) {
	assertSummaries(t, map[string]string{
		"import os":                                      "1:8 os os",
		"import json, os.path as p":                      "1:14 os os",
		"from os import system as s\ns('x')":             "1:6 os os; 2:1 process os.system",
		"import posix; posix.system('x')":                "1:8 os posix; 1:15 process os.system",
		"import subprocess as sp\nsp.run([], sp.PIPE)":   "2:1 process subprocess.run",
		"import subprocess":                              "1:8 process subprocess",
		"from subprocess import *\nprint(run([]))":       "2:7 process subprocess.run",
		"from os import *\nsystem('x')":                  "1:6 os os; 2:1 process os.system",
		"import subprocess\na, b = 1, subprocess\nb.run": "3:1 process subprocess.run",
		"def f():\n  s.socket()\nimport socket as s":     "2:3 network socket.socket",
		"def f():\n  global e\n  e = eval\ne('1')":       "4:1 eval eval",
		"é = '語'; eval(é)":                               "1:10 eval eval",
		"ｅｖａｌ('1')\nimport ｏｓ":                           "1:1 eval eval; 2:8 os os",
		"map(eval, [])":                                  "1:5 eval eval",
		"f'{exec(x)}'":                                   "1:4 eval exec",
		"eval('1')\ndef eval(x): pass":                   "1:1 eval eval",
		"eval = eval\neval('1')":                         "2:1 eval eval",
		"def f(e=eval): e('1')":                          "1:16 eval eval",
		"class A:\n  def eval(s): eval('1')":             "2:16 eval eval",
		"import builtins as b; b.exec('')":               "1:23 eval exec",
		"getattr(__builtins__, 'ev' + '\\x61l')('1')":    "1:1 eval eval",
		"__import__('os').system('x')":                   "1:1 eval __import__; 1:1 process os.system; 1:12 os os",
		"from ctypes import CDLL; CDLL(None)":            "1:26 native ctypes.CDLL",
		"from urllib import request\nrequest.urlopen(u)": "2:1 network urllib.request.urlopen",
		"open('/etc/passwd')":                            "1:6 filesystem /etc/passwd",
		"p = '../a'\nopen(mode='w', file=p)":             "2:21 filesystem ../a",
		"open(f'/etc/{name}')":                           "1:6 filesystem /etc/",
		"import shutil; shutil.copy('a', '~/b')":         "1:33 filesystem ~/b",
		"from pathlib import Path\nPath(r'/var')":        "2:6 filesystem /var",
		"import os\nopen(os.path.join('/etc', 'a'))":     "1:8 os os; 2:6 filesystem /etc/a",
		"frame.to_csv('/data/a.csv')":                    "1:14 filesystem /data/a.csv",
		"open('/\xff')":                                  "1:6 filesystem /\uFFFD",
	})
}

func TestLookAlikes(t *testing.T) {
	for _, code := range []string{
		"import ast, re; ast.literal_eval('1'); re.compile('a'); model.eval()",
		"'import os'  # eval(x)",
		"def eval(x): return eval(x - 1)\neval(1)",
		"def f(eval, *exec, compile: int = 1): eval(exec, compile)",
		"from re import compile; compile('a')",
		"from . import subprocess; subprocess.run()",
		"[eval for eval in x]; f(eval=1); lambda exec: exec",
		"with a as eval: eval()\nfor exec in b: exec()",
		"requests = []; requests.append(1); code.interact()",
		"print('/etc/passwd', '/a/b'.split('/')); open('/tmp/a'); open('a'); open(f'/{a}'); open(a + '/b')",
		"from urllib.parse import urlparse; from subprocess import PIPE",
		"a = b; b = a; a()",
	} {
		assertSummaries(t, map[string]string{code: ""})
	}
}

func TestSyntaxErrors(t *testing.T) {
	assertSummaries(t, map[string]string{
		"x = 1\ny = (":                      "2:5 syntax",
		"x = 1\n  y = 2":                    "2:3 syntax",
		" x = 1":                            "1:2 syntax",
		"if x:\npass":                       "2:1 syntax",
		"if x:\n    a\n  b":                 "3:3 syntax",
		"if x:\n  a\n    b":                 "3:5 syntax",
		"if x:\n\ta\n        b":             "3:9 syntax",
		"if x:\n    a\n  else:\n    b":      "3:3 syntax",
		"x = 1\nprint 'a'":                  "2:1 syntax",
		"exec 'a'":                          "1:1 syntax",
		"a <> b":                            "1:3 syntax",
		"x = 0777":                          "1:5 syntax",
		"x = 1L":                            "1:5 syntax",
		"x = `a`":                           "1:5 syntax",
		"raise E, 'a'":                      "1:1 syntax",
		"def f((a, b)): pass":               "1:7 syntax",
		"if x: a; b\nelse: \\\n c\n  # d\n": "",
		"print >>f, 00, 0x0f, 01j":          "",
	})
}

func TestImports(t *testing.T) {
	facts := sdktest.Inspect(t, plugin{}, "python", "import a.b, c as d\nfrom a.e import f\nfrom .g import h")
	assert.Equal(t, []string{"a", "c"}, facts.GetImports())
}

func TestLargeSource(t *testing.T) {
	assertSummaries(t, map[string]string{
		strings.Repeat("a = a.b;", 5000) + "eval": "1:40001 eval eval",
		strings.Repeat("-", 30_000) + "1":         "1:19999 syntax",
	})
}

func TestValidCodeThatTheGrammarMisreads(t *testing.T) {
	for _, code := range []string{
		"def f():\n    x = (a + # c\n  b)\n    y = {a:\nb}",
		"def f[T = int](): pass",
		"x = *[1], 2",
		`x = b'\N', '#(', f'{a:#x} {{( {"#"!r:>{w}} \N{DASH}', rf'\{a}'`,
		"x = f'''{a # }\n}'''",
	} {
		line := strings.Count(code, "\n") + 2
		assertSummaries(t, map[string]string{code + "\neval(x)": fmt.Sprintf("%d:1 eval eval", line)})
	}
	assertSummaries(t, map[string]string{"#\reval(x)": "1:3 eval eval", "f'{a:#x}{eval(b)}'": "1:10 eval eval"})
}
