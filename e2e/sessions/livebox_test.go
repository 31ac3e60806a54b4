package sessions

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// onEachBackend runs a test against a server with the config, for each backend and on native for each user.
func onEachBackend(t *testing.T, config string, test func(t *testing.T, s *server, backend string)) {
	targets := []rig.Target{
		{Backend: "native", User: rig.Root, Frontend: rig.OverMCP}, {Backend: "native", User: rig.Ordinary(), Frontend: rig.OverMCP},
		{Backend: "landlock", User: rig.Ordinary(), Frontend: rig.OverMCP}, {Backend: "docker", User: rig.Ordinary(), Frontend: rig.OverMCP},
	}
	rig.Each(t, targets, func(t *testing.T, box *rig.Sandbox) {
		box.Configure(t, config)
		test(t, serve(t, box.Account), box.Target.Backend)
	})
}

// hasVariable checks that x is still 42 in the language.
func (s *server) hasVariable(t *testing.T, cell func(string) rig.Request) {
	t.Helper()
	r := s.ok(t, "s", cell("x"))
	assert.Equal(t, "42", r.value()+strings.TrimSpace(r.Stdout))
	assert.False(t, r.VariablesLost, r.text)
}

func TestLanguagesShareOneLiveBox(t *testing.T) {
	onEachBackend(t, "", func(t *testing.T, s *server, backend string) {
		s.ok(t, "s", rig.Python("import sqlite3\nx = 42\ndb = sqlite3.connect('a.db', isolation_level=None)\ndb.execute('create table t (n)');"))
		s.ok(t, "s", rig.JavaScript("let x = 42"))
		s.ok(t, "s", rig.Bash(`python3 -c "import sqlite3; sqlite3.connect('a.db', isolation_level=None).execute('insert into t values (1)')"`))
		assert.Equal(t, "(2,)", s.ok(t, "s", rig.Python("db.execute('insert into t values (2)')\ndb.execute('select count(*) from t').fetchone()")).value())
		assert.Equal(t, "['a.db']", s.ok(t, "s", rig.Python("import os; os.listdir()")).value(), "no source is left behind")

		// A child of Python's rests with it, and those of Bash end with its call.
		s.ok(t, "s", rig.Python("import subprocess\ncat = subprocess.Popen(['cat'], stdin=-1, stdout=-1, bufsize=0)"))
		detach := "setsid"
		if backend == "landlock" {
			detach = "" // which is denied there
		}
		s.ok(t, "s", rig.Bash("sleep 600 & echo $! >pids; ("+detach+" sleep 600 & echo $! >>pids); sleep 0.1").Reading(strings.Repeat("unread", 50_000)))
		assert.Empty(t, s.ok(t, "s", rig.Bash(`for pid in $(<pids); do if kill -0 "$pid"; then echo "$pid"; fi; done`)).Stdout)
		assert.Equal(t, "b'!'", s.ok(t, "s", rig.Python("cat.stdin.write(b'!'); cat.stdout.read(1)")).value())

		assert.Equal(t, "timeout", s.try(t, "s", rig.Bash("sleep 600").Within(0.3)).Status)
		s.hasVariable(t, rig.Python)
		s.hasVariable(t, rig.JavaScript)
		assert.True(t, s.try(t, "s", rig.JavaScript("process.kill(process.pid, 'SIGKILL')")).VariablesLost)
		s.hasVariable(t, rig.Python)
		if backend == "landlock" {
			return // where one call can't signal the processes of another
		}

		s.ok(t, "s", rig.JavaScript("let x = 42"))
		pid := s.ok(t, "s", rig.Python("os.getpid()")).value()
		s.ok(t, "s", rig.Bash("kill -9 "+pid+"; while kill -0 "+pid+"; do sleep 0.01; done"))
		s.hasVariable(t, rig.JavaScript)
		r := s.ok(t, "s", rig.Python("1"))
		assert.True(t, r.VariablesLost)
		assert.Contains(t, r.text, "killed during a call in another language")
	})
}

func TestAnInterpreterRestsDuringOtherCalls(t *testing.T) {
	onEachBackend(t, "", func(t *testing.T, s *server, _ string) {
		s.ok(t, "s", rig.Python("import threading, time\nlog = open('log', 'wb', 0)\ndef tick():\n  while True: log.write(b'.'); print('tick'); time.sleep(0.005)\nthreading.Thread(target=tick).start()"))
		s.ok(t, "s", rig.JavaScript("1"))
		assert.Equal(t, "same\n", s.ok(t, "s", rig.Bash(`before=$(<log); sleep 0.2; [[ $before == "$(<log)" ]] && echo same`)).Stdout)
		s.ok(t, "s", rig.Python("size = log.tell()\nwhile log.tell() == size: time.sleep(0.01)"))
	})
}

func TestPythonCanFreeTheDiskThatBashFilled(t *testing.T) {
	onEachBackend(t, "[limits]\ndisk = '8MiB'", func(t *testing.T, s *server, backend string) {
		assert.Equal(t, "error", s.try(t, "s", rig.Bash("head -c 32M /dev/zero >big")).Status)
		if backend != "landlock" { // where a file over the limit is not kept
			assert.Contains(t, s.ok(t, "s", rig.JavaScript("require('fs').readdirSync('.')")).text, "'big'")
			assert.Contains(t, s.ok(t, "s", rig.Python("import os; os.listdir()")).text, "'big'")
			s.ok(t, "s", rig.Python("os.remove('big')"))
		}
		s.ok(t, "s", rig.Python("open('small', 'wb').write(bytes(4 << 20))"))
	})
}

