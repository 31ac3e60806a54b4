package janitor

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// Command is the guest executable's argument for being a janitor.
const Command = "janitor"

// restartDelay keeps a janitor that can't run from being started in a tight loop.
const restartDelay = 200 * time.Millisecond

// Janitor is a process that waits for its host to exit, and then cleans up. It is restarted if it is killed.
type Janitor struct {
	*job
	// stdin and stdinWriter are the ends of one pipe. Each janitor in turn reads it, and only the host holds it open.
	stdin, stdinWriter *os.File
	closing, closed    chan struct{}
}

// job is behind a pointer so that Janitor stays comparable, as it was when released.
type job struct {
	guest    string
	prefixes []string
}

// Start runs the guest executable as a janitor for every cgroup whose path starts with one of the prefixes.
func Start(guest string, prefixes []string) (*Janitor, error) {
	stdin, stdinWriter, err := os.Pipe()
	if err != nil {
		return nil, fmt.Errorf("start the janitor: %w", err)
	}
	j := &Janitor{job: &job{guest, prefixes}, stdin: stdin, stdinWriter: stdinWriter, closing: make(chan struct{}), closed: make(chan struct{})}
	first := j.command()
	if err := first.Start(); err != nil {
		_, _ = stdin.Close(), stdinWriter.Close()
		return nil, fmt.Errorf("start the janitor: %w", err)
	}
	go j.supervise(first)
	return j, nil
}

func (j *Janitor) command() *exec.Cmd {
	cmd := exec.Command(j.guest, append([]string{Command}, j.prefixes...)...)
	// A session of its own shields it from signals to the host's process group.
	cmd.Stdin, cmd.Dir, cmd.Env, cmd.SysProcAttr = j.stdin, "/", []string{"GOMAXPROCS=1"}, &syscall.SysProcAttr{Setsid: true}
	return cmd
}

func (j *Janitor) supervise(first *exec.Cmd) {
	defer close(j.closed)
	for err := first.Wait(); err != nil; err = j.command().Run() {
		select {
		case <-j.closing:
			sweep(j.prefixes)
			return
		case <-time.After(restartDelay):
		}
	}
}

// Close has the janitor clean up now, and waits for it. A second call does nothing.
func (j *Janitor) Close() {
	if j.stdinWriter.Close() == nil {
		close(j.closing)
		<-j.closed
		_ = j.stdin.Close()
	}
}
