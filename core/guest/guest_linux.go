package guest

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"
	"golang.org/x/sys/unix"

	"sandbox/core/guest/confine"
	"sandbox/core/guest/rootfs"
	"sandbox/core/guest/wire"
	"sandbox/core/internal/runclock"
	"sandbox/core/scratch"
)

// Run sets the box up and serves the host on stdin and stdout until the host is gone.
func Run(setupJSON string) error {
	var setup wire.Setup
	if err := json.Unmarshal([]byte(setupJSON), &setup); err != nil {
		return fmt.Errorf("read the set-up: %w", err)
	}
	if err := becomeUser(setup.User); err != nil {
		return err
	}
	if err := confine.ProtectSelf(); err != nil {
		return err
	}
	// Code shares the guest's user. Handling these keeps a stray kill from ending the box, and unlike ignoring them
	// leaves the code with the default for each.
	signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGABRT, unix.SIGPIPE)
	unix.Umask(0o022)

	var uppers map[string]*os.File
	if setup.RootFS != nil {
		var err error
		if uppers, err = rootfs.EnterWithViews(*setup.RootFS, setup.Root); err != nil {
			return err
		}
	}
	if setup.Disposable {
		defer scratch.Remove(setup.Root)
	}
	files, err := openWorkspace(setup.Root)
	if err != nil {
		return fmt.Errorf("make the box's folders: %w", err)
	}
	container, err := setUpContainer(&setup)
	if err != nil {
		return err
	}
	spawner, err := newSpawner(setup)
	if err != nil {
		return err
	}
	if setup.RootFS != nil {
		spawner = workdirSpawner{spawner}
	}
	g := &guest{files: files, spawner: spawner, workDir: filepath.Join(setup.Root, wire.WorkDir)}
	g.container, g.receiving = container, files
	if g.views, err = openViews(setup.Views, uppers); err != nil {
		return err
	}
	g.processes, g.surveyor = newProcessTable(), newSurveyor(setup)
	g.processes.hasNeighbours = setup.Forking != nil
	if !setup.Disposable {
		g.reserve.dir = setup.Root
	}
	if setup.FilesFD != 0 {
		g.sentFiles = os.NewFile(uintptr(setup.FilesFD), "files")
	}
	defer g.endProcesses()
	return g.serve()
}

func newSpawner(setup wire.Setup) (confine.Spawner, error) {
	if setup.Forking != nil {
		return newForkServer(setup)
	}
	return confine.NewSpawner(setup.Confinement)
}

type guest struct {
	files   *workspace
	spawner confine.Spawner
	workDir string
	session *yamux.Session

	processes *processTable
	// addressed is the process that the host's next frame is about.
	addressed wire.ProcessID
	reserve   diskReserve
	surveyor  surveyor

	container *container
	// awake is set in the box of an awake session.
	awake *awake

	views []*view
	// receiving is where the host's files go: the box's own folders, or a view for the length of one tree.
	receiving *workspace
	// sentFiles is the socket on which the host hands over open files, if it can.
	sentFiles *os.File

	// collectAfterExit is what to collect after the next exit.
	collectAfterExit atomic.Pointer[[]wire.Collect]

	sending sync.Mutex
	stream  io.ReadWriter
	// clock is that of the current step, if it has one. The lock on sending guards it.
	clock *runclock.Clock
	// firstPID is the box's first process, if that is not the guest itself.
	firstPID int
	// reapedCPU is the time of all that it has waited for, which it says as it ends.
	reapedCPU time.Duration
}

func (g *guest) serve() error {
	if _, err := os.Stdout.WriteString(wire.Hello); err != nil {
		return err
	}
	conn, err := openStdio()
	if err != nil {
		return err
	}
	if g.session, err = yamux.Server(conn, wire.Multiplexing()); err != nil {
		return err
	}
	if g.stream, err = g.session.Accept(); err != nil {
		return nil //nolint:nilerr // the host left before it needed the box
	}
	return g.handleFrames(g.handle)
}

func (g *guest) handleFrames(handle func(kind wire.Kind, payload []byte, rest io.Reader) error) error {
	frames := &wire.Reader{Reader: g.stream}
	for {
		kind, payload, err := frames.Next()
		if err != nil {
			return nil //nolint:nilerr // the host ends a box by leaving
		}
		if err := handle(kind, payload, frames); err != nil {
			g.send(wire.Append(nil, wire.KindFailure, []byte(err.Error())))
			// The host may still be writing, and reads only after that.
			_, _ = io.Copy(io.Discard, frames)
			return err
		}
	}
}

