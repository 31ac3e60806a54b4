package notebook

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/e2e/rig"
)

func TestNothingAPythonCellDoesBreaksTheNext(t *testing.T) {
	eachBackend(t, func(t *testing.T, s server) {
		s.ok(t, "s", rig.Python("import asyncio, builtins, codecs, io, logging, os, signal, sys; kept = 7; logging.basicConfig(format='%(message)s')"))
		for _, damage := range []string{
			"sys.stdout = io.TextIOWrapper(sys.stdout.buffer)",
			"sys.stdout = io.TextIOWrapper(sys.stdout.buffer); sys.stdout = io.TextIOWrapper(sys.stdout.buffer)",
			"sys.stderr = codecs.getwriter('utf-8')(sys.stderr.detach())",
			"sys.stdout = os.fdopen(1, 'w')",
			"sys.stdout = sys.stderr = sys.stdin = io.StringIO()",
			"sys.stdout.reconfigure(encoding='ascii')",
			"sys.stdout.close(); sys.stderr.close(); sys.stdin.close()",
			"del sys.stdout, sys.stderr",
			"os.close(0); os.close(1); os.close(2)",
			"os.dup2(os.open(os.devnull, os.O_WRONLY), 1)",
			"builtins.repr = builtins.eval = sys.displayhook = sys.excepthook = None",
			"open = compile = display = __builtins__ = None; del __builtins__, __name__",
			"loop = asyncio.get_event_loop(); await asyncio.sleep(0)",
			"loop.close()",
			"os.mkdir('gone'); os.chdir('gone'); os.rmdir('../gone')",
		} {
			s.ok(t, "s", rig.Python(damage))
			r := s.ok(t, "s", rig.Python("print(input()); logging.error('log'); await asyncio.sleep(0)\nkept").Reading("é\n"))
			assert.Equal(t, []string{"é\n", "log\n", "7"}, []string{r.Stdout, r.Stderr, r.value()}, damage)
		}
		assert.Equal(t, "3\n", s.ok(t, "s", rig.Python("sys.stdout = io.TextIOWrapper(sys.stdout.buffer); print(3)")).Stdout)

		s.ok(t, "s", rig.Python("signal.alarm(600)"))
		assert.Equal(t, "0", s.ok(t, "s", rig.Python("signal.alarm(0)")).value())

		s.ok(t, "s", rig.Python("sum = 1"))
		assert.Contains(t, s.try(t, "s", rig.Python("sum([1])")).Stderr, "Run: del sum")

		for _, damage := range []string{"import os; os.closerange(3, 100)", "import os; os.getpid = None", "import sys; sys.modules.clear(); sys.path.clear(); del sys.modules"} {
			r := s.try(t, "s", rig.Python(damage))
			assert.True(t, r.VariablesLost, "%s\n%s", damage, r.text)
			assert.Equal(t, "2", s.ok(t, "s", rig.Python("1 + 1")).value(), damage)
		}
	}, rig.OnNewest())
}

func TestAPythonCellBehavesAsAProgram(t *testing.T) {
	eachBackend(t, func(t *testing.T, s server) {
		oneOffAndInSession(t, func(t *testing.T, session string) {
			for code, want := range map[string]string{
				"import threading\nthreading.Timer(.1, print, ['late']).start()":                                                            "late\n",
				"import concurrent.futures as f, time\npool = f.ThreadPoolExecutor()\npool.submit(lambda: time.sleep(.1) or print('job'));": "job\n",
				"import os, pathlib\nprint(pathlib.Path(__file__).parent == pathlib.Path.cwd())":                                            "True\n",
			} {
				r := s.ok(t, session, rig.Python(code))
				assert.Equal(t, want, r.Stdout+r.Stderr, code)
			}
			for _, version := range []string{"old", "new"} {
				helper := rig.File{Path: "helper.py", Content: version + " = 1"}
				r := s.ok(t, session, rig.Python("import helper\n[name for name in vars(helper) if name[0] != '_']").With(helper))
				assert.Equal(t, "['"+version+"']", r.value())
			}
		})

		r := s.ok(t, "s", rig.Python("stop = threading.Event()\nthreading.Thread(target=stop.wait, name='waiter').start()"))
		assert.Contains(t, r.Stderr, "threads are still running (waiter)")
		assert.Empty(t, s.ok(t, "s", rig.Python("1")).Stderr, "a thread is reported once")
	}, rig.OnNewest())
}

func TestPythonSaysWhereItTimedOut(t *testing.T) {
	eachBackend(t, func(t *testing.T, s server) {
		oneOffAndInSession(t, func(t *testing.T, session string) {
			for _, stuck := range []string{"while True: pass", "time.sleep(600)", "sum(range(1 << 60))", "import threading; threading.Thread(target=lambda: time.sleep(600)).start()"} {
				if session != "" && strings.Contains(stuck, "Thread") {
					continue // A cell leaves its thread running.
				}
				// On a busy machine, the limit may come before the line does.
				var r result
				for limit := 0.5; r.Stdout == "" && limit < rig.Patience.Seconds(); limit *= 4 {
					r = s.try(t, session, rig.Python("import time\nprint('started')\n"+stuck).Within(limit))
				}
				assert.Equal(t, "timeout", r.Status, stuck)
				assert.Regexp(t, `File "(/sandbox/work/main.py|<cell \d+>)", line 3\b`, r.Stderr, stuck)
			}
		})
	}, rig.OnNewest())
}
