package conformance

import (
	"fmt"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/e2e/rig"
)

// Every runaway here stops by itself, so a missing limit fails its test and spares the machine.
// Each table ends in ordinary use, which also shows that sandbox has carried on.

func exitCode(want int) func(*testing.T, rig.Result) {
	return func(t *testing.T, r rig.Result) { assert.Equal(t, want, r.ExitCode) }
}

func TestTimeLimit(t *testing.T) {
	timesOut := func(name string, request rig.Request) rig.Case {
		return rig.Case{Name: name, Request: request.Within(0.5), Status: "timeout", Message: "(?i)time", Check: exitCode(124)}
	}
	rig.RunCases(t, "", []rig.Case{
		timesOut("busy loop", rig.JavaScript("for (const end = Date.now() + 60e3; Date.now() < end; );")),
		timesOut("signals ignored", rig.Bash("trap '' TERM INT HUP XCPU; sleep 60")),
		timesOut("streams closed", rig.Bash("exec <&- >&- 2>&-; sleep 60")),
		{Name: "within the limit", Request: rig.Bash("sleep .2; echo done"), Stdout: "done\n"},
		{Name: "a program's own 124", Request: rig.Bash("exit 124"), Status: "error", Check: exitCode(124)},
	})
}

func TestMemoryLimit(t *testing.T) {
	runsOut := func(name string, request rig.Request) rig.Case {
		return rig.Case{Name: name, Request: request, Status: "out_of_memory", Stdout: "before\n", Message: "128 MiB", Check: exitCode(137)}
	}
	rig.RunCases(t, "[limits]\nmemory = '128MiB'", []rig.Case{
		runsOut("Python", rig.Python(`import time
print("before")
held = [b"x" * 2**20 for _ in range(600)]
time.sleep(10)`)),
		runsOut("JavaScript", rig.JavaScript(`console.log("before");
const held = Array.from({ length: 600 }, () => Buffer.alloc(2 ** 20, 1));
setTimeout(() => held.length, 10e3);`)),
		runsOut("many small processes", rig.Python(`import os, signal, time
print("before", flush=True)
signal.signal(signal.SIGCHLD, lambda *_: os._exit(1))
for _ in range(3): os.fork()
held = b"x" * (60 * 2**20)
time.sleep(10)`)),
		{
			// A backend that can't count such memory must refuse to make it. The program then runs out the usual way.
			Name: "memory that no process maps", Status: "out_of_memory",
			Request: rig.Python(`import os, time
try:
    files = [os.memfd_create("m") for _ in range(60)]
except OSError:
    held = b"x" * (600 * 2**20)
else:
    for file in files: os.write(file, b"x" * (10 * 2**20))
time.sleep(10)`),
		},
		{Name: "address space is not memory", Request: rig.Python(`import mmap; print(len(mmap.mmap(-1, 2**30)))`), Stdout: "1073741824\n"},
		{
			Name: "pages shared by fork count once", Stdout: "done\n",
			Request: rig.Python(`import os, time
held = b"x" * (50 * 2**20)
for _ in range(4):
    if os.fork() == 0: time.sleep(.5); os._exit(0)
assert not any(os.wait()[1] for _ in range(4))
print("done")`),
		},
		{Name: "a program's own SIGKILL", Request: rig.Bash("kill -9 $$"), Status: "error", Check: exitCode(137)},
		{
			Name: "within the limit", Request: rig.Python(`held = b"x" * (64 * 2**20)`),
			Check: func(t *testing.T, r rig.Result) { assert.InDelta(t, 96<<20, r.PeakMemoryBytes, 32<<20) },
		},
	})
}

const forks = "import subprocess, time\nheld = [subprocess.Popen(['sleep', '20']) for _ in range(%d)]\n"

// A limit that a watchdog enforces takes a moment to act, so a program that gets past one waits there.

func TestProcessLimit(t *testing.T) {
	rig.RunCases(t, "[limits]\nprocesses = 32", []rig.Case{
		{Name: "processes", Request: rig.Python(fmt.Sprintf(forks, 100) + "time.sleep(10)"), Status: "error", Message: "processes"},
		{
			Name: "threads", Status: "error", Message: "processes",
			Request: rig.Python("import threading, time\nfor _ in range(100): threading.Thread(target=time.sleep, args=[20], daemon=True).start()\ntime.sleep(10)"),
		},
		{Name: "within the limit", Request: rig.Python(fmt.Sprintf(forks, 16))},
		{Name: "orphans are reaped", Request: rig.Bash("for i in {1..100}; do (true &); sleep .002; done; echo done"), Stdout: "done\n"},
	})
}

