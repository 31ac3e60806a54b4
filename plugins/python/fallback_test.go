package main

import (
	"bytes"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core/sdk"
	"sandbox/core/sdk/sdktest"
)

// inspectWithToolchain gives the facts that come from the toolchain's tree.
func inspectWithToolchain(t *testing.T, code string) *sdk.Facts {
	t.Helper()
	parser := exec.Command("python3", "-I", "parser/parse.py")
	parser.Stdin = bytes.NewReader(translate([]byte(code)).text)
	parsed, err := parser.Output()
	require.NoError(t, err, "%s: %s", code, parsed)
	facts, err := plugin{}.Inspect(t.Context(), &sdk.InspectRequest{Source: &sdk.File{Content: []byte(code)}, Parsed: parsed})
	require.NoError(t, err)
	return facts
}

func TestBothParsersGiveTheSameFacts(t *testing.T) {
	for _, code := range []string{
		`import json, os.path as p, posix
from os import system as s
from subprocess import *
from . import ctypes
s('x'); posix.system('x'); print(run([])); ctypes.CDLL
import subprocess as sp, shutil, builtins as b
a, c = 1, sp
d = e = c if a else None
d.run; (w := e).call; (a or sp).Popen
é = '語'; ｅｖａｌ(é); f'{exec(x)}'; b.exec('')
getattr(__builtins__, 'ev' + '\x61l')('1')
__import__('pickle').loads
q: str = '../a'
open(mode='w', file=q); open(f'/etc/{name}'); shutil.copy('a', b'~/b'); open(p.join('/etc', 'a'))
frame.to_csv('/data/a.csv'); open('/tmp/a'); open(a + '/b'); f(**eval(x))`,
		`eval('1')
def eval(x): return eval(x)
def f(e=exec, *compile, k: __import__ = 1, **open): e('1'); compile(); open('/a')
def g():
    global h
    h = exec
    import socket
    def inner():
        nonlocal socket
        socket.socket()
h('1')
@compile
class A(metaclass=exec):
    def exec(s): exec('1')
[exec for exec in x]; f(exec=1); lambda exec: exec; {k: compile(k) for k in y}
async def i():
    async with a as exec: exec()
    async for compile in b: compile()
    try: pass
    except E as open: open('/b')`,
	} {
		own, toolchain := sdktest.Inspect(t, plugin{}, "python", code), inspectWithToolchain(t, code)
		require.Empty(t, own.GetSyntaxErrors())
		assert.Nil(t, own.GetParser())
		assert.Equal(t, own.GetImports(), toolchain.GetImports())
		assert.ElementsMatch(t, sdktest.FindingsByLine(own), sdktest.FindingsByLine(toolchain))
	}
}

func TestOnlyTheToolchainReadsTheseForms(t *testing.T) {
	for _, code := range []string{"for x in *[1],*[2]: pass", "def f(): return *[1],2", `f"{x:=<10}"`, "x: a[b][c] = 1"} {
		code += "\né = 1; eval(x)"
		assert.NotNil(t, sdktest.Inspect(t, plugin{}, "python", code).GetParser(), code)
		assert.Equal(t, "2:8 eval eval", sdktest.Summary(inspectWithToolchain(t, code)))
	}
}