func TestEnvAndWorkdirLastForOneCall(t *testing.T) {
	onEachBackend(t, "", func(t *testing.T, s *server, _ string) {
		work := strings.TrimSpace(s.ok(t, "s", rig.Bash("mkdir sub; echo 'y = 7' >sub/helper.py; pwd")).Stdout)
		for _, language := range []struct {
			cell func(string) rig.Request
			show string
		}{
			{rig.Python, "import os; print(os.environ.get('A', 'unset'), os.getcwd())"},
			{rig.JavaScript, "console.log(process.env.A ?? 'unset', process.cwd())"},
			{rig.Bash, `echo "${A-unset} $PWD"`},
		} {
			in := func(value, workdir string) rig.Request {
				request := language.cell(language.show)
				request.Env, request.Workdir = map[string]string{"A": value}, workdir
				return request
			}
			assert.Equal(t, "a=1 "+work+"/sub\n", s.ok(t, "s", in("a=1", "sub")).Stdout)
			if request := language.cell("x = 42"); request.Language != "bash" {
				s.ok(t, "s", request)
			}
			assert.Equal(t, "unset "+work+"\n", s.ok(t, "s", language.cell(language.show)).Stdout)
			assert.Equal(t, "2 "+work+"/sub\n", s.ok(t, "s", in("2", "sub")).Stdout)
			assert.Regexp(t, "^3 .*/tmp\n$", s.ok(t, "", in("3", "/tmp")).Stdout)
			for _, session := range []string{"s", ""} {
				assert.Contains(t, s.try(t, session, in("4", "missing")).text, "is not a folder in the box")
			}
		}
		importing := rig.Python("import helper; print(helper.y)")
		importing.Env = map[string]string{"PYTHONPATH": "sub"}
		assert.Equal(t, "7\n", s.ok(t, "s", importing).Stdout)
		assert.Equal(t, "7\n", s.ok(t, "", importing.With(rig.File{Path: "sub/helper.py", Content: "y = 7"})).Stdout)
		s.hasVariable(t, rig.Python)
		s.hasVariable(t, rig.JavaScript)
	})
}

func TestBashThatWritesMainShRunsToItsEnd(t *testing.T) {
	onEachBackend(t, "", func(t *testing.T, s *server, _ string) {
		const script = "cat >main.sh <<E\necho mine\nE\nbash main.sh\necho end \"$@\""
		for _, session := range []string{"", "s"} {
			assert.Equal(t, "mine\nend\n", s.ok(t, session, rig.Bash(script)).Stdout)
		}
		assert.Equal(t, "mine\n", s.ok(t, "s", rig.Bash("bash main.sh")).Stdout, "the next call's source does not replace it")

		elsewhere := rig.Bash("cd \"$HOME/../work\"\n" + script)
		elsewhere.Workdir, elsewhere.Args = "/tmp", []string{"a"}
		assert.Equal(t, "mine\nend a\n", s.ok(t, "", elsewhere).Stdout)
		assert.Equal(t, "main.sh main.sh 1\n", s.ok(t, "", rig.Bash(`echo "$0 $BASH_SOURCE $LINENO$BASH_ENV$OLDPWD$(declare -F)"`)).Stdout)
		assert.NotContains(t, s.try(t, "", rig.Bash("if then")).text, "sandbox_start")
	})
}

func TestBashHasTheOtherToolchains(t *testing.T) {
	a := account(t)
	venv := filepath.Join(a.Home, "venv")
	python, err := exec.LookPath("/usr/bin/python3")
	rig.Need(t, err == nil, "Debian's Python")
	require.Zero(t, a.Exec(t, "", python, "-m", "venv", "--without-pip", venv).ExitCode)
	a.Setenv("SANDBOX_PYTHON", venv+"/bin/python3")
	a.Setenv("SANDBOX_RUST", "/missing/rustc")
	s := serve(t, a)
	for _, session := range []string{"", "s"} {
		assert.Equal(t, venv+"\n42\n", s.ok(t, session, rig.Bash("python3 -c 'import sys; print(sys.prefix)'; node -p '6 * 7'")).Stdout)
	}
}

func TestBashHasPythonUnderBothNames(t *testing.T) {
	onEachBackend(t, "", func(t *testing.T, s *server, _ string) {
		assert.Equal(t, "1\n2\n", s.ok(t, "", rig.Bash(`python -c 'print(1)'; env python -c 'print(2)'`)).Stdout)
	})
}

func TestARepositoryGetsNoneOfSandboxsFiles(t *testing.T) {
	_, err := exec.LookPath("git")
	rig.Need(t, err == nil, "git")
	a := account(t)
	a.Write(t, a.State+"/helper[1].py", "")
	a.Configure(t, "default_environment = 'e'\n[environments.e]\nmodules = ['helper[1].py']")
	s := serve(t, a)
	const commit = "git add -A; git -c user.name=a -c user.email=a@example.com commit -qm a --allow-empty; git ls-files; git status -s"
	assert.Equal(t, "main.sh\n", s.ok(t, "s", rig.Bash("echo >main.sh; git init -q; "+commit)).Stdout)
	named := rig.Bash(commit)
	named.Filename = "my job.sh"
	for _, request := range []rig.Request{
		rig.Bash(commit), named, rig.Python("import os; os.system('" + commit + "');"),
		rig.JavaScript("process.stdout.write(require('child_process').execSync('" + commit + "')); undefined"),
	} {
		assert.Equal(t, "main.sh\n", s.ok(t, "s", request).Stdout, request.Language)
	}
}
