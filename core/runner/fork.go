package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"sync"

	"sandbox/core"
	"sandbox/core/guest/link"
	"sandbox/core/guest/wire"
)

// forkFootprint is roughly the memory that a forked box does not share with its parent.
const forkFootprint = 4 * core.MiB

// canFork reports whether a forked box can serve the shape. A parent holds nothing that a request chose but its limits and
// the source's name.
func canFork(shape boxShape) bool {
	configured := configuredPackages(shape.Environment, shape.Language.Describe())
	return !shape.forSession && !shape.withTerminal && shape.Build == nil && startsEarly(shape.Shape) && len(shape.Mounts) == 0 &&
		!shape.Environment.Grants.Any() && !slices.ContainsFunc(shape.Packages, func(name string) bool { return !slices.Contains(configured, name) })
}

// forksItself reports whether the language's interpreter is the parent. If not, the guest's launcher is.
func forksItself(shape boxShape) bool {
	worker := shape.Language.Describe().Worker
	return worker != nil && worker.Forks
}

// fork returns a box, or nil if one must be started instead. A fork of an interpreter has that ready for code.
func (r *Runner) fork(ctx context.Context, p placement, spec core.BoxSpec, shape boxShape, installed map[string]installation) *instance {
	forker, ok := p.backend.(core.Forker)
	if !ok || r.options.MayFork == nil || !canFork(shape) {
		return nil
	}
	budget := r.options.PoolBudget()
	if budget == 0 || !r.options.MayFork() {
		r.parents.retireAll()
		r.launchers.retireAll()
		return nil
	}
	parents, boot := r.parents, func(ctx context.Context) (*instance, error) { return r.bootParent(ctx, p, spec, shape, installed) }
	if !forksItself(shape) {
		parents, boot = r.launchers, func(ctx context.Context) (*instance, error) { return bootLauncher(ctx, p, spec) }
		shape.SourceName = ""
	} else if len(shape.Modules) > 0 && len(shape.Environment.Preload) > 0 {
		return nil // the parent would run the user's modules, and its forks would share their state
	}
	parent := parents.acquire(ctx, fmt.Sprintf("%s %q %q %q", poolKey(shape), p.toolchain.Identity, p.toolchain.Variables, r.timeZone()), budget, boot)
	if parent == nil {
		return nil
	}
	s, err := parent.box.fork(ctx, forker, parents.isQuiet(parent) && !r.boxes.Awaited(poolKey(shape)))
	if ctx.Err() == nil && parents.note(parent, err) {
		r.options.Notice(fmt.Sprintf("%s is started for each run in place of being forked, because %v", shape.Language.Describe().Name, err))
	}
	if err != nil {
		parents.release(parent)
		return nil
	}
	s.afterClose = sync.OnceFunc(func() { parents.release(parent) })
	return s
}

func (r *Runner) bootParent(ctx context.Context, p placement, spec core.BoxSpec, shape boxShape, installed map[string]installation) (*instance, error) {
	spec.Forks = &core.ForkSpec{}
	for _, file := range shape.Language.Describe().Worker.Files {
		folder, _, _ := strings.Cut(strings.TrimPrefix(file.Path, wire.SupportDir+"/"), "/")
		if folder = path.Join(wire.SupportDir, folder); !slices.Contains(spec.Forks.Shared, folder) {
			spec.Forks.Shared = append(spec.Forks.Shared, folder)
		}
	}
	s, err := p.open(ctx, spec, nil)
	if err != nil {
		return nil, err
	}
	s.installed, s.timeZone = installed, r.timeZone()
	s.use(shape.Shape)
	if _, err := s.bootInterpreter(ctx, shape.Shape, bootTimeout); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func bootLauncher(ctx context.Context, p placement, spec core.BoxSpec) (*instance, error) {
	spec.Forks = &core.ForkSpec{Launches: true}
	s, err := p.open(ctx, spec, nil)
	if err != nil {
		return nil, err
	}
	started := s.spawn(wire.Start{Command: []string{wire.Launcher}, Control: true})
	if result, err := s.supervise(ctx, started, false, bootTimeout, io.Discard, io.Discard); err != nil || !result.ready() {
		s.Close()
		return nil, cmp.Or(err, errors.New("the launcher did not start"))
	}
	return s, nil
}

// fork makes a box from a parent's, which it does not change.
func (s *instance) fork(ctx context.Context, forker core.Forker, spare bool) (forked *instance, err error) {
	forked = &instance{interpreters: map[string]*interpreter{}, layers: s.layers, footprint: forkFootprint, backend: s.backend}
	if forked.box, err = forker.Fork(ctx, s.box, spare); err != nil {
		return nil, err
	}
	if forked.link, err = link.Open(forked.box); err != nil {
		forked.Close()
		return nil, err
	}
	for plugin, original := range s.interpreters {
		in := *original
		in.process = forked.spawn(wire.Start{}) // this only names the process
		forked.interpreters[plugin] = &in
	}
	return forked, nil
}
