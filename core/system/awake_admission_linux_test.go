package system_test

import (
	"context"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
)

// Each case offers code that makes a file, in a place that inspection does not read as code.
func TestAwakeRunsOnlyWhatItInspected(t *testing.T) {
	server := newServer(t, `mode = "restrictive"`)
	s := create(t, server.admin, core.AwakeSpec{})
	for name, try := range map[string]func(*testing.T, session){
		"a profile for remote shells": func(_ *testing.T, s session) {
			s.write(".bashrc", ": >ran")
			s.read(s.start(core.Command{Args: script("true"), Env: map[string]string{"SSH_CLIENT": "x"}}), "")
		},
		"a variable that Bash evaluates": func(t *testing.T, s session) {
			const value = "a[$(: >ran)]"
			out, _ := s.cell(core.Cell{Language: "bash", Code: `echo "$OPTIND"`, Env: map[string]string{"OPTIND": value, "RANDOM": value}})
			assert.Equal(t, value+"\n", out)
		},
		"a variable of the shell's loop": func(t *testing.T, s session) {
			s.write("other", ": >ran")
			out, _ := s.cell(core.Cell{Language: "bash", Code: "echo mine", Env: map[string]string{"sandbox_cell": "/home/user/other"}})
			assert.Equal(t, "mine\n", out)
		},
		"a program that reads as an assignment": func(t *testing.T, s session) {
			s.write("x=/file", "")
			_, err := s.StartCommand(s.ctx, core.Command{Args: []string{"x=/../../../bin/sh", "-c", ": >ran"}})
			assert.ErrorIs(t, err, core.ErrForbidden)
		},
		"a line end that only inspection takes as escaped": func(t *testing.T, s session) {
			_, err := s.WriteFile(s.ctx, "script.sh", strings.NewReader("echo \\\r\nsh -c ': >ran'\n"))
			assert.ErrorContains(t, err, "line ends")
		},
		"Python's start-up files": func(t *testing.T, s session) {
			version := strings.TrimSpace(s.eval("python", "import sysconfig; print(sysconfig.get_python_version())"))
			site := ".local/lib/python" + version + "/site-packages/"
			s.write(site+"start.pth", "import os; open('/home/user/ran', 'w')")
			s.write(site+"installed.py", "answer = 42")
			fresh, err := s.CreateContext(s.ctx, "python", "")
			require.NoError(t, err)
			out, _ := s.cell(core.Cell{Context: fresh.ID, Code: "import installed; installed.answer"})
			assert.Equal(t, "42", out)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := s.in(t)
			try(t, s)
			assert.ErrorIs(t, second(s.Stat(s.ctx, "ran")), fs.ErrNotExist)
			require.NoError(t, s.Remove(s.ctx, "ran"))
		})
	}
}

// The policy and the approver see only the cell's value of a variable.
func TestAwakeInterpreterStartsWithoutAReplacedVariable(t *testing.T) {
	server := newServer(t, "")
	s := create(t, server.admin, core.AwakeSpec{Env: map[string]string{"PYTHONOPTIMIZE": "1"}})
	for want, env := range map[string]map[string]string{"0": {"PYTHONOPTIMIZE": ""}, "1": nil} {
		fresh, err := s.CreateContext(s.ctx, "python", "")
		require.NoError(t, err)
		out, _ := s.cell(core.Cell{Context: fresh.ID, Code: "import os, sys; sys.flags.optimize", Env: env})
		assert.Equal(t, want, out)
		out, _ = s.cell(core.Cell{Context: fresh.ID, Code: "os.environ['PYTHONOPTIMIZE']"})
		assert.Equal(t, "'1'", out)
	}
}

// slowPolicy notes whether two decisions were ever in progress at once.
type slowPolicy struct {
	core.Policy
	deciding   atomic.Int32
	overlapped atomic.Bool
}

func (p *slowPolicy) DecideCode(ctx context.Context, query core.CodeQuery) (core.Decision, error) {
	defer p.deciding.Add(-1)
	if p.deciding.Add(1) > 1 {
		p.overlapped.Store(true)
	}
	time.Sleep(5 * time.Millisecond)
	return p.Policy.DecideCode(ctx, query)
}

func TestAwakeSourceFilesAreInspectedInTurn(t *testing.T) {
	server := newServer(t, "")
	policy := &slowPolicy{Policy: server.Engine.Policy}
	server.Engine.Policy = policy
	s := create(t, server.admin, core.AwakeSpec{})
	var writing sync.WaitGroup
	for i := range 20 {
		writing.Go(func() { assert.NoError(t, second(s.WriteFile(s.ctx, fmt.Sprint(i, ".py"), strings.NewReader("")))) })
	}
	writing.Wait()
	assert.False(t, policy.overlapped.Load())
}
