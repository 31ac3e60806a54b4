package system_test

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
)

func TestAwakeSession(t *testing.T) {
	server := newServer(t, "[limits]\ndisk = \"16MiB\"")
	s := create(t, server.admin, core.AwakeSpec{Env: map[string]string{"WHO": "session"}})
	for name, test := range map[string]func(*testing.T, session){
		"cells": testCells, "errors": testErrors, "contexts": testContexts, "interrupts": testInterrupts,
		"commands": testCommands, "terminal": testTerminal, "files": testFiles, "file rights": testFileRights,
		"full disk": testFullDisk, "watch": testWatch,
	} {
		t.Run(name, func(t *testing.T) { test(t, s.in(t)) })
	}
	t.Run("records", func(t *testing.T) {
		for _, tool := range []string{"run_code", "run_command", "send_input", "read_file", "write_file", "stat_file", "list_file", "make_file", "move_file", "remove_file", "watch_file"} {
			if records := server.records(t, tool); assert.NotEmpty(t, records, tool) {
				assert.Equal(t, s.Info().ID, records[0].Session)
			}
		}
	})
}

func testCells(t *testing.T, s session) {
	for language, code := range map[string][2]string{
		"python": {"kept = 41", "import os, getpass; print(kept + 1, os.getcwd(), getpass.getuser(), os.environ['WHO'], os.getenv('ONCE', '-'))"},
		"js":     {"let kept = 41", "console.log(`${kept + 1}`, process.cwd(), require('os').userInfo().username, process.env.WHO, process.env.ONCE ?? '-')"},
		"ts":     {"let kept: number = 41", "console.log(`${kept + 1}`, process.cwd(), process.env.USER, process.env.WHO, process.env.ONCE ?? '-')"},
		"bash":   {"declare kept=41", `echo $((kept + 1)) "$PWD" "$(whoami)" "$WHO" "${ONCE:--}"`},
	} {
		_, first := s.cell(core.Cell{Language: language, Code: code[0]})
		out, second := s.cell(core.Cell{Language: language, Code: code[1], Env: map[string]string{"WHO": "it's\nme", "ONCE": "1"}})
		assert.Equal(t, "42 /home/user user it's\nme 1\n", out, language)
		assert.Equal(t, first.Count+1, second.Count, language)
		assert.Equal(t, "42 /home/user user session -\n", s.eval(language, code[1]), language)
	}
	assert.Empty(t, s.eval("python", ""))
	s.write("helper.py", "answer = 7")
	s.write("helper.js", "exports.answer = 8")
	assert.Equal(t, "(7, '/home/user/helper.py')", s.eval("python", "import helper; helper.answer, helper.__file__"))
	assert.Equal(t, "8", s.eval("js", "require('./helper.js').answer"))

	// A stand-in has the parts of pandas that a table needs, so that the test does not depend on the library.
	_, result := s.cell(core.Cell{Code: `
import sys, types
class Column:
    def to_json(self, **options): return "[1,null]"
class DataFrame:
    size = 2
    def items(self): return [(3, Column())]
    def _repr_html_(self): return "<table>"
    def __repr__(self): return "table"
sys.modules["pandas"] = types.SimpleNamespace(DataFrame=DataFrame)
display("first")
DataFrame()`})
	assert.Equal(t, []core.Output{
		{MIMEType: "text/plain", Data: "'first'", Bundle: "0001"},
		{MIMEType: "text/html", Data: "<table>", Bundle: "0002-result", IsResult: true},
		{MIMEType: core.MIMETable, Data: `{"3":[1,null]}`, Bundle: "0002-result", IsResult: true},
		{MIMEType: "text/plain", Data: "table", Bundle: "0002-result", IsResult: true},
	}, result.Outputs)
	assert.Equal(t, "2", s.eval("python", "del sys.modules['pandas']; 1 + 1"))
}

