package sessions

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestLanguagesShareASessionsFiles(t *testing.T) {
	s := serve(t, account(t))
	s.ok(t, "s", rig.Bash("mkdir d; cat sent >d/f; echo 1 >old").With(rig.File{Path: "sent", Content: "bash"}))
	s.ok(t, "s", rig.Python("with open('d/f', 'a') as f: f.write(' python')"))
	s.ok(t, "s", rig.JavaScript("const fs = require('fs'); fs.appendFileSync('d/f', ' node'); fs.unlinkSync('old')"))
	assert.Equal(t, "bash python node False\n", s.ok(t, "s", rig.Python("import os; print(open('d/f').read(), os.path.exists('old'))")).Stdout)
	last := s.ok(t, "s", rig.Bash("cat d/f sent; test ! -e old"))
	assert.Equal(t, "bash python nodebash", last.Stdout)
	assert.Empty(t, last.Files, "it made none")
}

func TestFilesOutliveTheServer(t *testing.T) {
	a := account(t)
	first := serve(t, a)
	first.ok(t, "s", rig.Python("x = 1\nfor name in 'ab':\n  with open(name, 'wb') as f: f.write(bytes(range(256)) * 8000)"))
	first.ok(t, "s", rig.Python("import os; os.remove('b')"))
	require.NoError(t, first.Close())

	check := rig.Python("import os; print(open('a', 'rb').read() == bytes(range(256)) * 8000, os.path.exists('b'), 'x' in globals())")
	second := serve(t, a)
	restarted := second.ok(t, "s", check)
	assert.Equal(t, "True False False\n", restarted.Stdout)
	assert.True(t, restarted.VariablesLost)

	sleeper, ended := rig.NewSleeper(), make(chan error)
	go func() {
		_, err := second.CallTool(t.Context(), rig.RunCode("s", rig.Bash("echo half >a; echo new >b; "+string(sleeper))))
		ended <- err
	}()
	sleeper.Await(t)
	require.NoError(t, second.cmd.Process.Kill())
	require.Error(t, <-ended)
	rig.Vanishes(t, "processes", a.Processes)
	assert.Equal(t, "True False False\n", serve(t, a).ok(t, "s", check).Stdout)
}

func TestFilesAreSavedOnTheHost(t *testing.T) {
	a := account(t)
	s := serve(t, a)
	r := s.ok(t, "", rig.Bash("mkdir d; echo hi >d/run.sh; chmod 4755 d/run.sh; head -c 2000000 /dev/zero >big"))
	require.Len(t, r.Files, 2)
	for i, size := range []int64{2_000_000, 3} {
		file := r.Files[i]
		assert.Equal(t, filepath.Join(a.State, "files", r.ID, file.Path), file.SavedAt)
		assert.Contains(t, r.text, file.SavedAt)
		info, err := os.Stat(file.SavedAt)
		require.NoError(t, err)
		assert.Equal(t, size, info.Size())
		assert.Equal(t, os.FileMode(0o600), info.Mode())
	}
	assert.NoDirExists(t, filepath.Join(a.State, "files", s.ok(t, "", rig.Bash("true")).ID))

	require.NoError(t, os.RemoveAll(a.State+"/files"))
	a.Write(t, a.State+"/files", "in the way")
	r = s.ok(t, "", rig.Bash("echo hi >f"))
	assert.Contains(t, r.Message, "could not be saved")
	assert.Equal(t, "hi\n", r.Files[0].Content)
}

func TestSessionsOnTheCommandLine(t *testing.T) {
	a := account(t)
	assert.Equal(t, "There are no sessions.\n", a.CLI(t, "sessions").Stdout)
	assert.Equal(t, rig.Output{Stdout: "out\n5\n"}, a.CLI(t, "run", "--session", "mine", "-l", "py", "-c", "print('out'); open('f', 'w', 1).write('1234\\n')"))
	assert.Equal(t, rig.Output{Stdout: "1234\n"}, a.CLI(t, "run", "--session", "mine", "-l", "bash", "-c", "cat f"))
	agent := serveAs(t, a, "odd: \x1b[2J")
	agent.ok(t, "theirs", rig.Python("x = 1"))

	table := a.CLI(t, "sessions").Stdout
	assert.Regexp(t, `mine +cli:.* 1 +5 B +\d{4}-.* \d{4}-`, table)
	const owner = `mcp:odd\: \x1b[2J`
	assert.Contains(t, table, owner)
	var listed []struct{ Name string }
	require.NoError(t, json.Unmarshal([]byte(a.CLI(t, "sessions", "--json").Stdout), &listed))
	assert.Len(t, listed, 2)

	refused := a.CLI(t, "sessions", "close", "theirs")
	assert.Equal(t, 125, refused.ExitCode)
	assert.Contains(t, refused.Stderr, "--owner")
	assert.Equal(t, rig.Output{}, a.CLI(t, "sessions", "close", "--owner", owner, "theirs"))
	assert.Equal(t, rig.Output{}, a.CLI(t, "sessions", "close", "mine"))
	assert.Equal(t, "[]\n", a.CLI(t, "sessions", "--json").Stdout)
	afterClose := agent.ok(t, "theirs", rig.Python("'x' in globals()"))
	assert.Equal(t, "False", afterClose.value())
	assert.Contains(t, afterClose.Message, "another process closed the session")
}
