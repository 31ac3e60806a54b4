package forking

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/e2e/rig"
)

func TestAForkEndsAsBarePythonDoes(t *testing.T) {
	const noisy = "import os, sys\nclass Noisy:\n    def __del__(self, write=os.write): write(1, b'finalised')\n"
	s := oneUser(t)
	inFork(t, s, "")
	for name, code := range map[string]string{
		"an exit code":              "import sys; sys.exit(3)",
		"an exit without globals":   "import sys; end = sys.exit; (lambda end: (globals().clear(), end(4)))(end)",
		"an exit without __file__":  "del __file__; raise SystemExit(5)",
		"an exception":              "import sys; sys.excepthook = lambda *_: print('hook'); 1 / 0",
		"an interrupt":              "import sys; sys.excepthook = lambda *_: None; raise KeyboardInterrupt",
		"a signal to itself":        "import os; os.kill(os.getpid(), 15)",
		"an alarm":                  "import signal, time; signal.setitimer(signal.ITIMER_REAL, .01); time.sleep(20)",
		"a thread and atexit":       "import atexit, threading; atexit.register(print, 'last'); threading.Timer(.05, print, ['late']).start()",
		"a finaliser":               noisy + "kept = Noisy()",
		"a finaliser in a cycle":    noisy + "kept = Noisy(); kept.me = kept",
		"a finaliser in sys":        noisy + "sys.kept = Noisy()",
		"a finaliser in a thread's": noisy + "import contextvars; contextvars.ContextVar('v').set(Noisy()); pass",
		"an unclosed file":          "kept = open('out', 'w'); kept.write('flushed'); pass",
		"a buffered stdout":         "import sys; sys.stdout = open(1, 'w', closefd=False); print('flushed')",
		"a stdout that fails":       "import os, sys; os.dup2(os.open('/dev/null', os.O_WRONLY), 2); sys.stdout = open('/dev/full', 'w'); print(1)",
		"C's stdout":                "import ctypes; ctypes.CDLL(None).puts(b'flushed'); pass",
		"a child's exit":            "import os, sys\nif not os.fork(): sys.exit(6)\nprint(os.wait()[1])",
	} {
		t.Run(name, func(t *testing.T) {
			s.Write(t, s.Work+"/main.py", code)
			_ = os.Remove(s.Work + "/out") // only one case makes it
			// The shell gives a signal as 128 and its number, as sandbox does.
			bare := s.Exec(t, "", "sh", "-c", "python3 main.py; exit $?")
			result := s.Run(t, rig.Python(code))
			assert.Equal(t, bare.ExitCode, result.ExitCode, result.Stderr)
			assert.Equal(t, bare.Stdout, result.Stdout)
			if written, err := os.ReadFile(s.Work + "/out"); err == nil && assert.Len(t, result.Files, 1) {
				assert.Equal(t, string(written), result.Files[0].Content)
			}
		})
	}
	inFork(t, s, "")
}

func TestAForkCountsTheCPUTimeOfItsOrphans(t *testing.T) {
	result := oneUser(t).Run(t, rig.Python(`import os, time
assert `+rig.IsForked+`
done, tell = os.pipe()
if not os.fork():
    while time.process_time() < .3: pass
    os.write(tell, b".")
    time.sleep(20)
assert os.read(done, 1)`))
	rig.RequireStatus(t, "ok", result)
	assert.GreaterOrEqual(t, result.CPUMS, int64(300))
}
