package projects

import (
	"bufio"
	"io"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestArgumentsStreamsAndVariables(t *testing.T) {
	p := asUser(t)
	words := []string{"", "a b", "it's", "$(id)", "*", "~", "{a,b}", "a=b", "-n", "\\", "one\r\ntwo\r", "\xff\x1b", "é", "\ufeff", "```", "--apply"}
	assert.Equal(t, strings.Join(words, "|")+"|", p.run(t, append([]string{"--", "printf", "%s|"}, words...)...).Stdout)
	assert.Equal(t, rig.Output{Stdout: "in\x00put", Stderr: "err\n", ExitCode: 7},
		p.Exec(t, "in\x00put", p.Bin+"/sandbox", "exec", "--", "sh", "-c", "cat; echo err >&2; exit 7"))

	p.Env = append(p.Env, "SECRET="+canary, "WANTED=yes", "TERM=vt100")
	variables := p.run(t, "--env", "WANTED", "--", "env").Stdout
	assert.Contains(t, variables, "WANTED=yes\n")
	assert.Contains(t, variables, "TERM=vt100\n")
}

func TestWhichFolderIsTheProject(t *testing.T) {
	p := asUser(t)
	p.host(t, "mkdir -p sub/deep; git init -q ~; echo "+canary+" >~/secret")
	p.Work = p.root + "/sub"
	assert.Equal(t, p.Work+"\n", p.shell(t, "pwd; test ! -e ../README; ! cat ../../secret"), "a repository of dotfiles is not the project")
	p.host(t, "git init -q ..")
	assert.Equal(t, "hello\n", p.shell(t, "cat ../README"))
	assert.Equal(t, p.Work+"/deep\n", p.run(t, "--workdir", "deep", "--", "pwd").Stdout)

	for _, p.Work = range []string{p.Home, p.Dir, "/"} {
		out := p.try(t, "--", "true")
		assert.Equal(t, 125, out.ExitCode)
		assert.Contains(t, out.Stderr, "change to the project's own folder")
	}
}

func TestAMissingCommandSaysHowToGetIt(t *testing.T) {
	p := asUser(t)
	p.Write(t, p.Home+"/bin/tool", "#!/bin/sh\necho found\n")
	p.Setenv("PATH", p.Home+"/bin:/usr/bin:/bin")
	for command, want := range map[string]string{"tool": `--mount "` + p.Home + `/bin"`, "absent": "install it first", "ls && pwd": "bash -c"} {
		out := p.try(t, "--", command)
		assert.Equal(t, 127, out.ExitCode)
		assert.Contains(t, out.Stderr, want)
	}
	assert.Equal(t, "found\n", p.run(t, "--mount", p.Home+"/bin", "--", "tool").Stdout)
}

func TestLimitsSuitABuildUnlessTheUserWroteThem(t *testing.T) {
	p := asUser(t)
	assert.Equal(t, strconv.Itoa(runtime.NumCPU())+"\n",
		p.shell(t, `head -c 600M /dev/zero >/tmp/large; for _ in {1..300}; do sleep 60 & done; nproc`))
	assert.Contains(t, p.host(t, "cat "+p.State+"/audit.jsonl"), `"timeout_seconds":86400`)

	p.Configure(t, "[limits]\nmax_timeout = '1m'\ndisk = '8MiB'\ncpus = 1")
	out := p.try(t, "--", "sh", "-c", "nproc; head -c 16M /dev/zero >/tmp/large")
	assert.Equal(t, "1\n", out.Stdout)
	assert.Contains(t, out.Stderr, "8 MiB of disk")
	assert.Contains(t, p.try(t, "--timeout", "2m", "--", "true").Stderr, "over the maximum of 60")
	p.Configure(t, "[limits]\ntimeout = '1s'")
	assert.Equal(t, 124, p.try(t, "--", "sleep", "30").ExitCode)
}

// started is a sandbox exec whose command has printed its first line.
type started struct {
	signal func(syscall.Signal)
	stdin  io.WriteCloser
	stdout *bufio.Reader
	wait   func() rig.Output
}

func (p *project) start(t *testing.T, args ...string) started {
	cmd := p.Command(t.Context(), append([]string{"exec"}, args...)...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	pipe, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	s := started{stdin: stdin, stdout: bufio.NewReader(pipe), signal: func(signal syscall.Signal) { require.NoError(t, cmd.Process.Signal(signal)) }}
	s.wait = func() rig.Output {
		rest, _ := io.ReadAll(s.stdout)
		_ = cmd.Wait() // the exit code is returned
		return rig.Output{Stdout: string(rest), Stderr: stderr.String(), ExitCode: cmd.ProcessState.ExitCode()}
	}
	if _, err = s.stdout.ReadString('\n'); err != nil {
		t.Fatal(s.wait())
	}
	return s
}

func TestSignalsReachTheCommand(t *testing.T) {
	p := asUser(t)
	const wait = "; echo ready; for _ in {1..300}; do sleep 0.1; done"
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1} {
		s := p.start(t, "--", "bash", "-c", "trap 'echo cleaned; exit 9' "+strconv.Itoa(int(signal))+wait)
		s.signal(signal)
		out := s.wait()
		assert.Equal(t, []any{"cleaned\n", 9}, []any{out.Stdout, out.ExitCode}, signal)
	}

	s := p.start(t, "--apply", "--", "bash", "-c", "touch half-done; trap 'exit 0' TERM"+wait)
	s.signal(syscall.SIGTERM)
	assert.Equal(t, 130, s.wait().ExitCode)
	assert.NoFileExists(t, p.root+"/half-done")

	s = p.start(t, "--", "bash", "-c", "trap 'echo no' INT"+wait)
	for range 2 {
		s.signal(syscall.SIGINT)
		line, _ := s.stdout.ReadString('\n')
		assert.Equal(t, "no\n", line)
	}
	s.signal(syscall.SIGINT)
	assert.Equal(t, 130, s.wait().ExitCode)
}

func TestThePolicySeesTheCommand(t *testing.T) {
	p := asUser(t)
	out := p.try(t, "--mode", "code_only", "--", "curl", "--version")
	assert.Equal(t, 126, out.ExitCode)
	assert.Contains(t, out.Stderr, `"curl"`)
	assert.Equal(t, "hello\n", p.run(t, "--mode", "code_only", "--", "cat", "README").Stdout)
	p.Write(t, p.root+"/node_modules/.bin/cat", "#!/bin/sh\necho uninspected\n")
	for _, mode := range []string{"restrictive", "code_only"} {
		assert.Equal(t, 126, p.try(t, "--mode", mode, "--", "cat", "README").ExitCode, mode)
	}
}
