// Package runner executes jobs on this machine: the language's plugin plans a job, and the guest in a box carries the plan out.
package runner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"
	"time"

	"sandbox/core"
	"sandbox/core/buildcache"
	"sandbox/core/layers"
	"sandbox/core/pool"
	"sandbox/core/sessionstore"
	"sandbox/core/turns"
)

// Options are a runner's parts.
type Options struct {
	// Backends gives the backends that may be used for an environment, best first. There is at least one.
	Backends func(core.Environment) ([]core.Backend, error)
	Layers   layers.Store
	Builds   buildcache.Dir
	Sessions *sessionstore.Store
	// Awake, if set, keeps the files of paused awake sessions.
	Awake *sessionstore.Store
	// Registry gives the user's settings for a language's installer.
	Registry func(context.Context, *core.Description) ([]byte, error)
	// PoolBudget bounds the memory of the boxes that wait for jobs.
	PoolBudget func() core.Size
	// TimeZone, if set, gives the value of TZ for a new box. Empty means UTC.
	TimeZone func() string
	// MayFork, if set, says whether boxes may be forked from a parent, which waits within the same budget.
	MayFork func() bool
	// Notice tells the user of something slow.
	Notice func(string)
	// FellBack is called the first time that a backend is used because a better one failed.
	FellBack func(backend, cause string)
}

// Runner implements [core.Executor].
type Runner struct {
	options Options
	// working is the set of backends that have made a box.
	working sync.Map
	// installErrors keeps, by layer, the error of a slow install for the caller's next attempt.
	installErrors sync.Map
	// bootStatus has the progress of each slow boot, by its key in the pool.
	bootStatus sync.Map
	// preparing has a way to cancel each seed that is being made at low priority, which a job must not wait for.
	preparing sync.Map
	boxes     *pool.Pool[*instance]
	// parents are interpreters. The launchers have places of their own, so that they take none of those.
	parents, launchers *parents
	live               *liveSessions
	sealed             sealedBuilds
	// turns queues the calls to each session. The store's lock alone would not keep them in order.
	turns turns.Queues[core.SessionID]
	// building queues the jobs that need one build, by its key.
	building turns.Queues[string]
	// background is the work that goes on after a job has been answered.
	background sync.WaitGroup
	arrivals   arrivals
	expiring   sync.Once
	closed     <-chan struct{}
	stop       context.CancelFunc
}

var _ core.Executor = (*Runner)(nil)

// New makes a runner. Close it before its backends.
func New(options Options) *Runner {
	r := &Runner{options: options}
	lifetime, stop := context.WithCancel(context.Background())
	r.parents, r.launchers = newParents(lifetime, &r.background), newParents(lifetime, &r.background)
	r.boxes = pool.New[*instance](pool.Options{
		Budget:    func() core.Size { return max(options.PoolBudget()-r.parents.footprint()-r.launchers.footprint(), 0) },
		MaxPerKey: 2 * runtime.NumCPU(), Calm: 20 * time.Second, Idle: 10 * time.Minute,
	})
	r.closed, r.stop = lifetime.Done(), stop
	r.live = newLiveSessions(options.Sessions.Limits, r.discard)
	return r
}

// Close returns once no box is left. No job may be running.
func (r *Runner) Close() {
	r.stop()
	r.live.close()
	r.boxes.Close()
	r.parents.retireAll()
	r.launchers.retireAll()
	r.background.Wait()
}

// Expect implements [core.Executor].
func (r *Runner) Expect(ctx context.Context, job *core.Job) {
	r.arrivals.note()
	language, cell := job.Language.Describe(), 0
	if job.Session == "" {
		shape := newBoxShape(*job, nil)
		r.boxes.For(job.Caller).Expect(poolKey(shape), r.boot(shape, nil))
	} else if hasCells(language) {
		cell = r.live.cells(core.SessionID{Owner: job.Caller, Name: job.Session}, language.Plugin) + 1
	}
	planning := *job
	planned := sync.OnceValues(func() (core.Plan, error) { return newPlan(ctx, planning, cell) })
	go planned() //nolint:errcheck // whoever waits for it gets the error
	job.Planned = func() (core.Plan, int, error) {
		plan, err := planned()
		return plan, cell, err
	}
}

// Execute implements [core.Executor].
func (r *Runner) Execute(ctx context.Context, job core.Job) (core.Outcome, error) {
	if r.ExpireSessions(); job.Planned == nil {
		r.arrivals.note()
	}
	if job.Session != "" {
		return r.executeInSession(ctx, job)
	}
	plan, err := planJob(ctx, job, 0)
	if err != nil || len(plan.Errors) > 0 {
		return syntaxErrorOutcome, err
	}
	s, refill, err := r.take(ctx, job, newBoxShape(job, nil))
	if err != nil {
		return core.Outcome{}, err
	}
	defer refill()
	defer r.discard(s)
	if failure, err := r.build(ctx, job, plan, s); failure != nil || err != nil {
		return *cmp.Or(failure, &core.Outcome{}), err
	}

	files, err := s.sendFiles(ctx, job, nil)
	if err != nil {
		return core.Outcome{}, notStarted(err)
	}
	report, err := s.run(ctx, job, plan, files.folders())
	if err == nil {
		files.finish(&report)
	}
	return report.Outcome, cmp.Or(err, report.refusal)
}

