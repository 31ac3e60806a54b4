package forking

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// parent finds the guest of the account's only parent, and the interpreter in its box.
func parent(t *testing.T, s *rig.Sandbox) (guest, interpreter int) {
	t.Helper()
	processes := s.Processes()
	i := slices.IndexFunc(processes, func(p rig.Process) bool {
		// The launcher and its boxes' first processes have the guest's arguments, but one thread.
		threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", p.PID))
		return strings.Contains(fmt.Sprint(p.Args), `"Forking"`) && len(threads) > 1
	})
	require.GreaterOrEqual(t, i, 0, "there is no parent")
	guest = processes[i].PID
	namespace := func(pid any) string {
		link, _ := os.Readlink(fmt.Sprintf("/proc/%v/ns/pid", pid))
		return link
	}
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", guest))
	for _, thread := range threads {
		children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%s/children", guest, thread.Name()))
		for child := range strings.FieldsSeq(string(children)) {
			if namespace(child) == namespace(guest) {
				interpreter, _ = strconv.Atoi(child)
			}
		}
	}
	require.Positive(t, interpreter)
	return guest, interpreter
}

func TestCallsSucceedWhenTheParentDies(t *testing.T) {
	eachUser(t, func(t *testing.T, s *rig.Sandbox) {
		// Forks of the old parent have its hash seed.
		awaitNewParent := func(old string) (seed string) {
			for range 50 {
				if seed, forked := run(t, s, rig.Python("print(hash('a'))")); forked && seed != old {
					return seed
				}
			}
			require.Fail(t, "the parent was not replaced")
			return ""
		}
		seed := awaitNewParent("")
		sleeper, survivor := rig.NewSleeper(), make(chan rig.Result, 1)
		go func() {
			result, _ := s.Client().Run(t.Context(), rig.Python(fmt.Sprintf("import os; os.system('exec %s'); print(%s)", sleeper, rig.IsForked)).Within(200))
			survivor <- result
		}()
		sleeping := sleeper.Await(t)
		oldGuest, interpreter := parent(t, s)
		require.NoError(t, syscall.Kill(interpreter, syscall.SIGKILL))
		seed = awaitNewParent(seed)
		require.NoError(t, syscall.Kill(sleeping.PID, syscall.SIGKILL))
		assert.Equal(t, "True\n", (<-survivor).Stdout, "a run outlives its parent")

		hasEnded := func(guest int) bool {
			return !slices.ContainsFunc(s.Processes(), func(p rig.Process) bool { return p.PID == guest })
		}
		require.Eventually(t, func() bool {
			_, err := s.Client().Run(t.Context(), rig.Python("pass")) // This uses up its forks that are waiting.
			return err == nil && hasEnded(oldGuest)
		}, rig.Patience, 10*time.Millisecond, "the old parent's box stays")
		guest, _ := parent(t, s)
		require.NoError(t, syscall.Kill(guest, syscall.SIGKILL))
		require.Eventually(t, func() bool { return syscall.Kill(guest, 0) != nil || isZombie(guest) }, rig.Patience, 10*time.Millisecond)
		awaitNewParent(seed)
	})
}

func isZombie(pid int) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return strings.Contains(string(status), "(zombie)") && strings.Contains(string(status), "Threads:\t1\n")
}

func TestWhatAForkCannotServeIsStarted(t *testing.T) {
	s := oneUser(t)
	modules := map[string]string{
		"plain":     "",
		"thread":    "import threading, time; threading.Thread(target=time.sleep, args=[600], daemon=True).start()",
		"file":      "held = open(__file__)",
		"memory":    "import mmap; held = mmap.mmap(-1, 4096)",
		"child":     "import subprocess; held = subprocess.Popen(['sleep', '200'])",
		"daemon":    "import os; os.system('sleep 200 &')",
		"temporary": "import tempfile; held = tempfile.mkdtemp()",
	}
	installModules(t, s, modules)
	helper := s.Write(t, s.Home+"/helper.py", "")
	config := fmt.Sprintf("[environments.copied]\nmodules = [%q]\n[environments.imported]\nmodules = [%[1]q]\npreload = ['helper']\n", helper)
	for name := range modules {
		config += fmt.Sprintf("[environments.%s]\npreload = ['%[1]s']\n", name)
	}
	s.Configure(t, config)
	for name, c := range map[string]struct {
		request rig.Request
		forked  bool
	}{
		"a preload":             {rig.Request{Environment: "plain", Code: "import plain"}, true},
		"a module":              {rig.Request{Environment: "copied", Code: "import helper"}, true},
		"its own limits":        {rig.Request{Memory: "100MiB", Filename: "other.py"}, true},
		"a file called ctypes":  {rig.Python("from ctypes import own").With(rig.File{Path: "ctypes.py", Content: "own = 1"}), true},
		"a preloaded module":    {rig.Request{Environment: "imported", Code: "import helper"}, false},
		"a preloaded thread":    {rig.Request{Environment: "thread", Code: "import threading; assert threading.active_count() == 2"}, false},
		"a preloaded file":      {rig.Request{Environment: "file", Code: "from file import held; assert held.read()"}, false},
		"preloaded memory":      {rig.Request{Environment: "memory"}, false},
		"a preloaded temporary": {rig.Request{Environment: "temporary", Code: "import os, temporary; os.listdir(temporary.held)"}, false},
		"a preloaded process":   {rig.Request{Environment: "child", Code: "from child import held; assert held.poll() is None"}, false},
		"a preloaded daemon":    {rig.Request{Environment: "daemon"}, false},
		"variables":             {rig.Request{Env: map[string]string{"A": "1"}}, false},
		"a workdir":             {rig.Request{Workdir: "/tmp"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			c.request.Language = "python"
			_, forked := run(t, s, c.request)
			assert.Equal(t, c.forked, forked)
		})
	}
}
