package guest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"sandbox/core/guest/confine"
	"sandbox/core/guest/rootfs"
	"sandbox/core/guest/wire"
	"sandbox/core/internal/fdpass"
	"sandbox/core/internal/forkcheck"
	"sandbox/core/internal/launcher"
	"sandbox/core/internal/syscalls"
)

// A fork has its three streams and its control socket. The parent also has the socket on which it is asked to fork.
const (
	forkDescriptors   = 4
	parentDescriptors = 5
)

// forkServer makes boxes by forking the one process that its own box has. It is the guest of each of them, from outside.
type forkServer struct {
	confine.Spawner
	setup wire.Setup
	// temporary is what the temporary folders had before the parent started.
	temporary []string
	// orders is the socket to the parent, and pid is the parent's.
	orders *os.File
	pid    atomic.Int64
	// launcher is set, before pid is, if the parent is the guest's own.
	launcher *launcher.Launcher
	// files checks a fork's file system.
	files func(pid int) error
	// prepare checks the parent and tells it how to confine a fork, the first time that one is wanted.
	prepare func() (*forkcheck.Parent, error)
}

// newForkServer returns the spawner for the parent, and answers the host's requests from then on.
func newForkServer(setup wire.Setup) (confine.Spawner, error) {
	spawner, err := confine.NewSpawner(confine.ForParent(setup.Confinement))
	if err != nil {
		return nil, err
	}
	s := &forkServer{Spawner: spawner, setup: setup, temporary: temporaryFiles()}
	s.prepare = sync.OnceValues(s.instruct)
	go s.serve(nonblockingFile(setup.Forking.RequestFD))
	return s, nil
}

// Spawn starts the parent.
func (s *forkServer) Spawn(program string, argv []string, attr *syscall.ProcAttr) (int, error) {
	orders, end, err := socketPair(unix.SOCK_SEQPACKET)
	if err != nil {
		return 0, err
	}
	defer unix.Close(end)
	s.orders = orders
	attr.Files, attr.Env = append(slices.Clip(attr.Files), uintptr(end)), append(attr.Env, "SANDBOX_FORK=1")
	var pid int
	if program == wire.Launcher {
		pid, err = s.startLauncher(attr.Files)
	} else {
		pid, err = s.Spawner.Spawn(program, argv, attr)
	}
	s.pid.Store(int64(pid))
	return pid, err
}

func (s *forkServer) serve(requests *os.File) {
	defer requests.Close()
	for buffer := make([]byte, 16<<10); ; {
		message, err := fdpass.Receive(requests, buffer)
		var request wire.ForkRequest
		err = cmp.Or(err, json.Unmarshal(message.Data, &request))
		sockets := 1
		if request.Files {
			sockets++
		}
		if err != nil || len(message.FDs) != sockets+s.setup.Forking.CgroupFiles {
			fdpass.Close(message.FDs)
			return
		}
		b := &forkedBox{server: s}
		if request.Files {
			b.sentFiles = nonblockingFile(message.FDs[1])
		}
		go s.serveFork(b, request, nonblockingFile(message.FDs[0]), message.FDs[sockets:])
	}
}

func (s *forkServer) instruct() (*forkcheck.Parent, error) {
	if !slices.Equal(temporaryFiles(), s.temporary) {
		return nil, errors.New("a preloaded module has made temporary files")
	}
	parent, err := forkcheck.NewParent(int(s.pid.Load()), parentDescriptors)
	if err != nil {
		return nil, err
	}
	if err := confine.LimitParent(int(s.pid.Load())); err != nil {
		return nil, fmt.Errorf("limit the parent's open files: %w", err)
	}
	if s.launcher != nil {
		return parent, nil // it was made with its calls
	}
	first, err := s.plan(forkDescriptors)
	if err != nil {
		return nil, err
	}
	_, err = s.orders.Write(syscalls.Encode([]syscalls.Call{confine.CloneCall()}, first, interpreterCalls()))
	return parent, err
}

// plan returns the calls for the first process of a fork with that many descriptors, and sets the check of its files.
func (s *forkServer) plan(descriptors int) ([]syscalls.Call, error) {
	shared, err := rootfs.Share(*s.setup.RootFS, s.setup.Root, s.setup.Forking.Shared)
	if err != nil {
		return nil, err
	}
	if s.files, err = rootfs.ForkChecker(*s.setup.RootFS, s.setup.Root, shared); err != nil {
		return nil, err
	}
	return s.firstProcessCalls(shared, descriptors)
}

// temporaryFiles lists what a module could count on, and a fork would lack.
func temporaryFiles() []string {
	inTmp, _ := filepath.Glob("/tmp/*") // only a bad pattern fails
	inShm, _ := filepath.Glob("/dev/shm/*")
	return append(inTmp, inShm...)
}

// firstProcessCalls turn a clone of the parent into the first process of a box. The descriptors that came with the order
// to fork follow the parent's own.
func (s *forkServer) firstProcessCalls(shared []wire.Entry, descriptors int) ([]syscalls.Call, error) {
	var calls []syscalls.Call
	for fd := range descriptors {
		calls = append(calls, syscalls.New("take a stream", unix.SYS_DUP3, parentDescriptors+fd, fd))
	}
	for i := range s.setup.Forking.CgroupFiles {
		calls = append(calls, syscalls.New("join the cgroup", unix.SYS_WRITE, parentDescriptors+descriptors+i, "0", 1))
	}
	free := descriptors
	calls = append(calls, syscalls.New("close the parent's descriptors", unix.SYS_CLOSE_RANGE, free, -1))
	identity := fmt.Sprintf("%d %[1]d 1", wire.UserID)
	for _, file := range [][2]string{{"setgroups", "deny"}, {"uid_map", identity}, {"gid_map", identity}} {
		calls = append(calls,
			syscalls.New("write "+file[0], unix.SYS_OPENAT, unix.AT_FDCWD, "/proc/self/"+file[0], unix.O_WRONLY),
			syscalls.New("write "+file[0], unix.SYS_WRITE, free, file[1], len(file[1])),
			syscalls.New("close "+file[0], unix.SYS_CLOSE, free))
	}
	confinement, err := confine.ForkCalls(s.setup.Confinement, free)
	return slices.Concat(calls, rootfs.ForkCalls(*s.setup.RootFS, s.setup.Root, shared, free), confinement, []syscalls.Call{
		syscalls.New("start a session", unix.SYS_SETSID),
		signalMaskCall("block signals", ^uint64(0)),
		syscalls.New("protect its memory", unix.SYS_PRCTL, unix.PR_SET_DUMPABLE, 0),
	}), err
}

// interpreterCalls undo, in the process that will run the code, what only protects the first process.
func interpreterCalls() []syscalls.Call {
	return []syscalls.Call{
		syscalls.New("start a process group", unix.SYS_SETPGID),
		signalMaskCall("unblock signals", 0),
		syscalls.New("show its memory", unix.SYS_PRCTL, unix.PR_SET_DUMPABLE, 1),
	}
}

func signalMaskCall(purpose string, mask uint64) syscalls.Call {
	set := syscalls.Struct(mask)
	return syscalls.New(purpose, unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, set, 0, len(set))
}