func TestEachRunHasItsOwnProcessLimit(t *testing.T) {
	rig.EachTarget(t, func(t *testing.T, s *rig.Sandbox) {
		s.Configure(t, "[limits]\nprocesses = 32")
		request := rig.Python("import subprocess\nfor p in [subprocess.Popen(['sleep', '1']) for _ in range(16)]: p.wait()")
		for _, result := range s.RunAll(t, 4, slices.Repeat([]rig.Request{request}, 4)) {
			rig.RequireStatus(t, "ok", result)
		}
	})
}

func TestDiskLimit(t *testing.T) {
	fills := func(name, code string) rig.Case {
		return rig.Case{Name: name, Request: rig.Bash(code + " && sleep 10"), Status: "error", Message: "disk"}
	}
	cases := []rig.Case{
		fills("working folder", "head -c 64M /dev/zero >big"),
		fills("tmp", "head -c 64M /dev/zero >$TMPDIR/big"),
		fills("all folders together", "for d in . ~ $TMPDIR; do head -c 7M /dev/zero >$d/part || exit; done"),
		{
			Name: "with shm", Status: "error", Message: "disk", Except: rig.TemporaryFolders,
			Request: rig.Bash("head -c 12M /dev/zero >part && head -c 5M /dev/zero >/dev/shm/part"),
		},
		{Name: "within the limit", Request: rig.Bash("for i in 1 2 3; do head -c 12M /dev/zero >f && rm f || exit; done")},
	}
	rig.EachTarget(t, func(t *testing.T, s *rig.Sandbox) {
		config, empty := "[limits]\ndisk = '16MiB'", fills("empty files", "cd $TMPDIR; seq 120000 | xargs touch 2>/dev/null")
		empty.Request = empty.Request.Within(300)
		if s.Target.Backend == "docker" && rig.IsPodman(t) {
			config, empty.Status, empty.Message = config+"\nmemory = '64MiB'", "out_of_memory", "memory"
		}
		s.Configure(t, config)
		s.RunCases(t, append([]rig.Case{empty}, cases...))
	})
}

func TestOutputLimit(t *testing.T) {
	rig.RunCases(t, "[limits]\noutput = '1KiB'", []rig.Case{
		{
			Name: "endless", Request: rig.Bash("timeout 60 yes out & timeout 60 yes err >&2").Within(2), Status: "timeout",
			Check: func(t *testing.T, r rig.Result) {
				assert.True(t, r.Truncated)
				assert.InDelta(t, 1024, len(r.Stdout), 200)
				assert.InDelta(t, 1024, len(r.Stderr), 200)
			},
		},
		{
			Name: "exactly the limit", Request: rig.Python(`print("x" * 1023)`),
			Check: func(t *testing.T, r rig.Result) {
				assert.False(t, r.Truncated)
				assert.Len(t, r.Stdout, 1024)
			},
		},
	})
}

func TestCPULimit(t *testing.T) {
	rig.RunCases(t, "[limits]\ncpus = 1", []rig.Case{{
		Name: "code asks for every CPU",
		Request: rig.Python(`import contextlib, os, time
with contextlib.suppress(OSError): os.sched_setaffinity(0, range(1024))
child = os.fork()
end = time.process_time() + .5
while time.process_time() < end: pass
if child: os.wait()`),
		// A busy machine only makes the run longer, so this can't flake.
		Check: func(t *testing.T, r rig.Result) {
			assert.GreaterOrEqual(t, r.CPUMS, int64(900))
			assert.GreaterOrEqual(t, r.DurationMS, int64(800), "two processes ran side by side")
		},
	}})
}

func TestACrashLeavesNoCoreDump(t *testing.T) {
	rig.RunCases(t, "", []rig.Case{{
		// One byte is the limit at which the kernel starts no crash handler either. It can't be had where the host's is zero.
		Name: "abort", Status: "error",
		Request: rig.Python("import os, resource; print(*resource.getrlimit(resource.RLIMIT_CORE), flush=True); os.abort()"),
		Check: func(t *testing.T, r rig.Result) {
			var own syscall.Rlimit
			assert.NoError(t, syscall.Getrlimit(syscall.RLIMIT_CORE, &own))
			if own.Max > 0 {
				assert.Equal(t, "1 1\n", r.Stdout)
			}
			assert.Empty(t, r.Files)
		},
	}})
}
