package rig

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Process is a live process as the host sees it.
type Process struct {
	PID        int
	Executable string
	Args       []string
}

func processes(keep func(Process) bool) []Process {
	var found []Process
	for _, dir := range glob("/proc/[0-9]*") {
		// A process that has ended has no command line, also while it is a zombie.
		line, err := os.ReadFile(dir + "/cmdline")
		if err != nil || len(line) == 0 {
			continue
		}
		p := Process{Args: strings.Split(strings.TrimSuffix(string(line), "\x00"), "\x00")}
		p.PID, _ = strconv.Atoi(filepath.Base(dir))
		p.Executable, _ = os.Readlink(dir + "/exe")
		if keep(p) {
			found = append(found, p)
		}
	}
	return found
}

// Processes lists the account's sandbox programs, guests and plugins.
func (a *Account) Processes() []Process {
	return processes(func(p Process) bool { return filepath.Dir(p.Executable) == a.Bin })
}

// Sleeper is a command that sleeps for longer than [Patience]. Its argument is unique, so the host can find it.
type Sleeper string

// NewSleeper makes a sleeper. It starts nothing.
func NewSleeper() Sleeper { return Sleeper(fmt.Sprintf("sleep 100.%d", rand.Uint64())) }

// Processes lists the running instances of the command.
func (s Sleeper) Processes() []Process {
	return processes(func(p Process) bool { return slices.Equal(p.Args, strings.Fields(string(s))) })
}

// Await returns once the command runs.
func (s Sleeper) Await(t *testing.T) Process {
	t.Helper()
	require.Eventually(t, func() bool { return len(s.Processes()) > 0 }, Patience, 10*time.Millisecond, "%s never ran", s)
	return s.Processes()[0]
}

// Cgroups lists the cgroups that a sandbox process has made beneath the test's own.
func Cgroups(sandboxPID int) []string {
	var found []string
	own, _ := os.ReadFile("/proc/self/cgroup")
	for line := range strings.Lines(string(own)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		found = append(found, glob(filepath.Join("/sys/fs/cgroup", fields[1], fields[2], fmt.Sprintf("sandbox-%d-*", sandboxPID)))...)
	}
	return found
}
