package sessions

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/e2e/rig"
)

// wakesItself leaves a child that timers continue every second, and that spins for a minute at most.
const wakesItself = `import ctypes, os, signal, struct, time
ready, tell = os.pipe()
if os.fork() == 0:
    libc, timer = ctypes.CDLL("librt.so.1"), ctypes.c_void_p()
    for second in range(1, 30):
        assert libc.timer_create(time.CLOCK_MONOTONIC, struct.pack("qii48x", 0, signal.SIGCONT, 0), ctypes.byref(timer)) == 0
        assert libc.timer_settime(timer, 0, struct.pack("4q", 0, 0, second, 0), None) == 0
    os.write(tell, b"x")
    end = time.monotonic() + 60
    while time.monotonic() < end: pass
    os._exit(0)
os.read(ready, 1)`

func TestASessionThatRunsBetweenCallsIsEnded(t *testing.T) {
	rig.EachTarget(t, func(t *testing.T, box *rig.Sandbox) {
		s := serve(t, box.Account)
		resting, restless := rig.NewSleeper(), rig.NewSleeper()
		start := func(sleeper rig.Sleeper) string {
			return "import subprocess\nchild = subprocess.Popen('" + string(sleeper) + "'.split())\n"
		}
		s.ok(t, "resting", rig.Python(start(resting)+"import threading\nthreading.Thread(target=sum, args=[(1 for _ in range(10**9))], daemon=True).start()"))
		s.ok(t, "restless", rig.Python(start(restless)+wakesItself))
		rig.Vanishes(t, "the restless session's processes", restless.Processes)
		// A call may still meet the box as it ends, and fail. None waits for an interpreter that is gone.
		var next result
		for range 3 {
			if next = s.try(t, "restless", rig.Python("print('child' in globals())")); next.Status == "ok" {
				break
			}
		}
		assert.Equal(t, "False\n", next.Stdout, next.text)
		assert.True(t, next.VariablesLost)

		assert.Len(t, resting.Processes(), 1)
		assert.False(t, s.ok(t, "resting", rig.Python("child")).VariablesLost)
	})
}