func testErrors(t *testing.T, s session) {
	for _, c := range []struct{ language, code, name, value string }{
		{"python", "1 / 0", "ZeroDivisionError", "division by zero"},
		{"python", "def", "SyntaxError", "invalid syntax"},
		{"python", "raise SystemExit(3)", "SystemExit", "3"},
		{"js", "throw new RangeError('far')", "RangeError", "far"},
		{"ts", "let = : 1", "SyntaxError", "line 1"},
		{"bash", "(exit 3)", "ExitCode", "3"},
	} {
		out, result := s.cell(core.Cell{Language: c.language, Code: c.code})
		require.NotNil(t, result.Error, c.code)
		assert.Equal(t, c.name, result.Error.Name, c.code)
		assert.Contains(t, result.Error.Value, c.value, c.code)
		assert.NotEmpty(t, result.Error.Traceback, c.code)
		assert.Empty(t, out, c.code)
	}
	_, result := s.cell(core.Cell{Code: "import os; os._exit(7)"})
	assert.Contains(t, result.Error.Value, "exit code 7, so its variables are lost")
	assert.Equal(t, "2", s.eval("python", "1 + 1"))
}

func testContexts(t *testing.T, s session) {
	other, err := s.CreateContext(s.ctx, "", "made/here")
	require.NoError(t, err)
	s.eval("python", "mine = 1")
	out, _ := s.cell(core.Cell{Context: other.ID, Code: "import os; theirs = 2; os.getcwd(), 'mine' in dir()"})
	assert.Equal(t, "('/home/user/made/here', False)", out)

	// Each of these cells ends only once the other has run, although the queue has one slot.
	waited := make(chan error)
	go func() {
		_, err := s.RunCell(s.ctx, core.Cell{Context: other.ID, Code: "os.mkdir('a')\nwhile not os.path.exists('b'): os.sched_yield()"})
		waited <- err
	}()
	s.eval("bash", "until [ -e made/here/a ]; do sleep 0.01; done; touch made/here/b")
	require.NoError(t, <-waited)

	require.NoError(t, s.RestartContext(s.ctx, other.ID))
	out, result := s.cell(core.Cell{Context: other.ID, Code: "'theirs' in dir()"})
	assert.Equal(t, "False", out)
	assert.Equal(t, 1, result.Count)
	require.NoError(t, s.RemoveContext(s.ctx, other.ID))
	_, err = s.RunCell(s.ctx, core.Cell{Context: other.ID, Code: "1"})
	require.ErrorIs(t, err, core.ErrNotFound)
	assert.Equal(t, "1", s.eval("python", "mine"))
}

type onWrite func()

func (f onWrite) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}

func testInterrupts(t *testing.T, s session) {
	for language, code := range map[string][2]string{
		"python": {"n = 5; print('go')\nwhile True: pass", "print(n)"},
		"js":     {"var n = 5; console.log('go'); while (true) {}", "console.log(`${n}`)"},
		"bash":   {"n=5; echo go; while true; do sleep 100; done", "echo $n"},
	} {
		ctx, cancel := context.WithCancel(s.ctx)
		_, err := s.RunCell(ctx, core.Cell{Language: language, Code: code[0], Stdout: onWrite(cancel)})
		require.ErrorIs(t, err, context.Canceled, language)
		assert.Equal(t, "5\n", s.eval(language, code[1]), language)
	}
}