func (g *guest) handle(kind wire.Kind, payload []byte, rest io.Reader) error {
	switch kind {
	case wire.KindFile:
		return withMessage(payload, func(header wire.FileHeader) error { return g.receiving.put(header, rest) })
	case wire.KindSentFile:
		return g.putSent(payload)
	case wire.KindTreeEnd:
		g.send(g.receiving.endTree())
		g.receiving = g.files
		return nil
	case wire.KindRemove:
		return g.receiving.remove(string(payload))
	case wire.KindViewTree, wire.KindViewCopied, wire.KindListEdits, wire.KindReadEdits:
		return g.handleForView(kind, payload)
	case wire.KindCollectAfterExit:
		return withMessage(payload, func(collects []wire.Collect) error {
			g.collectAfterExit.Store(&collects)
			return nil
		})
	case wire.KindListen:
		return withMessage(payload, g.listen)
	case wire.KindAwake:
		return withMessage(payload, g.stayAwake)
	case wire.KindWorkspace:
		return withMessage(payload, g.useWorkspace)
	case wire.KindReserve:
		return withMessage(payload, g.reserve.resize)
	case wire.KindClock:
		return withMessage(payload, g.startClock)
	case wire.KindCheck:
		g.report(0, checkDir(string(payload)))
		return nil
	case wire.KindProcess:
		g.addressed = wire.ParseID(payload)
		return nil
	case wire.KindStart:
		return withMessage(payload, g.start)
	}
	return g.handleForProcess(kind, payload)
}

func (g *guest) endProcesses() {
	if g.session != nil {
		_ = g.session.Close()
	}
	g.processes.close()
}

// report sends an exit, and with it the files that the host asked for, which saves a round trip.
func (g *guest) report(id wire.ProcessID, exit wire.Exit) {
	g.sending.Lock()
	defer g.sending.Unlock()
	g.stopClock(&exit)
	exit.DiskFull = isFull(g.workDir) || slices.ContainsFunc(g.views, func(v *view) bool { return isFull(v.path) })
	g.container.report(&exit)
	collects := g.collectAfterExit.Swap(nil)
	if collects != nil && g.awake == nil {
		exit.Survey = g.surveyor.survey(exit, *collects)
	}
	// out remembers a failed write, which means that the host is gone.
	out := bufio.NewWriterSize(g.stream, 8<<10)
	_, _ = out.Write(wire.AppendJSON(wire.AppendID(nil, wire.KindProcess, id), wire.KindExit, exit))
	if collects != nil {
		for _, request := range *collects {
			g.files.collect(request, out)
		}
	}
	_ = out.Flush()
}

func isFull(dir string) bool {
	var disk unix.Statfs_t
	return unix.Statfs(dir, &disk) == nil && (disk.Bavail == 0 || (disk.Files > 0 && disk.Ffree == 0))
}

// send writes whole frames. A failure means that the host is gone, which the reading side acts on.
func (g *guest) send(frames []byte) {
	g.sending.Lock()
	defer g.sending.Unlock()
	_, _ = g.stream.Write(frames)
}

func withMessage[T any](payload []byte, handle func(T) error) error {
	var message T
	if err := json.Unmarshal(payload, &message); err != nil {
		return err
	}
	return handle(message)
}

// openStdio reopens stdin and stdout for the poller, so that waiting on them takes no thread.
func openStdio() (io.ReadWriteCloser, error) {
	if err := errors.Join(unix.SetNonblock(0, true), unix.SetNonblock(1, true)); err != nil {
		return nil, fmt.Errorf("open the stream to the host: %w", err)
	}
	return stdio{os.NewFile(0, "stdin"), os.NewFile(1, "stdout")}, nil
}

type stdio struct {
	io.ReadCloser
	io.WriteCloser
}

// Close closes both streams. They may be one socket, which stays open until both are closed, and yamux waits for its
// read to return.
func (s stdio) Close() error { return errors.Join(s.ReadCloser.Close(), s.WriteCloser.Close()) }
