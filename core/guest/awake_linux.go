package guest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"sandbox/core/guest/confine"
	"sandbox/core/guest/wire"
)

// awake serves a session whose processes run side by side. Unlike the process table, it never stops or kills what a
// program leaves behind.
type awake struct {
	guest *guest
	// turn is held while the thread is used. It comes before mu, so that a slow use of files can't delay a pause or a signal.
	turn   sync.Mutex
	thread confine.Thread
	// root and homes are the two workspaces.
	root, homes *workspace

	// mu is held while a child is started or reaped, so that a PID in running stays that child's.
	mu      sync.Mutex
	running map[int]*awakeProcess
	spawned chan struct{}
	// stoppedBefore is not nil while the box is frozen, and has the processes that code had stopped itself.
	stoppedBefore map[int]bool
}

// stayAwake makes the user's home, and from then on serves a request on each stream that the host opens.
func (g *guest) stayAwake(layers []string) error {
	thread, ok := g.confinedThread()
	if !ok || os.Getpid() != 1 || g.awake != nil {
		return errors.New("this backend can't keep a session awake: use native or docker")
	}
	home := filepath.Join(wire.HomesDir, wire.AwakeUser)
	err := errors.Join(os.MkdirAll(home, 0o755), os.Remove(g.workDir), os.Symlink(home, g.workDir))
	for _, name := range layers {
		// Node looks for its packages in the folders above a program's.
		err = errors.Join(err, os.Symlink(filepath.Join(filepath.Dir(g.workDir), name), filepath.Join(wire.HomesDir, name)))
	}
	homes, problem := os.Open(wire.HomesDir)
	if err = errors.Join(err, problem); err != nil {
		return fmt.Errorf("make the user's home: %w", err)
	}
	g.awake = &awake{
		guest: g, thread: thread, root: g.files, homes: &workspace{root: homes, changeTracker: newChangeTracker(fdOf(homes))},
		running: map[int]*awakeProcess{}, spawned: make(chan struct{}, 1),
	}
	go g.awake.reap()
	go func() {
		for {
			stream, err := g.session.Accept()
			if err != nil {
				return
			}
			go g.awake.serve(stream)
		}
	}()
	return nil
}

// asCode calls a function with no more rights than code has.
func (a *awake) asCode(call func() error) error {
	a.turn.Lock()
	defer a.turn.Unlock()
	return a.thread.OnThread(call)
}

func (g *guest) confinedThread() (confine.Thread, bool) {
	spawner := g.spawner
	if outer, ok := spawner.(workdirSpawner); ok {
		spawner = outer.Spawner
	}
	thread, ok := spawner.(confine.Thread)
	return thread, ok
}

func (g *guest) useWorkspace(choice wire.Workspace) error {
	if g.awake == nil {
		return errors.New("the box has only one workspace")
	}
	if g.files = g.awake.root; choice.Homes {
		g.files = g.awake.homes
	}
	if g.receiving = g.files; choice.Forget {
		g.files.changeTracker = newChangeTracker(fdOf(g.files.root))
	}
	return nil
}

// exchange is the stream of one request.
type exchange struct {
	net.Conn
	wire.Request
	frames *wire.Reader
}

// send ignores a failure, which means that the host has left.
func (x *exchange) send(frames []byte) { _, _ = x.Write(frames) }

func (x *exchange) reply(reply wire.Reply, err error) {
	if err != nil {
		reply = wire.Reply{Problem: err.Error()}
		if path, ok := errors.AsType[*os.PathError](err); ok {
			reply.Problem = path.Err.Error()
		}
		if errno, ok := errors.AsType[unix.Errno](err); ok {
			reply.Errno = unix.ErrnoName(errno)
		}
	}
	x.send(wire.AppendJSON(nil, wire.KindReply, reply))
}

// whenHostLeaves ends the writes to a stream that the host has closed, and then calls left.
func (x *exchange) whenHostLeaves(left func()) {
	go func() {
		_, _ = io.Copy(io.Discard, x.Conn)
		_ = x.SetWriteDeadline(time.Now())
		left()
	}()
}

func (a *awake) serve(stream net.Conn) {
	defer stream.Close()
	x := &exchange{Conn: stream, frames: &wire.Reader{Reader: stream}}
	if _, payload, err := x.frames.Next(); err != nil || json.Unmarshal(payload, &x.Request) != nil {
		return
	}
	switch x.Op {
	case wire.OpStart:
		a.start(x)
	case wire.OpInput, wire.OpCloseInput, wire.OpMessage, wire.OpSignal, wire.OpResize:
		x.reply(wire.Reply{}, a.control(x.Request))
	case wire.OpFreeze:
		a.freeze()
		x.reply(wire.Reply{}, nil)
	case wire.OpThaw:
		a.thaw()
		x.reply(wire.Reply{}, nil)
	case wire.OpKillAll:
		_ = unix.Kill(-1, unix.SIGKILL) // there may be none
		x.reply(wire.Reply{}, nil)
	case wire.OpUsage:
		x.reply(a.usage(), nil)
	case wire.OpRead:
		a.read(x)
	case wire.OpWrite:
		a.write(x)
	case wire.OpList:
		a.list(x)
	case wire.OpWatch:
		a.watch(x)
	default:
		x.reply(a.onPath(x.Request))
	}
}