func testCommands(t *testing.T, s session) {
	out, exit := s.read(s.start(core.Command{Args: script("cat; echo $WHO $X $PWD ~ >&2; exit 3"), Dir: "/tmp", Env: map[string]string{"X": "x"}}), "")
	assert.Regexp(t, `^session x (/sandbox)?/tmp /home/user\n$`, out)
	assert.Equal(t, 3, exit.Code)
	out, _ = s.read(s.start(core.Command{Args: []string{"printf", "%s|", "a b", "$HOME'"}}), "")
	assert.Equal(t, "a b|$HOME'|", out)
	_, err := s.StartCommand(s.ctx, core.Command{Args: script("true"), Dir: "absent"})
	require.ErrorIs(t, err, core.ErrBadRequest)

	// The server outlives its command, and goes on writing to that command's output.
	s.sh(`python -uc "
import socket
server = socket.create_server(('127.0.0.1', 8000))
open('listening', 'w')
while True: connection = server.accept()[0]; print('asked'); connection.send(b'served'); connection.close()" &
until [ -e listening ]; do sleep 0.01; done`)
	assert.Equal(t, "servedserved", s.sh("cat </dev/tcp/127.0.0.1/8000; cat </dev/tcp/127.0.0.1/8000"))

	s.eval("js", "require('net').createServer((connection) => connection.end('from a cell')).listen(8001, '127.0.0.1')")
	assert.Equal(t, "from a cell", s.sh("cat </dev/tcp/127.0.0.1/8001"))

	first := s.start(core.Command{Args: []string{"cat"}, Stdin: true, Tag: "echoes"})
	pid := first.Info().PID
	first.Close()
	running, err := s.Commands()
	require.NoError(t, err)
	require.Len(t, running, 1)
	assert.Equal(t, "echoes", running[0].Tag)
	again, err := s.WatchCommand(pid)
	require.NoError(t, err)
	long := strings.Repeat("0123456789", 200_000)
	go func() {
		assert.NoError(t, s.SendInput(s.ctx, pid, []byte(long)))
		assert.NoError(t, s.CloseInput(s.ctx, pid))
	}()
	out, _ = s.read(again, "")
	assert.Zero(t, strings.Compare(out, long), "got %d bytes", len(out))
	require.ErrorIs(t, s.Signal(s.ctx, pid, "SIGKILL"), core.ErrNotFound)

	sleeper := s.start(core.Command{Args: script("sleep 1000")})
	require.ErrorIs(t, s.SendInput(s.ctx, sleeper.Info().PID, []byte("x")), core.ErrConflict)
	require.NoError(t, s.Signal(s.ctx, sleeper.Info().PID, "SIGTERM"))
	_, exit = s.read(sleeper, "")
	assert.Equal(t, core.CommandExit{Code: 143, Signal: "terminated"}, *exit)
	_, exit = s.read(s.start(core.Command{Args: script("sleep 1000"), Timeout: time.Millisecond}), "")
	assert.Equal(t, core.CommandExit{Code: 137, Signal: "killed", TimedOut: true}, *exit)

	// A command whose output nobody reads holds up nothing else.
	flood := s.start(core.Command{Args: script("yes")})
	assert.Equal(t, "free\n", s.sh("echo free"))
	require.NoError(t, s.Signal(s.ctx, flood.Info().PID, "SIGKILL"))
	s.read(flood, "")
}

func testTerminal(t *testing.T, s session) {
	shell := s.start(core.Command{Args: []string{"/bin/bash", "-i", "-l"}, Terminal: &core.WindowSize{Rows: 24, Columns: 80}})
	pid := shell.Info().PID
	require.NoError(t, s.SendInput(s.ctx, pid, []byte("stty size; python -c 'print(6 * 7111)'\n")))
	out, _ := s.read(shell, "42666")
	assert.Contains(t, out, "24 80")
	require.NoError(t, s.Resize(s.ctx, pid, core.WindowSize{Rows: 30, Columns: 100}))
	require.NoError(t, s.SendInput(s.ctx, pid, []byte("stty size; exit 4\n")))
	out, exit := s.read(shell, "")
	assert.Contains(t, out, "30 100")
	assert.Equal(t, 4, exit.Code)
}

func (s session) contentOf(name string) ([]byte, error) {
	_, content, err := s.ReadFile(s.ctx, name)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(content)
}

