package sessions

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// dialect is the same few cells in a language that keeps variables.
type dialect struct {
	name                               string
	cell                               func(string) rig.Request
	define, fail, spin, crash, readAll string
	write, read                        string
}

func dialects() []dialect {
	javascript := dialect{
		"javascript", rig.JavaScript, "let x = 20; const twice = (n) => 2 * n", "null.y", "for (;;);", "process.kill(process.pid, 'SIGKILL')",
		"console.log(require('fs').readFileSync(0, 'utf8'))", "require('fs').writeFileSync('f', 'kept')", "console.log(require('fs').readFileSync('f', 'utf8'))",
	}
	typescript := javascript
	typescript.name, typescript.cell, typescript.define = "typescript", rig.TypeScript, "let x: number = 20; const twice = (n: number): number => 2 * n"
	return []dialect{javascript, typescript, {
		"python", rig.Python, "x = 20\ndef twice(n): return 2 * n", "1 / 0", "while True: pass", "import os; os.kill(os.getpid(), 9)",
		"import sys; print(sys.stdin.read())", "with open('f', 'w') as f: f.write('kept')", "print(open('f').read())",
	}}
}

func (d dialect) keepsVariables(t *testing.T, s *server) {
	t.Helper()
	r := s.ok(t, d.name, d.cell("twice(x) + 2"))
	assert.Equal(t, "42", r.value())
	assert.Contains(t, r.text, "\n42\n")
	assert.False(t, r.VariablesLost)
}

func (d dialect) lifeOfASession(t *testing.T, s *server) {
	assert.Empty(t, s.ok(t, d.name, d.cell(d.define)).Outputs)
	s.ok(t, d.name, d.cell(d.write))
	d.keepsVariables(t, s)

	assert.Equal(t, "error", s.try(t, d.name, d.cell(d.fail)).Status)
	d.keepsVariables(t, s)

	for _, stdin := range []string{"one", "", "two"} {
		assert.Equal(t, stdin+"\n", s.ok(t, d.name, d.cell(d.readAll).Reading(stdin)).Stdout)
	}

	stopped := s.try(t, d.name, d.cell(d.spin).Within(0.5))
	assert.Equal(t, "timeout", stopped.Status)
	assert.False(t, stopped.VariablesLost, stopped.text)
	d.keepsVariables(t, s)

	crashed := s.try(t, d.name, d.cell(d.crash))
	assert.Equal(t, "error", crashed.Status)
	assert.True(t, crashed.VariablesLost)
	assert.Contains(t, crashed.text, "variables are lost, because the interpreter crashed")
	assert.Equal(t, "kept\n", s.ok(t, d.name, d.cell(d.read)).Stdout)
	assert.Equal(t, "error", s.try(t, d.name, d.cell("x")).Status)
}

func TestLifeOfASession(t *testing.T) {
	rig.EachUser(t, func(t *testing.T, a *rig.Account) {
		a.NeedNative(t)
		s := serve(t, a)
		for _, d := range dialects() {
			t.Run(d.name, func(t *testing.T) { d.lifeOfASession(t, s) })
		}
	})
}

func TestMissedInterruptIsRepeated(t *testing.T) {
	t.Parallel()
	a := rig.NewAccount(t, rig.Ordinary())
	a.NeedNative(t)
	s := serve(t, a)
	s.ok(t, "s", rig.Python("import time"))
	stopped := s.try(t, "s", rig.Python("try: time.sleep(60)\nexcept KeyboardInterrupt: time.sleep(60)").Within(0.5))
	assert.Equal(t, "timeout", stopped.Status)
	assert.False(t, stopped.VariablesLost, stopped.text)
}

func TestLifeOfASessionOnDocker(t *testing.T) {
	t.Parallel()
	a := rig.NewAccount(t, rig.Ordinary())
	a.UseDocker(t)
	s := serve(t, a)
	for _, d := range dialects()[1:] {
		t.Run(d.name, func(t *testing.T) { d.lifeOfASession(t, s) })
	}
}

func TestASessionGivesTheLastValue(t *testing.T) {
	s := serve(t, account(t))
	assert.Equal(t, "'text'", s.ok(t, "s", rig.Python("'text'")).value())
	assert.Empty(t, s.ok(t, "s", rig.Python("None")).Outputs)
	assert.Equal(t, "7", s.ok(t, "s", rig.JavaScript("await Promise.resolve(7)")).value())
}

