package guest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"sandbox/core/guest/wire"
	"sandbox/core/procfs"
)

// awakeProcess is a program that the host started in an awake box.
type awakeProcess struct {
	process
	exited chan unix.WaitStatus
}

// start runs a program, and returns once it has ended.
func (a *awake) start(x *exchange) {
	p := &awakeProcess{process: process{guest: a.guest}, exited: make(chan unix.WaitStatus, 1)}
	if err := p.launch(*x.Start, func(spawn func() (int, error)) error { return a.add(p, spawn) }); err != nil {
		x.reply(wire.Reply{}, err)
		return
	}
	x.reply(wire.Reply{PID: p.pid}, nil)

	var sending sync.Mutex
	ended := false
	send := func(frames []byte, last bool) {
		sending.Lock()
		defer sending.Unlock()
		if !ended {
			x.send(frames)
		}
		ended = ended || last
	}
	report := func(exit wire.Exit) {
		for _, stream := range p.outputs {
			stream.drain()
		}
		send(wire.AppendJSON(nil, wire.KindExit, exit), exit.Answer == nil)
	}
	for _, stream := range p.outputs {
		stream.send = func(frames []byte) { send(frames, false) }
		// A server that the program has left behind still writes to its pipes, so they are read until they end.
		go func() {
			stream.pump()
			_ = stream.pipe.Close()
		}()
	}
	if p.control != nil {
		go func() {
			for messages := bufio.NewReaderSize(p.control, 64); ; {
				message, err := readMessage(messages)
				if err != nil {
					return
				}
				report(wire.Exit{Answer: strings.Split(string(message), "\x00")})
			}
		}()
	}
	p.noteExit(<-p.exited)
	report(p.exit)
	if p.terminal == 0 {
		p.outputs = nil
	}
	p.closePipes()
}

func (a *awake) add(p *awakeProcess, spawn func() (int, error)) (err error) {
	a.turn.Lock()
	defer a.turn.Unlock()
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.stoppedBefore != nil {
		return errors.New("the session is paused")
	}
	if p.pid, err = spawn(); err != nil {
		return err
	}
	a.running[p.pid] = p
	select {
	case a.spawned <- struct{}{}:
	default:
	}
	return nil
}

func (a *awake) reap() {
	for range a.spawned {
		for awaitChild(0) {
			a.mu.Lock()
			var status unix.WaitStatus
			if pid, _ := unix.Wait4(-1, &status, unix.WALL|unix.WNOHANG, nil); a.running[pid] != nil {
				a.running[pid].exited <- status
				delete(a.running, pid)
			}
			a.mu.Unlock()
		}
	}
}

// control acts on a running process. A write can block, so it is made without the lock.
func (a *awake) control(request wire.Request) (err error) {
	a.mu.Lock()
	p := a.running[request.PID]
	switch {
	case p == nil:
		err = unix.ESRCH
	case request.Op == wire.OpSignal:
		err = unix.EINVAL
		if signal := unix.SignalNum(string(request.Data)); signal != 0 {
			if err = unix.Kill(-p.pid, signal); errors.Is(err, unix.ESRCH) {
				err = unix.Kill(p.pid, signal) // it has left its group
			}
		}
	case request.Op == wire.OpResize:
		if err = unix.ENOTTY; p.terminal != 0 {
			err = setWindowSize(p.terminal, request.Size)
		}
	}
	a.mu.Unlock()
	switch {
	case err != nil:
	case request.Op == wire.OpInput:
		_, err = p.stdin.writer.Write(request.Data)
	case request.Op == wire.OpCloseInput:
		_ = p.stdin.writer.Close() // it may be closed already
	case request.Op == wire.OpMessage:
		_ = p.control.SetWriteDeadline(time.Now().Add(time.Minute))
		_, err = fmt.Fprintf(p.control, "%d\n%s", len(request.Data), request.Data)
	}
	if errors.Is(err, os.ErrClosed) {
		err = unix.EPIPE
	}
	return err
}

// descendants lists the box's processes, each after its parent.
func descendants() (pids []int) {
	for queue := procfs.Children("self"); len(queue) > 0; queue = queue[1:] {
		pid, _ := strconv.Atoi(queue[0])
		pids, queue = append(pids, pid), append(queue, procfs.Children(queue[0])...)
	}
	return pids
}

// freeze stops parents first, and thaw continues them last, so that no shell sees its job stop.
func (a *awake) freeze() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.stoppedBefore != nil {
		return
	}
	a.stoppedBefore = map[int]bool{}
	for _, pid := range descendants() {
		a.stoppedBefore[pid] = isStopped(pid)
		_ = unix.Kill(pid, unix.SIGSTOP)
	}
	table := a.guest.processes
	table.mu.Lock()
	defer table.mu.Unlock()
	table.pause()
}

func isStopped(pid int) bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return bytes.HasPrefix(stat[bytes.LastIndexByte(stat, ')')+1:], []byte(" T"))
}

func (a *awake) thaw() {
	a.mu.Lock()
	defer a.mu.Unlock()
	table := a.guest.processes
	table.mu.Lock()
	table.idleTimer = nil
	table.mu.Unlock()
	for _, pid := range slices.Backward(descendants()) {
		if !a.stoppedBefore[pid] {
			_ = unix.Kill(pid, unix.SIGCONT)
		}
	}
	a.stoppedBefore = nil
}

// memoryOf counts private and shared memory, but not the host's files. A first thread that has ended shows none.
func memoryOf(pid int) (used int64, seen bool) {
	tasks := fmt.Sprintf("/proc/%d/task/", pid)
	threads, _ := os.ReadDir(tasks)
	for i := 0; i < len(threads) && used == 0; i++ {
		// The first line has the name, which code chooses.
		status, _ := os.ReadFile(tasks + threads[i].Name() + "/status")
		_, figures, found := strings.Cut(string(status), "\n")
		words := procfs.Words(strings.Fields(figures))
		used, seen = (words.After("RssAnon:")+words.After("RssShmem:"))<<10, seen || found
	}
	return used, seen
}

// usage adds up the memory of the processes, and the files on the box's disks.
func (a *awake) usage() (reply wire.Reply) {
	for _, pid := range descendants() {
		used, seen := memoryOf(pid)
		reply.Used, reply.Hidden = reply.Used+used, reply.Hidden || !seen && unix.Kill(pid, 0) == nil
	}
	counted := map[uint64]bool{}
	for _, dir := range []string{wire.HomesDir, "/tmp", "/dev/shm"} {
		var stat unix.Stat_t
		var disk unix.Statfs_t
		if unix.Stat(dir, &stat) == nil && unix.Statfs(dir, &disk) == nil && !counted[stat.Dev] {
			counted[stat.Dev], reply.Used = true, reply.Used+int64(disk.Blocks-disk.Bfree)*disk.Bsize
		}
	}
	return reply
}