func testFiles(t *testing.T, s session) {
	data := make([]byte, 1<<20+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	info, err := s.WriteFile(s.ctx, "~/tree/deep/../deep/\xff data", bytes.NewReader(data))
	require.NoError(t, err)
	assert.Equal(t, core.FileInfo{Path: "/home/user/tree/deep/\xff data", Mode: 0o644, Size: 1<<20 + 1, ModTime: info.ModTime, Owner: "user", Group: "user"}, info)
	s.sh("ln -s deep tree/link")
	for _, move := range [][2]string{{"tree", "/tmp/moved/tree"}, {"/tmp/moved/tree", "back"}, {"back", "tree"}} {
		_, err = s.Move(s.ctx, move[0], move[1])
		require.NoError(t, err)
		_, err = s.Stat(s.ctx, move[0])
		require.ErrorIs(t, err, fs.ErrNotExist)
	}
	read, err := s.contentOf("tree/link/\xff data")
	require.NoError(t, err)
	assert.True(t, bytes.Equal(data, read))

	entries, err := s.List(s.ctx, "tree", 5)
	require.NoError(t, err)
	var listed []string
	for _, entry := range entries {
		listed = append(listed, entry.Path+" "+entry.Mode.String()[:1]+entry.Target)
	}
	assert.Equal(t, []string{"/home/user/tree/deep d", "/home/user/tree/deep/\xff data -", "/home/user/tree/link ddeep"}, listed)
	entries, err = s.List(s.ctx, "tree", 1)
	require.NoError(t, err)
	assert.Len(t, entries, 2)

	_, err = s.MakeDir(s.ctx, "tree/deep")
	require.ErrorIs(t, err, fs.ErrExist)
	require.NoError(t, s.Remove(s.ctx, "tree"))
	require.NoError(t, s.Remove(s.ctx, "tree"))
	_, err = s.contentOf("tree/deep")
	require.ErrorIs(t, err, core.ErrNotFound)
	assert.Contains(t, core.RedactError(err).Error(), "/home/user/tree/deep")

	_, err = s.WriteFile(s.ctx, "cut", io.MultiReader(strings.NewReader("part"), iotest.ErrReader(io.ErrClosedPipe)))
	require.ErrorIs(t, err, io.ErrClosedPipe)
	s.sh("while [ -e cut ]; do sleep 0.01; done; echo old >kept; ln kept same")
	_, err = s.WriteFile(s.ctx, "kept", rand.NewChaCha8([32]byte{}))
	require.ErrorIs(t, err, syscall.ENOSPC)
	assert.Equal(t, "old\n", s.sh("cat kept"))
	s.write("kept", string(data))
	read, err = s.contentOf("same")
	require.NoError(t, err)
	assert.True(t, bytes.Equal(data, read))
}

func testFileRights(t *testing.T, s session) {
	canary := filepath.Join(t.TempDir(), "canary")
	require.NoError(t, os.WriteFile(canary, []byte("secret"), 0o666))
	s.sh("mkdir rights; cd rights; mkfifo fifo; echo x >closed; chmod 0 closed; ln -s /proc/self self; ln -s /proc/self/fd/0 stdin; ln -s " + canary + " canary")
	for _, name := range []string{canary, "rights/canary", "rights/closed", "rights/fifo", "/dev/zero", "rights/self/environ", "rights/self/mem", "rights/stdin", "/proc/self/exe", "/proc/1/root/etc/passwd"} {
		_, err := s.contentOf(name)
		require.Error(t, err, name)
		require.NotErrorIs(t, err, context.DeadlineExceeded, name)
	}
	for _, name := range []string{"/etc/passwd", "/usr/new", "rights/self/mem", "rights/stdin", "rights/canary", "rights/fifo"} {
		_, err := s.WriteFile(s.ctx, name, strings.NewReader("x"))
		require.Error(t, err, name)
	}
	_, err := s.List(s.ctx, "rights/self/fd", 1)
	require.ErrorIs(t, err, fs.ErrPermission)
	_, err = s.Move(s.ctx, "/proc", "/tmp/proc")
	require.Error(t, err)
	assert.Empty(t, s.sh("ls /tmp/proc 2>/dev/null || true"))
	kept, _ := os.ReadFile(canary)
	assert.Equal(t, "secret", string(kept))
}

func testFullDisk(t *testing.T, s session) {
	_, err := s.WriteFile(s.ctx, "endless", rand.NewChaCha8([32]byte{}))
	require.ErrorIs(t, err, syscall.ENOSPC)
	s.sh("test ! -e endless; cat /dev/zero >full 2>/dev/null; true")
	s.eval("python", "import os; os.remove('full')")
}

func testWatch(t *testing.T, s session) {
	_, err := s.MakeDir(s.ctx, "watched/old")
	require.NoError(t, err)
	watcher, err := s.Watch(s.ctx, "watched", true)
	require.NoError(t, err)
	defer watcher.Close()
	var seen []core.FileEvent
	for _, step := range []struct{ script, path, kind string }{
		{"echo >old/a", "old/a", "write"}, {"mkdir -p new/inner; : >new/inner/b", "new/inner/b", "create"}, {"chmod 600 new/inner/b", "new/inner/b", "chmod"},
		{"mv new renamed", "renamed/inner/b", "create"}, {"rm renamed/inner/b", "renamed/inner/b", "remove"},
	} {
		for s.sh("cd watched; " + step.script); !slices.Contains(seen, core.FileEvent{Path: step.path, Kind: step.kind}); {
			events, err := watcher.Next(s.ctx)
			require.NoError(t, err, seen)
			seen = append(seen, events...)
		}
	}
	assert.Contains(t, seen, core.FileEvent{Path: "new", Kind: "rename"})
	_, err = s.Watch(s.ctx, "absent", false)
	require.ErrorIs(t, err, fs.ErrNotExist)
}
