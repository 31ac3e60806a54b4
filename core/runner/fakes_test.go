package runner

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/hashicorp/yamux"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
	"sandbox/core/guest/wire"
	"sandbox/core/layers"
	"sandbox/core/sessionstore"
)

// fakeLanguage hands its source to the fake guest, which knows these programs:
//
//	count  prints how many programs its interpreter has run
//	crash  ends the interpreter
//	loop   runs until it is interrupted or killed
//	hang   runs until it is killed
//
// Its installer fails for the package "typo", finds "builtin" in the toolchain, and makes a file for any other.
type fakeLanguage struct {
	core.Language
	revision, interpreter string
}

func (l fakeLanguage) Describe() *core.Description {
	return &core.Description{
		Name: "fake", Plugin: "fake", Revision: l.revision,
		Worker:    &core.Worker{Cells: true, Step: core.Step{Command: []string{"interpreter", l.interpreter}}},
		Installer: &core.Installer{Folder: "packages", Step: core.Step{Command: []string{"install"}}},
	}
}

func (fakeLanguage) Plan(_ context.Context, source core.Blob, _ []core.Blob, _ int) (core.Plan, error) {
	if string(source.Data) == "unplannable" {
		return core.Plan{}, core.Errorf(core.ErrUnavailable, "the plugin crashed")
	}
	return core.Plan{Handoff: []string{string(source.Data)}}, nil
}

// fakeBackend makes boxes whose guests are goroutines.
type fakeBackend struct {
	core.Backend
	name   string
	broken atomic.Bool
	open   atomic.Int64
	latest atomic.Pointer[fakeBox]
}

func (b *fakeBackend) Name() string { return b.name }

func (*fakeBackend) Toolchain(context.Context, *core.Description, core.Environment) (core.Toolchain, error) {
	return core.Toolchain{Executable: "fake"}, nil
}

func (b *fakeBackend) Start(context.Context, core.BoxSpec) (core.Box, error) {
	if b.broken.Load() {
		return nil, core.Errorf(core.ErrUnavailable, "%s is broken", b.name)
	}
	host, guest := net.Pipe()
	box := &fakeBox{Conn: host, guest: guest, closed: sync.OnceFunc(func() { b.open.Add(-1) })}
	b.open.Add(1)
	b.latest.Store(box)
	go serveGuest(guest)
	return box, nil
}

type fakeBox struct {
	net.Conn
	guest  net.Conn
	closed func()
}

func (*fakeBox) Root() string                 { return "/box" }
func (*fakeBox) Variables() map[string]string { return nil }

func (*fakeBox) Meter(func()) func() core.Usage { return func() core.Usage { return core.Usage{} } }

func (b *fakeBox) Close() error {
	b.closed()
	return b.Conn.Close()
}

func serveGuest(conn net.Conn) {
	session, _ := yamux.Server(conn, wire.Multiplexing())
	defer session.Close()
	stream, err := session.Accept()
	if err != nil {
		return
	}
	var folders []wire.Collect
	var programs int
	var running string
	exit := func(exit wire.Exit, stdout string, files ...string) {
		out := wire.AppendJSON(wire.Append(nil, wire.KindStdout, []byte(stdout)), wire.KindExit, exit)
		for _, name := range files {
			out = wire.AppendJSON(out, wire.KindFile, wire.FileHeader{Path: []byte(name)})
		}
		for range folders {
			out = wire.AppendJSON(out, wire.KindCollected, wire.Collected{})
		}
		folders, running = nil, ""
		_, _ = stream.Write(out)
	}
	for frames := (&wire.Reader{Reader: stream}); ; {
		kind, payload, err := frames.Next()
		if err != nil {
			return
		}
		switch kind {
		case wire.KindFile:
			var header wire.FileHeader
			_ = json.Unmarshal(payload, &header)
			if header.Attributes == nil {
				_, _ = io.CopyN(io.Discard, frames, header.Size)
			}
		case wire.KindTreeEnd:
			_, _ = stream.Write(wire.AppendJSON(nil, wire.KindTreeEnd, wire.TreeResult{}))
		case wire.KindThen:
			_ = json.Unmarshal(payload, &folders)
		case wire.KindStart:
			var start wire.Start
			_ = json.Unmarshal(payload, &start)
			switch args := strings.Join(start.Command[1:], " "); {
			case start.Control:
				programs = 0
				exit(wire.Exit{Answer: []string{"ready"}}, "")
			case strings.Contains(args, "typo"):
				exit(wire.Exit{Code: 1}, "no such package")
			default:
				exit(wire.Exit{}, "", strings.Fields(strings.ReplaceAll(args, "builtin", ""))...)
			}
		case wire.KindRun, wire.KindCell:
			programs++
			switch _, running, _ = strings.Cut(string(payload), "\x00"); running {
			case "count":
				exit(wire.Exit{Answer: []string{"done", "0"}}, strconv.Itoa(programs))
			case "crash":
				exit(wire.Exit{Code: 139}, "")
			}
		case wire.KindCheck:
			exit(wire.Exit{}, "")
		case wire.KindInterrupt:
			if running == "loop" {
				exit(wire.Exit{Answer: []string{"done", "1"}, Killed: true}, "")
			}
		case wire.KindKill:
			if running != "" {
				exit(wire.Exit{Code: 137, Killed: true}, "")
			}
		default:
		}
	}
}

// fixture is a runner on a fake clock, with two fake backends.
type fixture struct {
	*Runner
	t             *testing.T
	best, weaker  *fakeBackend
	budget        atomic.Int64
	sessionLimits core.SessionLimits
}

func withRunner(t *testing.T, test func(*testing.T, *fixture)) {
	// yamux keeps timers in a sync.Pool, and a timer can't pass from one fake clock to the next. Two collections empty it.
	runtime.GC()
	runtime.GC()
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{t: t, best: &fakeBackend{name: "best"}, weaker: &fakeBackend{name: "weaker"}, sessionLimits: core.DefaultSessionLimits()}
		f.Runner = New(Options{
			Backends:   func(core.Environment) ([]core.Backend, error) { return []core.Backend{f.best, f.weaker}, nil },
			Layers:     layers.Store(t.TempDir()),
			Sessions:   &sessionstore.Store{Dir: t.TempDir(), Limits: func() core.SessionLimits { return f.sessionLimits }},
			Registry:   func(context.Context, *core.Description) ([]byte, error) { return nil, errNoRegistry },
			PoolBudget: func() core.Size { return core.Size(f.budget.Load()) },
			Notice:     func(string) {}, FellBack: func(string, string) {},
		})
		defer func() {
			f.Close()
			assert.Zero(t, f.best.open.Load()+f.weaker.open.Load(), "boxes left open")
		}()
		test(t, f)
	})
}

var errNoRegistry = errors.New("the registry has no such package")

var ann = core.Caller{Frontend: "http", Name: "app", User: "ann"}

func newJob(session, code string, packages ...string) core.Job {
	limits := core.DefaultLimits()
	return core.Job{
		Shape: core.Shape{Language: fakeLanguage{}, Resources: limits.Resources, Packages: packages},
		Code:  []byte(code), Timeout: limits.Timeout, Caller: ann, Session: session, Stdout: io.Discard, Stderr: io.Discard,
	}
}

type result struct {
	core.Outcome
	stdout, message string
}

func (f *fixture) run(job core.Job) result {
	f.t.Helper()
	var stdout strings.Builder
	job.Stdout = &stdout
	outcome, err := f.Execute(f.t.Context(), job)
	require.NoError(f.t, err)
	return result{outcome, stdout.String(), strings.Join(outcome.Notes, " ")}
}
