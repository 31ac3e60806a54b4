package main

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core/sdk/sdktest"
)

func TestInterpreterMatchesBarePython(t *testing.T) {
	python := sdktest.Locate(t, plugin{}, "python")
	const pool = "import multiprocessing as m\ndef square(x): return x * x\nif __name__ == '__main__':\n" +
		"    with m.get_context(__import__('sys').argv[1]).Pool(2) as p: print(p.map(square, [1, 2, 3]))"
	for name, program := range map[string]sdktest.Program{
		"main":         {Code: "print(__name__, __file__, __spec__, __doc__, list(globals()), type(__builtins__), type(__loader__))"},
		"arguments":    {Code: "import sys; print(sys.argv)", Args: []string{"", "a b", "-c", "語\n", "\xff", ""}},
		"stdin":        {Code: "print(input()); input()", Stdin: "one\n"},
		"traceback":    {Code: "def f():\n    1/0\nf()"},
		"syntax error": {Code: "x = 1\nx +"},
		"warnings":     {Code: "print(1 is 1, '\\d')"},
		"own source":   {Code: "'Doc.'\nimport os, sys; print(__doc__, open(__file__).read(), os.listdir(), sys.getprofile())"},
		"exit code":    {Code: "raise SystemExit(7)"},
		"stack":        {Code: "import sys; print(sys._getframe().f_back, sys.exc_info())"},
		"module path":  {Code: "import os, sys; print(sys.path, os.getenv('PYTHONPATH'), sys.modules.get('sitecustomize'))"},
		"descriptors":  {Code: "import os; print(os.open('.', os.O_RDONLY))"},
		"open file":    {Code: "f = open('out', 'w')\nf.write('kept')\ndef cycle(): pass"},
		"finaliser":    {Code: "word = 'bye'\nclass A:\n    def __del__(self): print(word)\na = A()"},
		"held globals": {Code: "import typing\nclass A:\n    def __del__(self): print('bye')\ntyping.List[A]\na = A()\nf = open('out', 'w')\nf.write('kept')"},
		"held file":    {Code: "import json\njson.f = open('out', 'w')\njson.f.write('kept')"},
		"late work":    {Code: "import atexit, threading\natexit.register(print, 2)\nthreading.Timer(.05, print, [1]).start()"},
		"fork":         {Code: pool, Args: []string{"fork"}},
		"spawn":        {Code: pool, Args: []string{"spawn"}},
		"child":        {Code: "import subprocess, sys; subprocess.run([sys.executable, '-c', 'print(1)'])"},
	} {
		t.Run(name, func(t *testing.T) {
			want := python.RunBare(t, program)
			assert.Equal(t, want, python.Run(t, program))
			program.Preload = "absent,json,typing,logging,threading"
			assert.Equal(t, want, python.Run(t, program), "preloaded")
			program.Code, program.LastValue = program.Code+"\nNone", true
			assert.Equal(t, python.RunBare(t, program), python.Run(t, program), "asked for its last value")
		})
	}
}

func TestPreload(t *testing.T) {
	got := sdktest.Locate(t, plugin{}, "python").Run(t, sdktest.Program{
		Preload: "absent,broken,helper,replaced,colorsys,csv,pkg",
		Early: map[string]string{
			"work/broken.py": "1/0", "work/helper.py": "f = open('log', 'w')", "work/replaced.py": "word = 'old'",
			"packages/pkg.py": "word = 'pkg'",
		},
		Files: map[string]string{"colorsys.py": "word = 'mine'", "replaced.py": "word = 'newer'"},
		Code: `import os, subprocess, sys
print([name in sys.modules for name in ('helper', 'csv', 'pkg')], os.getenv('SANDBOX_PRELOAD'))
import colorsys, helper, replaced
print(colorsys.word, replaced.word)
helper.f.write('kept')
subprocess.run([sys.executable, '-c', 'import pkg; print(pkg.word)'])`,
	})
	assert.Equal(t, sdktest.Outcome{Stdout: "[True, True, True] None\nmine newer\npkg\n", Made: map[string]string{"log": "kept"}}, got)
}

func TestPreloadedSeedsDiffer(t *testing.T) {
	python := dataPython(t)
	program := sdktest.Program{Preload: "numpy,random", Code: "import numpy, random; print(numpy.random.rand(), random.random())"}
	first, second := strings.Fields(python.Run(t, program).Stdout), strings.Fields(python.Run(t, program).Stdout)
	require.Len(t, first, 2)
	assert.NotContains(t, second, first[0])
	assert.NotContains(t, second, first[1])
}

func TestImportLeavesNoCache(t *testing.T) {
	got := sdktest.Locate(t, plugin{}, "python").Run(t, sdktest.Program{
		Code: "import helper", Files: map[string]string{"helper.py": "print('hi')"},
	})
	assert.Equal(t, "hi\n", got.Stdout)
	assert.Empty(t, got.Made)
}

func TestOutputSurvivesKill(t *testing.T) {
	got := sdktest.Locate(t, plugin{}, "python").Run(t, sdktest.Program{
		Code: "import os; print('a', end=''); os.kill(os.getpid(), 9)",
	})
	assert.Equal(t, "a", got.Stdout)
}

func TestVirtualEnvironment(t *testing.T) {
	project := t.TempDir()
	base := sdktest.Locate(t, plugin{}, "python")
	require.NoError(t, exec.CommandContext(t.Context(), base.Executable, "-m", "venv", "--without-pip", project).Run())
	link := filepath.Join(project, "bin", "python")
	t.Setenv("SANDBOX_PYTHON", link)

	python := sdktest.Locate(t, plugin{}, "python")
	assert.Equal(t, link, python.Executable)
	assert.Contains(t, python.Needs, filepath.Join(project, "pyvenv.cfg"))
	assert.NotContains(t, python.Needs, project)
	assert.Equal(t, project+"\n", python.Run(t, sdktest.Program{Code: "import sys; print(sys.prefix)"}).Stdout)
}

func TestHints(t *testing.T) {
	python := sdktest.Locate(t, plugin{}, "python")
	for code, want := range map[string]string{
		"input()":              "stdin",
		"import absent.part":   "package absent",
		"import json.absent":   "",
		"bytearray(1 << 60)":   "memory",
		"raise EOFError('no')": "",
		"import threading as t; t.stack_size(1 << 60); t.Thread().start()": "processes",
	} {
		assert.Equal(t, want, python.Hint(python.Run(t, sdktest.Program{Code: code})), code)
	}
}
