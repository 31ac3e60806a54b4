package sessions

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// boxes lists the first process of each of the account's boxes.
func boxes(a *rig.Account) []rig.Process {
	return slices.DeleteFunc(a.Processes(), func(p rig.Process) bool {
		return filepath.Base(p.Executable) != "sandbox-guest" || slices.Contains(p.Args, "janitor")
	})
}

func awaitBox(t *testing.T, a *rig.Account) {
	t.Helper()
	require.Eventually(t, func() bool { return len(boxes(a)) > 0 }, rig.Patience, 10*time.Millisecond, "no box is waiting")
}

const (
	pythonEnding = `import atexit, os, random, threading, time
assert not os.path.exists("unclosed") and not os.path.exists("/tmp/mark")
open("/tmp/mark", "w").close()
unclosed = open("unclosed", "w"); unclosed.write("flushed")
atexit.register(print, "exit")
threading.Thread(target=lambda: (time.sleep(0.05), print("late"))).start()
print(random.random(), os.urandom(8).hex())`
	nodeEnding = `const fs = require("fs")
if (fs.existsSync("unclosed") || fs.existsSync("/tmp/mark")) throw new Error("a used box")
fs.writeFileSync("/tmp/mark", "")
fs.createWriteStream("unclosed").write("flushed")
process.on("exit", () => console.log("exit"))
setTimeout(() => console.log("late"), 50)
console.log(Math.random(), crypto.randomUUID())`
)

func TestWarmAndColdRunsAreAlike(t *testing.T) {
	for name, config := range map[string]string{"warm": "", "cold": "[pool]\nmemory = 0"} {
		t.Run(name, func(t *testing.T) {
			a := account(t)
			a.Configure(t, config)
			s := serve(t, a)
			seen := map[string]bool{}
			for _, request := range slices.Concat(slices.Repeat([]rig.Request{rig.Python(pythonEnding)}, 4), slices.Repeat([]rig.Request{rig.JavaScript(nodeEnding)}, 4)) {
				r := s.ok(t, "", request)
				require.Regexp(t, `^\S+ \S+\nlate\nexit\n$`, r.Stdout)
				for _, random := range strings.Fields(r.Stdout)[:2] {
					assert.False(t, seen[random], "%s came twice", random)
					seen[random] = true
				}
				require.Len(t, r.Files, 1)
				assert.Equal(t, "flushed", r.Files[0].Content)
				if name == "warm" {
					awaitBox(t, a)
				} else {
					rig.Vanishes(t, "boxes", func() []rig.Process { return boxes(a) })
				}
			}
		})
	}
}

func TestPreloadedModulesAreSeededAnew(t *testing.T) {
	a := account(t)
	a.NeedPython(t, "numpy")
	a.Configure(t, "default_environment = 'e'\n[environments.e]\npreload = ['numpy.random']")
	s := serve(t, a)
	seen := map[string]bool{}
	for range 3 {
		seen[s.ok(t, "", rig.Python("import sys; print(sys.modules['numpy'].random.rand())")).Stdout] = true
	}
	assert.Len(t, seen, 3)
}

func TestNothingOutlivesTheServer(t *testing.T) {
	for _, ending := range []string{"stdin ends", "killed"} {
		t.Run(ending, func(t *testing.T) {
			rig.EachUser(t, func(t *testing.T, a *rig.Account) {
				a.NeedNative(t)
				s := serve(t, a)
				s.ok(t, "", rig.JavaScript("1"))
				awaitBox(t, a)
				s.ok(t, "s", rig.Python("x = 1"))
				if ending == "killed" {
					require.NoError(t, s.cmd.Process.Kill())
				} else {
					require.NoError(t, s.Close())
					assert.Empty(t, boxes(a))
				}
				rig.Vanishes(t, "processes", a.Processes)
				rig.Vanishes(t, "cgroups", func() []string { return rig.Cgroups(s.cmd.Process.Pid) })
			})
		})
	}
}
