package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/core"
)

func TestTheTableShowsTheErrorAndNotItsStack(t *testing.T) {
	const java = "Exception in thread \"main\" java.lang.OutOfMemoryError: Java heap space\n\tat Mem.main(Mem.java:3)\n"
	for stderr, want := range map[string]string{
		"debug\n" + java: "java.lang.OutOfMemoryError: Java heap space",
		"Traceback (most recent call last):\n  File \"main.py\", line 1\nKeyError: 1\n":                           "KeyError: 1",
		"panic: x\n\ngoroutine 1 [running]:\nmain.main()\n\tmain.go:2 +0x1\n":                                     "panic: x",
		"throw e\n^\n\nError: x\n    at f (main.js:1:1)\n    at main.js:2:1 {\n  code: 1\n}\n\nNode.js v22.0.0\n": "Error: x",
		"thread 'main' panicked at main.rs:1:1:\nx\nnote: run with `RUST_BACKTRACE=1`\n":                          "x",
		"a\n\tb\tc\n": "b c",
	} {
		assert.Equal(t, want, errorLine(stderr))
	}
	_, detail := describeCase(core.CaseResult{
		Status: core.StatusError, Stderr: java, Message: "The program exited with code 1. It asked for more memory than its limit of 1.5 GiB. Use less.",
	})
	assert.Equal(t, "It asked for more memory than its limit of 1.5 GiB. java.lang.OutOfMemoryError: Java heap space", detail)
}
