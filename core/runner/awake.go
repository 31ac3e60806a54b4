package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"sandbox/core"
	"sandbox/core/guest/link"
	"sandbox/core/guest/wire"
	"sandbox/core/sessionstore"
)

// lockWait bounds the wait for a stored session, which another process holds for as long as that has its box.
const lockWait = 2 * time.Second

var _ core.AwakeExecutor = (*Runner)(nil)

// CheckAwake implements [core.AwakeExecutor].
func (r *Runner) CheckAwake() error {
	backends, _ := r.options.Backends(core.Environment{}) // each call reports a broken config
	if r.options.Awake == nil || len(backends) == 1 && backends[0].Name() == "landlock" {
		return core.Errorf(core.ErrUnsuited, "this backend can't keep a session awake: use native or docker")
	}
	return nil
}

// StoredAwake implements [core.AwakeExecutor].
func (r *Runner) StoredAwake() ([]core.AwakeInfo, error) {
	r.options.Awake.RemoveExpired()
	return r.options.Awake.ListAwake()
}

// DeleteAwake implements [core.AwakeExecutor].
func (r *Runner) DeleteAwake(ctx context.Context, id core.SessionID) error {
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	return usedElsewhere(r.options.Awake.Delete(ctx, id))
}

func usedElsewhere(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return core.Errorf(core.ErrConflict, "another server with the same state folder is using the session: send the request to that one")
	}
	return err
}

// OpenAwake implements [core.AwakeExecutor].
func (r *Runner) OpenAwake(ctx context.Context, job core.Job, stored bool) (core.AwakeBox, error) {
	r.arrivals.note()
	shape, variables := newBoxShape(job, nil), job.Variables
	shape.awake, shape.Variables = true, nil
	s, refill, err := r.take(ctx, job, shape)
	if err != nil {
		return nil, err
	}
	b := s.awake
	b.runner, b.id, b.variables, b.refill = r, core.SessionID{Owner: job.Caller, Name: job.Session}, variables, refill
	b.witness = job.Witness
	b.connect(true)
	r.background.Go(b.meter)
	if stored {
		if err := b.load(ctx); err != nil {
			b.Close()
			return nil, err
		}
	}
	return b, nil
}

// awakeBox implements [core.AwakeBox].
type awakeBox struct {
	*link.Awake
	// Only the instance's link and folder change.
	instance *instance
	preload  []string

	// These are set when a session takes the box. The variables are the session's.
	runner    *Runner
	id        core.SessionID
	variables map[string]string
	refill    func()
	witness   core.Witness

	// network guards closeGateway, which is nil while no connection is granted.
	network      sync.Mutex
	closeGateway func()

	// booted is the interpreter that was started with the box, until a context takes it.
	booted   atomic.Pointer[awakeInterpreter]
	contexts atomic.Int64
	frozen   atomic.Bool
	closing  sync.Once

	// mu is held while the link is used, and guards shellVariables.
	mu sync.Mutex
	// shellVariables are those of the shell's plan, once its files are in the box.
	shellVariables map[string]string

	// storing guards the rest, and comes before mu.
	storing sync.Mutex
	// stored is locked from the first save. With outOfStep, it may lack files that the guest takes as sent.
	stored    *sessionstore.Session
	outOfStep bool
}

// stayAwake prepares a new box, and closes it if that fails. Its language's interpreter runs a cell of the plugin's own,
// so that the caller's first one finds everything loaded.
func (s *instance) stayAwake(ctx context.Context, shape core.Shape) (err error) {
	var layers []string
	for _, layer := range s.layers {
		layers = append(layers, layer.Name)
	}
	b := &awakeBox{Awake: s.link.StayAwake(layers), instance: s, preload: shape.Environment.Preload}
	s.awake = b
	s.link.Reserve(int64(sessionReserve))
	s.link.UseWorkspace(wire.Workspace{Homes: true})
	s.link.Put(wire.AwakeUser, shape.Modules)
	s.link.UseWorkspace(wire.Workspace{})
	_, err = s.check("")
	if language := shape.Language.Describe(); err == nil && hasCells(language) {
		ctx, cancel := context.WithTimeout(ctx, bootTimeout)
		defer cancel()
		defer s.box.Meter(func() { cancel() })()
		in := b.newInterpreter(shape.Language, core.AwakeHome)
		var result core.CellResult
		if result, err = in.Run(ctx, core.Cell{Code: language.Hello, Stdout: io.Discard, Stderr: io.Discard}); result.Error != nil {
			err = core.Errorf(core.ErrUnavailable, "%s did not start in its box (%s): run `sandbox doctor`", s.executable, core.Printable(result.Error.Value))
		}
		in.cells = 0
		b.booted.Store(in)
		if used, problem := b.Used(ctx); problem == nil {
			s.footprint += used
		}
	}
	if err != nil {
		s.Close()
	}
	return err
}

