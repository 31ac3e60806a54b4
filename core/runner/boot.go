package runner

import (
	"context"
	"time"

	"sandbox/core"
	"sandbox/core/gateway"
	"sandbox/core/guest/wire"
	"sandbox/core/pool"
)

// boot makes instances that are ready for a job of the shape: the interpreter, if the language has one, is waiting for
// code. If job is nil, nothing is downloaded or installed.
func (r *Runner) boot(shape boxShape, job *core.Job) pool.Boot[*instance] {
	return func(ctx context.Context) (s *instance, err error) {
		var began time.Time
		ctx = avoidProjects(ctx, shape.Shape)
		err = r.firstWorking(ctx, shape.Environment, func(backend core.Backend) error {
			p, err := place(ctx, backend, shape.Shape, job)
			if err != nil {
				return err
			}
			spec := core.BoxSpec{Resources: shape.Resources, Mounts: shape.Mounts, Hidden: shape.Hidden, Awake: shape.awake}
			if spec.Layers, err = r.packages(ctx, p, shape.Shape, job); err != nil {
				return err
			}
			seed, err := r.seed(ctx, p, shape.Shape, job)
			if err != nil {
				return err
			}
			spec.Layers = append(spec.Layers, seed...)
			language := shape.Language.Describe()
			installed := map[string]installation{language.Plugin: newInstallation(language, p.toolchain, shape.Packages)}
			if err := r.addCompanions(ctx, p, shape, job, &spec, installed); err != nil {
				return err
			}
			if err := r.addProjectTools(ctx, p, shape.Shape, job, &spec, installed); err != nil {
				return err
			}
			if shape.forSession {
				spec.Resources.Disk += sessionReserve
			}
			var grants *gateway.Gateway
			if shape.Environment.Grants.Any() {
				grants = gateway.New(shape.Environment.Grants, gateway.Options{})
			}
			began = r.arrivals.beginLook(shape.Mounts)
			if s = r.fork(ctx, p, spec, shape, installed); s == nil {
				s, err = p.open(ctx, spec, grants)
			}
			if err == nil {
				s.installed = installed
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		s.resources, s.inSession = shape.Resources, shape.forSession
		s.timeZone = r.timeZone()
		s.arrivals, s.mounts, s.looked = &r.arrivals, shape.Mounts, began
		s.use(shape.Shape)
		if shape.awake {
			return s, s.stayAwake(ctx, shape.Shape)
		}
		if err := s.openViews(ctx, shape.Shape); err != nil {
			s.Close()
			return nil, err
		}
		s.link.Put(wire.WorkDir, shape.Modules)
		if shape.Language.Describe().Worker != nil && shape.Build == nil && startsEarly(shape.Shape) && len(s.interpreters) == 0 {
			s.spare = !r.boxes.Awaited(poolKey(shape))
			_, err := s.bootInterpreter(ctx, shape.Shape, bootTimeout)
			if s.spare = false; err != nil {
				s.Close()
				return nil, err
			}
		}
		return s, nil
	}
}

func (r *Runner) timeZone() string {
	if r.options.TimeZone == nil {
		return ""
	}
	return r.options.TimeZone()
}
