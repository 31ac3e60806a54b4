package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/core/sdk/sdktest"
)

func TestOnlyAProgramThatMayHaveAValueIsAskedForIt(t *testing.T) {
	for source, want := range map[string]string{
		"print(1)":                     "display",
		"f()\nprint(\n  x\n)\n# end\n": "display",
		"for x in y:\n    x\n":         "display",
		"x = 1\r\n":                    "display",
		"":                             "value",
		"print(1)\ndf.head(\n  3\n)":   "value",
		"print(1); x":                  "value",
		"print(1), f(2)":               "value",
		"print(1) or 2":                "value",
		"def main():\n    x = 1\n    return\nmain()":      "display",
		"def main():\n    return 1\nmain()":               "value",
		"def main():\n    yield\nmain()":                  "value",
		"@timed\ndef main(): pass\nmain()":                "value",
		"def main(): pass\nmain = int\nmain()":            "value",
		"async def main(): pass\nmain()":                  "value",
		"iffy":                                            "value",
		"x == 1":                                          "value",
		"sql('''\nwith a as (b)\n  ''')":                  "value",
		"f(\nprint(1)\n)":                                 "value",
		"f(\nx = 1\n)":                                    "value",
		"[x\nfor x in y]":                                 "value",
		"a \\\nif b else c":                               "value",
		"[" + strings.Repeat(" ", 5000) + "x for x in y]": "value",
	} {
		assert.Equal(t, want, lastValueMode(true, []byte(source)), source)
		assert.Empty(t, lastValueMode(false, []byte(source)))
	}
}

func TestLastValueOfAProgram(t *testing.T) {
	python := sdktest.Locate(t, plugin{}, "python")
	for code, want := range map[string]string{
		"x = 20\nx + 1  # ;": "21",
		"'é';":               "",
		"None":               "",
		"'text'":             "'text'",
		"import os\nos.fork() and os.wait()[1] + 7": "7",
		"# coding: latin-1\n'\xe9'":                 "'é'",
	} {
		got := python.Run(t, sdktest.Program{Code: code, LastValue: true})
		assert.Equal(t, want, got.Result(), code)
		assert.LessOrEqual(t, len(got.Outputs), 1, code)
		assert.Empty(t, got.Stdout+got.Stderr, code)
		assert.Empty(t, got.Made, code)
	}
	got := python.Run(t, sdktest.Program{Code: "class Bad:\n    def __repr__(self): 1/0\nBad()", LastValue: true})
	assert.Zero(t, got.ExitCode)
	assert.Contains(t, got.Stderr, "could not be shown: ZeroDivisionError")
	assert.Empty(t, python.Run(t, sdktest.Program{Code: "1"}).Outputs, "nobody asked")
}
