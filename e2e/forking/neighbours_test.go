package forking

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// figure reads the number after a label in one of a process's files.
func figure(t *testing.T, pid int, file, label string) int {
	t.Helper()
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	require.NoError(t, err)
	found := regexp.MustCompile(label + `\s+(\d+)`).FindSubmatch(text)
	require.NotNil(t, found, label)
	n, _ := strconv.Atoi(string(found[1]))
	return n
}

func TestARunCannotMakeAnotherWaitToOpenAFile(t *testing.T) {
	eachUser(t, func(t *testing.T, s *rig.Sandbox) {
		const files = "import _sandbox, fcntl, os, signal\nfiles = '/etc/hosts', _sandbox.__file__\n"
		sleeper := rig.NewSleeper()
		stop := s.Start(t, rig.Python(files+fmt.Sprintf(`assert %s
signal.signal(signal.SIGIO, signal.SIG_IGN)
for file in files:
    try: fcntl.fcntl(os.open(file, os.O_RDONLY), fcntl.F_SETLEASE, fcntl.F_WRLCK)
    except OSError: pass
os.system("exec %s")`, rig.IsForked, sleeper)).Within(200))
		defer stop()
		sleeper.Await(t)
		// With this flag, an open that would wait fails.
		assert.Empty(t, inFork(t, s, files+`for file in files:
    try: os.open(file, os.O_RDONLY | os.O_NONBLOCK)
    except BlockingIOError: print(file)`))
	})
}

func TestWhatARunLeavesCostsTheGuestLittle(t *testing.T) {
	s := oneUser(t)
	const descend = "import os\ndef descend(levels, name):\n    for _ in range(levels): os.mkdir(name); os.chdir(name)\n"
	for _, code := range []string{
		"os.chdir('/sandbox/outputs'); descend(1400, 'd' * 255)",
		"descend(15, 'd' * 255)\nfor i in range(40000): os.mkfifo(str(i))",
		"for i in range(490): os.mkdir(f'/tmp/{i}')",
	} {
		inFork(t, s, descend+code)
	}
	guest, interpreter := parent(t, s)
	assert.Less(t, figure(t, guest, "status", "VmHWM:"), 64<<10, "its peak memory, in KiB")
	assert.LessOrEqual(t, figure(t, guest, "status", "FDSize:"), 256, "the most descriptors that it has had room for")
	if own := figure(t, os.Getpid(), "limits", "Max open files"); own > 4096 {
		assert.Equal(t, 4096, figure(t, interpreter, "limits", "Max open files"))
		assert.Greater(t, figure(t, guest, "limits", "Max open files"), 4096)
	}
}
