package runner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"slices"

	"sandbox/core"
	"sandbox/core/buildcache"
	"sandbox/core/guest/link"
	"sandbox/core/guest/wire"
	"sandbox/core/layers"
)

// These bound a build, beside the time and memory that the user's limits give it.
const (
	buildDisk    = 1 * core.GiB
	maxBuiltSize = 128 * core.MiB
	maxWarnings  = 64 * core.KiB
)

// build compiles a plan's source, or finds it in this caller's build cache, and queues the result for the box that will
// run it. If the build fails, it returns the job's outcome.
//
// The compiler has a box of its own, in which none of the caller's code runs, so that code can't change what is cached.
func (r *Runner) build(ctx context.Context, job core.Job, plan core.Plan, target *instance) (failure *core.Outcome, err error) {
	if plan.Build == nil {
		return nil, nil
	}
	target.use(job.Shape)
	var built buildcache.Build
	var found bool
	if key := buildKey(job, plan, target); target.receivesFiles() && !target.inSession {
		built, target.sealed, found = r.sealed.load(r.options.Builds, key)
	} else {
		built, found = r.options.Builds.Load(key)
	}
	if !found {
		if built, failure, err = r.compile(ctx, job, plan, buildKey(job, plan, target)); err != nil {
			return nil, err
		}
	}
	_, _ = io.WriteString(cmp.Or(job.CompileOutput, job.Stderr), built.Warnings) // a reader that is gone cancels the run at its next write
	target.built = built.Files
	return failure, nil
}

func (r *Runner) compile(ctx context.Context, job core.Job, plan core.Plan, key string) (built buildcache.Build, failure *core.Outcome, err error) {
	// Jobs with the same source, such as a request's cases, wait for one compiler.
	done, err := r.building.Wait(ctx, key)
	if err != nil {
		return built, nil, notStarted(err)
	}
	defer done()
	if built, found := r.options.Builds.Load(key); found {
		return built, nil, nil
	}
	builder := job
	builder.Build, builder.Environment.Grants = plan.Build, core.Grants{}
	builder.Mounts, builder.Hidden, builder.Variables, builder.Workdir, builder.Companions = nil, core.Hidden{}, nil, "", nil
	builder.Resources.Memory, builder.Resources.Disk = job.BuildLimits.Memory, buildDisk
	builder.Resources.Processes = max(job.Resources.Processes, toolResources.Processes)
	s, refill, err := r.take(ctx, builder, newBoxShape(builder, nil))
	if err != nil {
		return built, nil, err
	}
	defer refill()
	defer r.discard(s)

	s.link.Put(wire.WorkDir, job.Files)
	s.link.Put("", plan.Files)
	s.link.Then(link.Folder{Dir: wire.BuildDir, Files: core.MaxFiles, Bytes: maxBuiltSize, Sink: link.Keep(&built.Files)})
	printed := core.NewCapture(maxWarnings)
	s.startBuildClock(job)
	result, err := s.runStep(ctx, s.start(plan.Build.Step, nil, false), job.BuildLimits.Timeout, printed)
	if err != nil {
		return built, nil, err
	}
	built.Warnings = printed.String()
	outcome := s.outcome(result)
	if outcome.Status == core.StatusError && result.Unmetered != "" {
		return built, &outcome, nil // the code is not at fault
	}
	if outcome.Status == core.StatusOK {
		if outcome.Notes, err = s.link.Collect(); err != nil {
			return built, nil, err
		}
		if len(outcome.Notes) == 0 {
			r.options.Builds.Store(buildKey(job, plan, s), built)
			return built, nil, nil
		}
	}
	if outcome.InBuild = true; outcome.Status == core.StatusOK || outcome.Status == core.StatusError {
		outcome.Status, outcome.ExitCode = core.StatusCompileError, core.ExitCompileError
	}
	return built, &outcome, nil
}

// buildKey covers the caller, and all that a compiler can read.
func buildKey(job core.Job, plan core.Plan, s *instance) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%#v %q %q %q %s\n", job.Caller, s.identity, plan.Build.Step, seedKey(plan.Build.Seed), contentsKey(job.Shape))
	hashBlobs(hash, slices.Concat(plan.Files, job.Files))
	return fmt.Sprintf("%.20x", hash.Sum(nil))
}

func hashBlobs(hash io.Writer, blobs []core.Blob) {
	for _, blob := range blobs {
		fmt.Fprintf(hash, "%q %d\n", blob.Path, len(blob.Data))
		_, _ = hash.Write(blob.Data)
	}
}

func seedKey(seed *core.Seed) string {
	if seed == nil {
		return ""
	}
	hash := sha256.New()
	fmt.Fprintf(hash, "%q\n", seed.Step)
	hashBlobs(hash, seed.Files)
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// seed gives the layer that a build reads, such as a compiled standard library, if it has one.
func (r *Runner) seed(ctx context.Context, p placement, shape core.Shape, job *core.Job) ([]core.Layer, error) {
	if shape.Build == nil || shape.Build.Seed == nil {
		return nil, nil
	}
	layer := seedLayer(p, shape.Build.Seed)
	if cancel, found := r.preparing.Load(layer.Key); found && job != nil {
		cancel.(context.CancelFunc)()
	}
	return r.layer(ctx, layer, job, r.fillSeed(ctx, p, shape.Language.Describe().Name, shape.Build.Seed, false))
}

func seedLayer(p placement, seed *core.Seed) core.Layer {
	return core.Layer{Name: wire.SeedDir, Key: layers.Key(p.toolchain.Identity, seedKey(seed))}
}

func (r *Runner) fillSeed(ctx context.Context, p placement, name string, seed *core.Seed, inBackground bool) func(*os.Root) error {
	return func(into *os.Root) error {
		s, err := p.open(ctx, core.BoxSpec{Resources: toolResources}, nil)
		if err != nil {
			return err
		}
		defer s.Close()
		start, step := s.start(seed.Step, nil, false), &lastLine{}
		if inBackground {
			start.Nice = backgroundNice
		} else {
			defer r.announce(ctx, "preparing "+name+"'s libraries", step)()
		}
		s.link.Put("", seed.Files)
		if err := s.runTool(ctx, start, step, wire.SeedDir, into); err != nil {
			what := "the " + name + " toolchain could not prepare its libraries"
			return jobError{cmp.Or(hostFailure(what, err), core.Errorf(core.ErrUnavailable, "%s (%w): check it with `sandbox doctor`", what, err))}
		}
		return nil
	}
}
