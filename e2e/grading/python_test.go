package grading

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/e2e/rig"
)

func TestGradedPythonIsPlainPython(t *testing.T) {
	graded := func(code string) rig.Request { return withCPU(10, rig.Python(code)) }
	const (
		order = "import os\nprint('print')\nos.write(1, b'write\\n')"
		late  = "class Late:\n    def __del__(self): print('late')\nkept = Late()\nprint('early')\n"
	)
	rig.RunCasesOn(t, targets(), "", []rig.Case{
		{Name: "buffered", Request: graded(order), Stdout: "write\nprint\n"},
		{Name: "other runs are not", Request: rig.Python(order), Stdout: "print\nwrite\n"},
		{
			Name:    "the streams",
			Request: graded("import os, sys\nfor s in sys.stdout, sys.stderr: print(s.name, s.mode, s.line_buffering, type(s.buffer).__name__)\nprint(os.getenv('PYTHONUNBUFFERED'))"),
			Stdout:  "<stdout> w False BufferedWriter\n<stderr> w True BufferedWriter\nNone\n",
		},
		{Name: "a finaliser prints", Request: graded(late), Stdout: "early\nlate\n"},
		{Name: "a finaliser that a cache keeps", Request: graded(late + "import typing\ntyping.List[Late]\nraise SystemExit"), Stdout: "early\nlate\n"},
		{Name: "an error", Request: graded("print(1)\n1 / 0"), Status: "error", Stdout: "1\n"},
		{Name: "wrapped", Request: graded("import io, sys\nsys.stdout = io.TextIOWrapper(sys.stdout.buffer)\nprint(1)"), Stdout: "1\n"},
		{Name: "detached", Request: graded("import io, sys\nsys.stdout = io.TextIOWrapper(sys.stdout.detach())\nprint(1)"), Stdout: "1\n"},
		{Name: "output that can't be written", Request: graded("import os\nprint(1)\nos.close(1)"), Status: "error", Message: "code 120"},
		{Name: "a shell escape", Request: graded("print(1)\n!echo 3"), Status: "compile_error", Check: func(t *testing.T, r rig.Result) {
			assert.Empty(t, r.Stdout)
			assert.Contains(t, r.Stderr, "line 2, column 1: invalid syntax")
		}},
	})
}