// syntaxErrorOutcome is the outcome of a job whose plan has errors.
var syntaxErrorOutcome = core.Outcome{Status: core.StatusCompileError, ExitCode: core.ExitCompileError}

func newPlan(ctx context.Context, job core.Job, cell int) (core.Plan, error) {
	source, files := core.Blob{Path: job.SourceName, Data: job.Code}, append(slices.Clip(job.Files), mountedConfigs(job)...)
	if planner, ok := job.Language.(core.GradedPlanner); ok && job.CPUTime > 0 && cell == 0 {
		return planner.PlanGraded(ctx, source, files, job.CompilerOptions, job.LastValue)
	}
	if len(job.CompilerOptions) > 0 {
		planner, ok := job.Language.(core.OptionsPlanner)
		if !ok || cell > 0 {
			return core.Plan{}, core.Errorf(core.ErrBadRequest, "%s takes no compiler options here: leave them out", job.Language.Describe().Name)
		}
		return planner.PlanWithOptions(ctx, source, files, job.CompilerOptions)
	}
	if planner, ok := job.Language.(core.ValuePlanner); ok && job.LastValue && cell == 0 {
		return planner.PlanWithValue(ctx, source, files)
	}
	return job.Language.Plan(ctx, source, files, cell)
}

// planJob uses the plan that Expect made, unless another call to the session has run since.
func planJob(ctx context.Context, job core.Job, cell int) (plan core.Plan, err error) {
	plannedFor := -1
	if job.Planned != nil {
		plan, plannedFor, err = job.Planned()
	}
	if plannedFor != cell {
		plan, err = newPlan(ctx, job, cell)
	}
	if len(plan.Errors) > 0 {
		_, _ = io.WriteString(job.Stderr, core.FormatSyntaxErrors(plan.Errors)) // the status says it too
	}
	return plan, notStarted(err)
}

// notStarted marks an error that came before any of the job's code could run. The error keeps its kind and its text.
func notStarted(err error) error {
	if err == nil {
		return nil
	}
	return core.Errorf(core.ErrNotStarted, "%w", err)
}

// Closing and starting boxes takes CPU, so it waits until the answer has been sent, or the run has turned out to be long.
const (
	answerTime = time.Millisecond
	longRun    = 50 * time.Millisecond
)

func (r *Runner) afterAnswer(task func()) {
	r.background.Go(func() {
		time.Sleep(answerTime)
		task()
	})
}

func (r *Runner) discard(s *instance) { r.afterAnswer(s.Close) }

// take returns a box for the job, and a function to call when the job is done. If the box takes longer than the job may
// wait, it goes on booting for the caller's next attempt.
func (r *Runner) take(ctx context.Context, job core.Job, shape boxShape) (s *instance, refill func(), err error) {
	bounded := ctx
	if job.Patience > 0 {
		var cancel context.CancelFunc
		bounded, cancel = context.WithTimeout(ctx, job.Patience)
		defer cancel()
	}
	boxes, key := r.boxes.For(job.Caller), poolKey(shape)
	stop := r.watchBoot(key, job)
	s, err = boxes.Take(bounded, key, r.withProgress(key, r.boot(shape, &job)))
	stop()
	if ctx.Err() == nil && bounded.Err() != nil && errors.Is(err, context.DeadlineExceeded) {
		err = r.notReady(key)
	}
	if err != nil {
		return nil, nil, notStarted(err)
	}
	footprint := s.footprint
	replace := func() { boxes.Refill(key, footprint, r.boot(shape, nil)) }
	early := time.AfterFunc(longRun, replace)
	return s, func() {
		if early.Stop() {
			r.afterAnswer(replace)
		}
	}, nil
}

// poolKey is the same for shapes whose boxes are interchangeable. The revision covers what config says of the environment.
func poolKey(shape boxShape) string {
	purpose := "run"
	if shape.withTerminal {
		purpose = "terminal"
	}
	if shape.forSession {
		purpose = "session"
	}
	if shape.awake {
		purpose = fmt.Sprint("awake ", shape.Environment.Grants.Any())
	}
	if shape.Build != nil {
		purpose = "build " + seedKey(shape.Build.Seed)
	}
	// A box gets the request's variables and workdir only with its job, so only their presence makes it different.
	return fmt.Sprintf("%q %s %#v %q %t %s", []string{purpose, shape.Language.Describe().Name, shape.SourceName, shape.Environment.Name, shape.Revision},
		contentsKey(shape.Shape), shape.Mounts, shape.Hidden, startsEarly(shape.Shape), shape.companionsKey())
}

// contentsKey identifies what is in a box, apart from its environment's settings. It is part of the stored build key.
func contentsKey(shape core.Shape) string {
	modules := sha256.New()
	hashBlobs(modules, shape.Modules)
	return fmt.Sprintf("%q %q %d %x", shape.Language.Describe().Revision, shape.Packages, shape.Resources, modules.Sum(nil))
}
