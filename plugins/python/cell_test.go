package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/core/sdk/sdktest"
)

func TestCells(t *testing.T) {
	session := sdktest.Locate(t, plugin{}, "python").Open(t)
	session.Expect([]sdktest.Cell{
		{Code: ""},
		{Code: "x = 20\ndef twice(n):\n    return 2 * n / n * n"},
		{Code: "print('a'); x + 1", Stdout: "a\n", Result: "21"},
		{Code: "_ * 2  # ;", Result: "42"},
		{Code: "'é' + str(x) ; # quiet"},
		{Code: "None"},
		{Code: "'text'", Result: "'text'"},
		{Code: "__name__, [n for n in globals() if n[0] != '_']", Result: "('__main__', ['x', 'twice'])"},
		{Code: "def typed(a: int): pass\ntyped.__annotations__", Result: "{'a': <class 'int'>}"},
		{Code: "x = 0\nx +", Exit: 1, Stderr: "SyntaxError"},
		{Code: "x = 0\n(yield)", Exit: 1, Stderr: "SyntaxError"},
		{Code: "x += 1; raise SystemExit(7)", Exit: 7},
		{Code: "exit()"},
		{Code: "import sys; sys.exit('why')", Exit: 1, Stderr: "why\n"},
		{Code: "import asyncio\nawait asyncio.sleep(0)\nawait asyncio.sleep(0, x)", Result: "21"},
		{Code: "asyncio.run(asyncio.sleep(0, x))", Result: "21"},
		{Code: "import multiprocessing as m\nwith m.Pool(2) as p: r = p.map(twice, [1, 2])\nr", Result: "[2.0, 4.0]"},
		{Code: "import os\nif child := os.fork(): os.waitpid(child, 0)\nchild > 0", Result: "True"},
		{Code: "os.system('test -e /dev/fd/3') != 0", Result: "True"},
		{Code: "import helper", Exit: 1, Stderr: "ModuleNotFoundError"},
		{Code: "with open('helper.py', 'w') as f: f.write('word = 1')"},
		{Code: "import helper, inspect; helper.word, inspect.getsource(twice)[:9]", Result: "(1, 'def twice')"},
		{Code: "class Bad:\n    def __repr__(self): 1/0\nBad()", Exit: 1, Stderr: "in __repr__"},
	})
}

func TestCellTraceback(t *testing.T) {
	session := sdktest.Locate(t, plugin{}, "python").Open(t)
	session.Run(sdktest.Program{Code: "def f():\n    raise ValueError('x')"})
	for _, code := range []string{"\nf()", "import asyncio; await asyncio.sleep(0)\nf()"} {
		assert.Regexp(t, `^Traceback \(most recent call last\):
  File "<cell \d>", line 2, in <module>
    f\(\)
(?: +[~^]+\n)?  File "<cell 1>", line 2, in f
    raise ValueError\('x'\)
ValueError: x
$`, session.Run(sdktest.Program{Code: code}).Stderr)
	}
}

func TestCellHasItsOwnInput(t *testing.T) {
	session := sdktest.Locate(t, plugin{}, "python").Open(t)
	for _, word := range []string{"one", "two"} {
		got := session.Run(sdktest.Program{Code: "import sys; print(input(), sys.argv[1:]); exit()", Stdin: word + "\nunread\n", Args: []string{word}})
		assert.Equal(t, word+" ['"+word+"']\n", got.Stdout)
	}
}

func TestInterruptKeepsVariables(t *testing.T) {
	session := sdktest.Locate(t, plugin{}, "python").Open(t)
	session.Run(sdktest.Program{Code: "import asyncio, signal, time; x = 1; signal.signal(signal.SIGINT, signal.SIG_DFL)"})
	for _, wait := range []string{"while True: pass", "time.sleep(600)", "await asyncio.sleep(600);"} {
		got := session.Interrupt("print('started')\n" + wait)
		assert.Equal(t, 130, got.ExitCode, wait)
		assert.Contains(t, got.Stderr, "KeyboardInterrupt", wait)
		assert.NotContains(t, got.Stderr, "/support/", wait)
		session.Signal(os.Interrupt)
		assert.Equal(t, "1", session.Run(sdktest.Program{Code: "x"}).Result(), wait)
	}
}

func TestDisplay(t *testing.T) {
	session := sdktest.Locate(t, plugin{}, "python").Open(t)
	got := session.Run(sdktest.Program{Code: `class Rich:
    def __repr__(self): return 'rich'
    def _repr_html_(self): return '<b>'
    def _repr_png_(self): return b'png', {}
    def _repr_svg_(self): return None
display(1, Rich)
Rich()`})
	assert.Equal(t, map[string]string{
		"0001.txt": "1", "0002.txt": "<class '__main__.Rich'>", "0003-result.txt": "rich", "0003-result.html": "<b>", "0003-result.png": "png",
	}, got.Outputs)

	got = session.Run(sdktest.Program{Code: "display(*range(99)); 'last'"})
	assert.Len(t, got.Outputs, 51)
	assert.Equal(t, "'last'", got.Result())
	assert.Equal(t, "sandbox: only the first 50 plots and displayed values are returned\n", got.Stderr)
}
