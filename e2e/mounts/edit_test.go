package mounts

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// editor makes calls with an edit mount of the share's folder "p", at /data.
type editor struct {
	*fixture
	server *rig.MCP
	// disk is sent with each call, if it is set.
	disk string
}

type edited struct {
	result
	Changes   []struct{ Path, Kind string }
	ChangesID string `json:"changes_id"`
}

func eachEditor(t *testing.T, targets []rig.Target, test func(*testing.T, *editor)) {
	each(t, targets, func(t *testing.T, f *fixture) {
		f.from = f.share + "/p"
		f.host(t, "umask 022; mkdir -p p/d/e; cd p; echo a >a; echo b >b; echo c >d/c; echo f >d/e/f; echo build/ >.gitignore; mkdir .git")
		test(t, &editor{fixture: f})
	})
}

func (e *editor) call(t *testing.T, tool string, arguments map[string]any, answer any) error {
	if e.server == nil {
		e.server = new(e.MCP(t))
	}
	ctx, cancel := context.WithTimeout(t.Context(), rig.CallLimit)
	defer cancel()
	return e.server.Call(ctx, tool, arguments, answer)
}

func (e *editor) restart(t *testing.T) {
	require.NoError(t, e.server.Close())
	e.server = nil
}

func (e *editor) tryEdit(t *testing.T, request rig.Request, session string) (r edited, err error) {
	arguments := map[string]any{
		"language": request.Language, "code": request.Code, "workdir": "/data",
		"mounts": []any{map[string]string{"from": e.from, "path": "/data", "mode": "edit"}},
	}
	for name, value := range map[string]string{"session": session, "disk": e.disk} {
		if value != "" {
			arguments[name] = value
		}
	}
	if request.Args != nil {
		arguments["args"] = request.Args
	}
	if request.Timeout != 0 {
		arguments["timeout"] = request.Timeout
	}
	err = e.call(t, "run_code", arguments, &r)
	return r, err
}

func (e *editor) expect(t *testing.T, status string, request rig.Request, session string) edited {
	t.Helper()
	r, err := e.tryEdit(t, request, session)
	require.NoError(t, err)
	rig.RequireStatus(t, status, r.Result)
	require.NotContains(t, r.Stdout+r.Stderr, canary)
	return r
}

func (e *editor) bash(t *testing.T, session, code string) edited {
	t.Helper()
	return e.expect(t, "ok", rig.Bash("set -e; "+code), session)
}

func (e *editor) apply(t *testing.T, r edited) {
	t.Helper()
	out := e.CLI(t, "changes", "apply", r.ChangesID)
	require.Zero(t, out.ExitCode, out.Stderr)
}

// changes lists those of a result as "kind path".
func (e *editor) changes(r edited) (list []string) {
	for _, change := range r.Changes {
		list = append(list, change.Kind+" "+strings.TrimPrefix(strings.TrimPrefix(change.Path, e.from+"/"), "/data/"))
	}
	return list
}

// hostState has every name, mode, content, and time of change in the host's folder.
func (e *editor) hostState(t *testing.T) string {
	out := e.Exec(t, "", "bash", "-ec", `cd "$0"; find . -printf '%p %M %s %T@ %C@ %l\n' -type f -exec cksum {} \; | sort`, e.from)
	require.Zero(t, out.ExitCode, out.Stderr)
	return out.Stdout
}

func TestCodeChangesAViewAndNotTheFolder(t *testing.T) {
	eachEditor(t, allTargets(), func(t *testing.T, e *editor) {
		e.put(t, "p/d/.env", canary)
		before := e.hostState(t)
		r := e.bash(t, "", `cat d/.env || true; echo new >>a; : <>b; touch b; rm -r d/e; mkdir d/e; echo g >d/e/g; chmod +x d/c
			printf '#!/bin/sh\necho ran' >run; chmod +x run; ./run; ln -s a l; mkdir build; echo x >build/x; mkfifo pipe
			! mknod .gitignore2 c 0 0 2>/dev/null || rm .gitignore2`)
		assert.Equal(t, "ran\n", r.Stdout)
		assert.ElementsMatch(t, []string{"modified a", "modified d/c", "deleted d/e/f", "added d/e/g", "added run", "added l"}, e.changes(r))
		assert.Equal(t, before, e.hostState(t))
		assert.Empty(t, e.bash(t, "", "test ! -e run; grep -r . . >/dev/null").Changes, "the next run starts from the folder")

		slow := rig.Bash("echo late >a; sleep 100")
		slow.Timeout = 2
		assert.Equal(t, []string{"modified a"}, e.changes(e.expect(t, "timeout", slow, "")))
	})
}