func TestCallsToOneSessionQueue(t *testing.T) {
	s := serve(t, account(t))
	s.ok(t, "s", rig.Python("import time; n = 0"))
	const calls = 6
	errs := make(chan error)
	for i := range calls {
		request := rig.Python("m = n; time.sleep(0.03); n = m + 1")
		if i%2 == 0 {
			request = rig.Bash(`old=$(cat tally); sleep 0.03; echo "x$old" >tally`)
		}
		go func() {
			_, err := s.CallTool(t.Context(), rig.RunCode("s", request))
			errs <- err
		}()
	}
	for range calls {
		require.NoError(t, <-errs)
	}
	assert.Equal(t, "3 xxx\n\n", s.ok(t, "s", rig.Python("print(n, open('tally').read())")).Stdout)
}

func TestSessionsAreSeparate(t *testing.T) {
	a := account(t)
	first, second := serveAs(t, a, "first"), serveAs(t, a, "second")
	first.ok(t, "s", rig.Python("secret = 1; open('f', 'w').close()"))
	look := rig.Python("import os; print('secret' in globals(), os.path.exists('f'))")

	assert.Empty(t, second.sessions(t))
	assert.ErrorContains(t, second.close(t, "s"), "no session")
	assert.Equal(t, "False False\n", second.ok(t, "s", look).Stdout)
	for _, other := range []string{"S", "t", ""} {
		assert.Equal(t, "False False\n", first.ok(t, other, look).Stdout)
	}
	assert.Equal(t, "True True\n", first.ok(t, "s", look).Stdout)

	require.NoError(t, first.close(t, "s"))
	assert.ElementsMatch(t, []string{"S", "t"}, first.sessions(t))
	fresh := first.ok(t, "s", look)
	assert.Equal(t, "False False\n", fresh.Stdout)
	assert.False(t, fresh.VariablesLost)
	assert.Contains(t, first.try(t, "../s", look).text, "can't name a session")
}

func TestSessionsAreCapped(t *testing.T) {
	a := account(t)
	a.Configure(t, "[sessions]\nmax = 2\nmax_live = 1")
	s := serve(t, a)
	for _, name := range []string{"a", "b"} {
		s.ok(t, name, rig.Python(fmt.Sprintf("x = 1; print(%q, file=open('f', 'w'), flush=True)", name)))
	}
	assert.Contains(t, s.try(t, "c", rig.Python("1")).text, "the most sessions allowed (2)")
	assert.Equal(t, "1", s.ok(t, "b", rig.Python("x")).value())

	evicted := s.ok(t, "a", rig.Python("print(open('f').read(), 'x' in globals())"))
	assert.Equal(t, "a\n False\n", evicted.Stdout)
	assert.True(t, evicted.VariablesLost)
	assert.Contains(t, evicted.Message, "evicted")

	require.NoError(t, s.close(t, "b"))
	s.ok(t, "c", rig.Python("1"))
}

func TestAnIdleSessionLosesOnlyItsVariables(t *testing.T) {
	a := account(t)
	a.Configure(t, "[sessions]\nidle = '300ms'\n[pool]\nmemory = 0")
	s := serve(t, a)
	s.ok(t, "s", rig.Python("x = 1; open('f', 'w').close()"))
	rig.Vanishes(t, "boxes", func() []rig.Process { return boxes(a) })
	r := s.ok(t, "s", rig.Python("import os; print('x' in globals(), os.path.exists('f'))"))
	assert.Equal(t, "False True\n", r.Stdout)
	assert.True(t, r.VariablesLost)
	assert.Contains(t, r.Message, "idle for more than 300ms")
}

func TestAnExpiredSessionIsGone(t *testing.T) {
	a := account(t)
	a.Configure(t, "[sessions]\nmax = 1\nexpiry = '1s'")
	s := serve(t, a)
	s.ok(t, "s", rig.Python("x = 1; open('f', 'w').close()"))
	rig.Vanishes(t, "sessions", func() []string { return s.sessions(t) })
	assert.Equal(t, "False False\n", s.ok(t, "s", rig.Python("import os; print('x' in globals(), os.path.exists('f'))")).Stdout)
	rig.Vanishes(t, "sessions", func() []string { return s.sessions(t) })
	s.ok(t, "another", rig.Bash("true"))
}
