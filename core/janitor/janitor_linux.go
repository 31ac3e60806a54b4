package janitor

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// Command is the guest executable's argument for being a janitor.
const Command = "janitor"

// Janitor is a process that waits for its host's end.
type Janitor struct {
	cmd      *exec.Cmd
	lifeline io.Closer
}

// Start has the guest executable watch over every cgroup whose path starts with one of the prefixes.
func Start(guest string, prefixes []string) (*Janitor, error) {
	cmd := exec.Command(guest, append([]string{Command}, prefixes...)...)
	// A session of its own keeps it clear of signals to the host's process group.
	cmd.Dir, cmd.Env, cmd.SysProcAttr = "/", []string{"GOMAXPROCS=1"}, &syscall.SysProcAttr{Setsid: true}
	lifeline, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("start the janitor: %w", err)
	}
	return &Janitor{cmd: cmd, lifeline: lifeline}, nil
}

// Close has the janitor clean up now, and waits for it.
func (j *Janitor) Close() {
	_ = j.lifeline.Close()
	_ = j.cmd.Wait()
}

// Run is the janitor's side. Stdin ends when the host does.
func Run(prefixes []string) {
	_, _ = io.Copy(io.Discard, os.Stdin)
	// A cgroup is busy until the kernel has ended its last process.
	for deadline := time.Now().Add(30 * time.Second); !sweep(prefixes) && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
}

func sweep(prefixes []string) (clean bool) {
	clean = true
	for _, prefix := range prefixes {
		dir, stem := filepath.Split(prefix)
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), stem) && os.Remove(dir+entry.Name()) != nil {
				clean = false
			}
		}
	}
	return clean
}