func TestEditsCountAgainstTheDisk(t *testing.T) {
	eachEditor(t, allTargets(), func(t *testing.T, e *editor) {
		e.disk = "16MiB"
		assert.Contains(t, e.expect(t, "error", rig.Bash("mkdir build; head -c 20M /dev/zero >build/f"), "").Message, "16 MiB of disk")
		assert.Contains(t, e.expect(t, "error", rig.Bash("truncate -s 20M holes"), "").Message, "could not be stored")
		e.host(t, "head -c 20M /dev/zero >p/large")
		if _, err := e.tryEdit(t, rig.Bash("true"), ""); e.Target.Backend == "docker" {
			assert.ErrorContains(t, err, `send "disk": "64MiB"`)
		} else {
			assert.NoError(t, err)
		}
	})
}

func TestASessionKeepsItsView(t *testing.T) {
	eachEditor(t, allTargets(), func(t *testing.T, e *editor) {
		e.expect(t, "ok", rig.Python("x = 1\nimport os; os.remove('b'); print('one', file=open('a', 'w'), flush=True)"), "s")
		r := e.bash(t, "s", "cat a; test ! -e b; mkdir build; echo x >build/x; : <>d/c")
		assert.Equal(t, "one\n", r.Stdout)
		assert.ElementsMatch(t, []string{"modified a", "deleted b"}, e.changes(r))

		e.host(t, "echo host >p/d/e/new; mv p/d/e/new p/d/e/f")
		assert.Equal(t, "one\nhost\n", e.bash(t, "s", "cat a d/e/f").Stdout)
		if e.Target.Backend == "native" {
			assert.Equal(t, "1\n", e.expect(t, "ok", rig.Python("print(x)"), "s").Stdout)
			e.host(t, "echo opened >p/d/c")
			r = e.bash(t, "s", "cat d/c; test ! -e build/x")
			assert.Equal(t, "opened\n", r.Stdout, "code opened the file for writing, but did not change it")
			assert.Contains(t, r.Message, "is gone, because the session has a new box")
		}

		e.restart(t)
		r = e.bash(t, "s", "cat a; test ! -e b; echo two >d/e/f")
		assert.Equal(t, "one\n", r.Stdout)
		assert.ElementsMatch(t, []string{"modified a", "deleted b", "modified d/e/f"}, e.changes(r))

		r = e.expect(t, "ok", rig.Python("x = 2"), "s")
		e.apply(t, r)
		e.host(t, "echo later >p/a")
		r = e.expect(t, "ok", rig.Python("print(open('a').read(), open('d/e/f').read())"), "s")
		assert.Equal(t, "later\n two\n\n", r.Stdout)
		assert.Contains(t, r.Message, "were applied")
		assert.Empty(t, r.Changes)
	})
}

func TestWritesThroughAMappingAreChanges(t *testing.T) {
	eachEditor(t, allTargets(), func(t *testing.T, e *editor) {
		const mapIt = "import mmap\nwith open('a', 'r+b') as f: m = mmap.mmap(f.fileno(), 0)\n"
		var ids []string
		for _, code := range []string{mapIt + "m[0] += 1; m.close()", "", mapIt + "m[0] += 1; m.close()", mapIt + "m[0] += 1", "", "m[0] += 1"} {
			if r := e.expect(t, "ok", rig.Python(code+"\nimport time; time.sleep(0.02)"), "s"); code != "" {
				require.NotContains(t, ids, r.ChangesID, code)
				ids = append(ids, r.ChangesID)
			}
		}
		e.restart(t)
		assert.Equal(t, "e\n", e.bash(t, "s", "cat a").Stdout)
	})
}

func TestAKilledCallLeavesTheChangesAsTheyWere(t *testing.T) {
	eachEditor(t, nativeTargets(), func(t *testing.T, e *editor) {
		e.bash(t, "s", "echo kept >a")
		sleeper, ended := rig.NewSleeper(), make(chan edited)
		go func() {
			r, _ := e.tryEdit(t, rig.Bash("echo lost >a; rm b; "+string(sleeper)), "s")
			ended <- r
		}()
		kill(t, guestOf(t, sleeper.Await(t)))
		assert.Equal(t, "error", (<-ended).Status)
		assert.Equal(t, "kept\nb\n", e.bash(t, "s", "cat a b").Stdout)
	})
}