// meter enforces the limits that the kernel does not. A breach ends the processes, and the files stay.
func (b *awakeBox) meter() {
	for {
		exceeded := make(chan struct{})
		stop := b.instance.box.Meter(func() { close(exceeded) })
		select {
		case <-b.Done():
			stop()
			return
		case <-exceeded:
		}
		ctx, cancel := context.WithTimeout(context.Background(), killGrace)
		if _, err := b.Do(ctx, wire.OpKillAll); stop().Unmetered != "" || err != nil {
			b.instance.Close()
		}
		cancel()
	}
}

// Close implements [core.AwakeBox].
func (b *awakeBox) Close() {
	b.closing.Do(func() {
		b.refill()
		b.runner.afterAnswer(func() {
			b.instance.Close()
			b.connect(false)
		})
		// However long the box takes to end, a kill must be able to delete the files, or a restart would bring the session back.
		b.storing.Lock()
		defer b.storing.Unlock()
		if b.stored != nil {
			b.stored.Close()
		}
	})
}

// connect opens the grants, or closes them with all their connections.
func (b *awakeBox) connect(open bool) {
	b.network.Lock()
	defer b.network.Unlock()
	switch gateway := b.instance.gateway; {
	case open && gateway != nil && b.closeGateway == nil:
		b.closeGateway = gateway.Open(b.id.Owner, b.witness)
	case !open && b.closeGateway != nil:
		b.closeGateway()
		b.closeGateway = nil
	}
}

// Used implements [core.AwakeBox]. A guest that hides a process, or reports nonsense, counts as using all that it may.
func (b *awakeBox) Used(ctx context.Context) (core.Size, error) {
	reply, err := b.Do(ctx, wire.OpUsage)
	used, most := core.Size(reply.Used), b.instance.resources.Memory+b.instance.resources.Disk
	if reply.Hidden || used < 0 {
		used = most
	}
	return min(used, most) + b.Buffers(), err
}

// Freeze implements [core.AwakeBox]. It closes the network too, because code can set a timer that continues it.
func (b *awakeBox) Freeze(ctx context.Context, frozen bool) error {
	if b.frozen.Store(frozen); !frozen {
		b.connect(true)
		_, err := b.Do(ctx, wire.OpThaw)
		return err
	}
	_, err := b.Do(ctx, wire.OpFreeze)
	b.connect(false)
	return err
}

func (b *awakeBox) openStored(ctx context.Context, create bool) (err error) {
	if b.stored != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	b.stored, err = b.runner.options.Awake.OpenFolder(ctx, b.id, create)
	return usedElsewhere(err)
}

func (b *awakeBox) load(ctx context.Context) error {
	b.storing.Lock()
	defer b.storing.Unlock()
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.openStored(ctx, false); err != nil {
		return err
	}
	b.instance.link.UseWorkspace(wire.Workspace{Homes: true})
	defer b.instance.link.UseWorkspace(wire.Workspace{})
	return b.instance.restore(ctx, b.stored)
}

// Save implements [core.AwakeBox].
func (b *awakeBox) Save(info core.AwakeInfo) (note string, err error) {
	b.storing.Lock()
	defer b.storing.Unlock()
	b.mu.Lock()
	defer b.mu.Unlock()
	s := b.instance
	if !s.link.Alive() {
		return "", link.ErrLost
	}
	if err := b.openStored(context.Background(), true); err != nil {
		return "", err
	}
	if b.outOfStep {
		_ = b.stored.RemoveAll("") // the whole folder is always there
	}
	s.link.UseWorkspace(wire.Workspace{Homes: true, Forget: b.outOfStep})
	defer s.link.UseWorkspace(wire.Workspace{})
	// The rest is read past a failure of the host's, so that the box goes on working.
	var failure error
	saving := &transfer{session: b.stored}
	notes, err := b.collect(link.Folder{
		Dir: wire.AwakeUser, Files: sessionstore.MaxEntries, Bytes: s.resources.Disk + sessionReserve, Mirror: true, Removed: b.stored.Remove,
		Sink: func(header wire.FileHeader, content io.Reader) error {
			if failure == nil {
				failure = saving.saveInSession(header, content)
			}
			return nil
		},
	})
	if err = cmp.Or(err, failure); err == nil {
		b.stored.SetAwake(info)
		err = b.stored.Commit(s.resources.Disk + sessionReserve)
	}
	b.outOfStep = err != nil
	return strings.Join(notes, " "), err
}

// collect needs the lock. After a failure nothing more can be read from the link, so it ends the box.
func (b *awakeBox) collect(folder link.Folder) (notes []string, err error) {
	s := b.instance
	s.link.CollectAfterExit(folder)
	if _, err = s.check(""); err == nil {
		notes, err = s.link.Collect()
	}
	if err != nil {
		s.Close()
	}
	return notes, err
}

