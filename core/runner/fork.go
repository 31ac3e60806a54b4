package runner

import (
	"context"
	"fmt"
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
// the source's name, and runs none of the user's modules, whose state its forks would share.
func canFork(shape boxShape) bool {
	worker, environment := shape.Language.Describe().Worker, shape.Environment
	configured := configuredPackages(environment, shape.Language.Describe())
	return worker != nil && worker.Forks && !shape.forSession && shape.Build == nil && startsEarly(shape.Shape) &&
		len(shape.Mounts) == 0 && !environment.Grants.Any() && (len(shape.Modules) == 0 || len(environment.Preload) == 0) &&
		!slices.ContainsFunc(shape.Packages, func(name string) bool { return !slices.Contains(configured, name) })
}

// fork returns a box whose interpreter is ready, or nil if the box must be started instead.
func (r *Runner) fork(ctx context.Context, p placement, spec core.BoxSpec, shape boxShape, installed map[string]installation) *instance {
	forker, ok := p.backend.(core.Forker)
	if !ok || r.options.MayFork == nil || !canFork(shape) {
		return nil
	}
	budget := r.options.PoolBudget()
	if budget == 0 || !r.options.MayFork() {
		r.parents.retireAll()
		return nil
	}
	key := fmt.Sprintf("%s %q %q", poolKey(shape), p.toolchain.Identity, r.timeZone())
	parent := r.parents.acquire(ctx, key, budget, func(ctx context.Context) (*instance, error) {
		return r.bootParent(ctx, p, spec, shape, installed)
	})
	if parent == nil {
		return nil
	}
	s, err := parent.box.fork(ctx, forker)
	if ctx.Err() == nil && r.parents.note(parent, err) {
		r.options.Notice(fmt.Sprintf("%s is started for each run in place of being forked, because %v", shape.Language.Describe().Name, err))
	}
	if err != nil {
		r.parents.release(parent)
		return nil
	}
	s.afterClose = sync.OnceFunc(func() { r.parents.release(parent) })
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

// fork makes a box from a parent's, which it does not change.
func (s *instance) fork(ctx context.Context, forker core.Forker) (forked *instance, err error) {
	forked = &instance{interpreters: map[string]*interpreter{}, layers: s.layers, footprint: forkFootprint, backend: s.backend}
	if forked.box, err = forker.Fork(ctx, s.box); err != nil {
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