func TestAHostEditDuringARunIsAConflict(t *testing.T) {
	eachEditor(t, nativeTargets(), func(t *testing.T, e *editor) {
		e.bash(t, "", "true")
		e.host(t, "echo earlier >p/b")
		e.apply(t, e.bash(t, "", "echo box >>b"))
		assert.Equal(t, "earlier\nbox", read(t, e.from+"/b"), "an edit made while the box was idle is no conflict")

		sleeper, ended := rig.NewSleeper(), make(chan edited)
		go func() {
			r, _ := e.tryEdit(t, rig.Bash("echo box >>a; "+string(sleeper)+"; true"), "")
			ended <- r
		}()
		asleep := sleeper.Await(t)
		e.host(t, "echo mine >p/a")
		kill(t, asleep)
		r := <-ended
		require.NotEmpty(t, r.ChangesID)
		assert.NotZero(t, e.CLI(t, "changes", "apply", r.ChangesID).ExitCode)
		assert.Equal(t, "mine", read(t, e.from+"/a"))
	})
}

func TestRenamingAFolder(t *testing.T) {
	eachEditor(t, nativeTargets(), func(t *testing.T, e *editor) {
		assert.Contains(t, e.expect(t, "error", rig.Python("import os; os.rename('d', 'moved')"), "").Message, "shutil.move")
		assert.Subset(t, e.changes(e.bash(t, "", "mv d moved")), []string{"deleted d/e/f", "added moved/e/f"})
	})
}

func TestFilesOfOtherOwnersCanBeChanged(t *testing.T) {
	rig.Need(t, os.Geteuid() == 0, "root, to give files another group")
	eachEditor(t, nativeTargets(), func(t *testing.T, e *editor) {
		const other = 61299
		for _, name := range []string{"a", "b", "d", "d/c"} {
			require.NoError(t, os.Chown(e.from+"/"+name, -1, other))
		}
		const code = "echo x >>a; rm b; echo x >d/new; echo x >>d/e/f"
		want := []string{"modified a", "deleted b", "added d/new", "modified d/e/f"}
		assert.ElementsMatch(t, want, e.changes(e.bash(t, "s", code)))
		e.host(t, "echo host >p/d/c")
		assert.Equal(t, "host\n", e.bash(t, "s", "cat d/c").Stdout)
		require.NoError(t, os.Chown(e.from, -1, other))
		assert.ElementsMatch(t, want, e.changes(e.bash(t, "", code)))
	})
}

func TestEditingAFolderWithAMountBeneathIt(t *testing.T) {
	eachEditor(t, nativeTargets(), func(t *testing.T, e *editor) {
		e.inOwnMounts(t, "mount -t tmpfs tmpfs p/d/e; echo "+canary+" >p/d/e/inner")
		r := e.bash(t, "", "test ! -e d/e; echo x >>a; mv d/c moved")
		assert.ElementsMatch(t, []string{"modified a", "deleted d/c", "added moved"}, e.changes(r))
	})
}

func TestAWorkdirCannotBeOneOfTheGuestsDescriptors(t *testing.T) {
	eachEditor(t, nativeTargets(), func(t *testing.T, e *editor) {
		const descriptors = 32
		e.bash(t, "s", fmt.Sprintf("for n in $(seq %d); do ln -s /proc/self/fd/$n /sandbox/work/$n; done", descriptors))
		mounts := []any{map[string]string{"from": e.from, "path": "/data", "mode": "edit"}}
		for n := range descriptors {
			err := e.call(t, "run_code", map[string]any{"language": "bash", "code": "pwd", "session": "s", "mounts": mounts, "workdir": fmt.Sprint(n + 1)}, &edited{})
			assert.ErrorContains(t, err, "is not a folder in the box", n+1)
		}
	})
}

// guestOf finds the guest of a process's box, and not that of an idle one, which the next call will take.
func guestOf(t *testing.T, p rig.Process) rig.Process {
	for pid := p.PID; ; {
		dir := "/proc/" + strconv.Itoa(pid)
		if strings.HasPrefix(read(t, dir+"/cmdline"), "sandbox-guest\x00") {
			return rig.Process{PID: pid}
		}
		_, parent, _ := strings.Cut(read(t, dir+"/status"), "PPid:")
		_, err := fmt.Sscan(parent, &pid)
		require.NoError(t, err)
	}
}

func kill(t *testing.T, p rig.Process) {
	process, err := os.FindProcess(p.PID)
	require.NoError(t, err)
	require.NoError(t, process.Kill())
}