// put sends links and files to a folder beneath the box's root. It needs the lock.
func (b *awakeBox) put(ctx context.Context, dir string, links map[string]string, files []core.Blob) (err error) {
	s := b.instance
	s.link.Reserve(0)
	tree := s.link.WriteTree(dir)
	for name, target := range links {
		err = cmp.Or(err, tree.Put(ctx, core.Entry{Path: name, Mode: fs.ModeSymlink, Target: target}, nil))
	}
	for _, file := range files {
		err = cmp.Or(err, tree.Put(ctx, core.Entry{Path: file.Path, Mode: 0o755, Size: core.Size(len(file.Data))}, bytes.NewReader(file.Data)))
	}
	s.link.Reserve(int64(sessionReserve))
	switch err = cmp.Or(tree.Close(), err); {
	case errors.Is(err, link.ErrDiskFull):
		return core.Errorf(core.ErrBadRequest, "the code was not run, because the session's disk of %s is full: remove some files", s.resources.Disk)
	case errors.Is(err, link.ErrLost):
		s.Close()
	}
	return err
}

// toolchain gives the program that runs a language in this box.
func (b *awakeBox) toolchain(language *core.Description) (string, error) {
	has, ok := b.instance.installed[language.Plugin]
	if !ok {
		return "", core.Errorf(core.ErrUnsuited, "the session's box has no %s: install it, or on docker give the environment an image that has it", language.Name)
	}
	return has.toolchainOf(language).Executable, nil
}

// expander fills placeholders for a program that has the given folder as its root.
func (b *awakeBox) expander(language *core.Description, root string) (func(string) string, error) {
	executable, err := b.toolchain(language)
	return strings.NewReplacer("${BOX}", root, "${TOOLCHAIN}", executable, "${SOURCE}", "main"+language.Extensions[0],
		"${MEMORY}", fmt.Sprint(int64(b.instance.resources.Memory)), "${SPARE}", "false").Replace, err
}

// baseVariables are what every program of the box starts with.
func (b *awakeBox) baseVariables() map[string]string {
	variables := b.instance.start(core.Step{}, nil, false).Variables
	variables["HOME"], variables["USER"], variables["LOGNAME"] = core.AwakeHome, core.AwakeUser, core.AwakeUser
	return variables
}

// shell gives the shell's program and variables. The support files of its plan go to the box once.
func (b *awakeBox) shell(ctx context.Context, language core.Language) (executable string, variables map[string]string, err error) {
	description := language.Describe()
	expand, err := b.expander(description, b.instance.box.Root())
	if err != nil {
		return "", nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.shellVariables == nil {
		plan, err := language.Plan(ctx, core.Blob{Path: "_" + description.Extensions[0], Data: []byte(description.Hello)}, nil, 0)
		if err != nil {
			return "", nil, err
		}
		var support []core.Blob
		for _, file := range plan.Files {
			if name, ok := strings.CutPrefix(file.Path, wire.SupportDir+"/"); ok {
				support = append(support, core.Blob{Path: name, Data: file.Data})
			}
		}
		if err := b.put(ctx, wire.SupportDir, nil, support); err != nil {
			return "", nil, err
		}
		b.shellVariables = b.baseVariables()
		for name, value := range plan.Run.Variables {
			b.shellVariables[name] = expand(value)
		}
	}
	return expand("${TOOLCHAIN}"), maps.Clone(b.shellVariables), nil
}

// Start implements [core.AwakeBox].
func (b *awakeBox) Start(ctx context.Context, shell core.Language, script string, command core.Command) (core.AwakeProcess, error) {
	executable, variables, err := b.shell(ctx, shell)
	if err != nil {
		return nil, err
	}
	if command.Terminal != nil {
		variables["TERM"] = "xterm-256color"
	}
	maps.Copy(variables, command.Env)
	p, err := b.start(ctx, wire.Start{
		// Bash reads ~/.bashrc even for a script if a variable says that sshd has started it.
		Command:   []string{executable, "--norc", "-c", "--", script, path.Base(executable)},
		Variables: variables, Dir: command.Dir, Terminal: (*wire.WindowSize)(command.Terminal),
	}, command.Stdin || command.Terminal != nil)
	if err != nil {
		return nil, err
	}
	return p, nil
}

func (b *awakeBox) start(ctx context.Context, start wire.Start, keepInput bool) (*link.AwakeProcess, error) {
	p, err := b.Awake.Start(ctx, start)
	switch {
	case err != nil && b.frozen.Load():
		return nil, core.ErrPaused
	case errors.Is(err, core.ErrNotFound), errors.Is(err, syscall.ENOTDIR), errors.Is(err, fs.ErrPermission):
		return nil, core.Errorf(core.ErrBadRequest, "the program can't start in the folder %.200q (%v): name a folder that exists and can be entered", start.Dir, err)
	case errors.Is(err, core.ErrBusy):
		return nil, fmt.Errorf("%w: the session may be at its limit of %d processes", err, b.instance.resources.Processes)
	case err == nil && !keepInput:
		_ = p.CloseInput(context.WithoutCancel(ctx)) // it may have ended already
	}
	return p, err
}
