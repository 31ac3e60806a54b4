package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"sandbox/core"
	"sandbox/core/turns"
)

// gatherTime is how long workers have to say that they are there.
const gatherTime = 200 * time.Millisecond

// Dispatcher implements [core.Executor] by sending jobs to workers.
type Dispatcher struct {
	conn   *Connection
	id     string
	limits func() core.SessionLimits
	// runs has the inbox of each run that is under way, by a key of its own.
	runs  sync.Map
	turns turns.Queues[core.SessionID]

	mu          sync.Mutex
	assignments jetstream.KeyValue
	// assignmentTTL is how long the bucket is known to keep an assignment.
	assignmentTTL time.Duration
}

var _ core.Executor = (*Dispatcher)(nil)

// Front is the released name of [Dispatcher].
type Front = Dispatcher

// NewFront is the released name of [NewDispatcher].
func NewFront(conn *Connection, limits func() core.SessionLimits) (*Front, error) {
	return NewDispatcher(conn, limits)
}

// NewDispatcher returns a dispatcher that answers workers until the connection is closed.
func NewDispatcher(conn *Connection, limits func() core.SessionLimits) (*Dispatcher, error) {
	d := &Dispatcher{conn: conn, id: core.NewID(), limits: limits}
	_, err := conn.nats.Subscribe(dispatcherSubject+d.id, func(request *nats.Msg) {
		inbox, ok := d.runs.Load(request.Header.Get(headerRun))
		if !ok {
			respond(request, answerGone, nil)
			return
		}
		select {
		case inbox.(chan *nats.Msg) <- request:
		default: // the worker asks again
		}
	})
	return d, err
}

// respond ignores errors, because a worker that gets no answer asks again.
func respond(request *nats.Msg, answer string, data []byte) {
	_ = request.RespondMsg(&nats.Msg{Header: nats.Header{headerAnswer: {answer}}, Data: data})
}

// Expect implements [core.Executor]. Workers keep their own pools.
func (*Dispatcher) Expect(context.Context, *core.Job) {}

// Execute implements [core.Executor].
func (d *Dispatcher) Execute(ctx context.Context, job core.Job) (core.Outcome, error) {
	outcome, err := d.dispatch(ctx, job)
	if job.Sink != nil {
		saveFiles(job.Sink, &outcome)
	}
	return outcome, err
}

func (d *Dispatcher) dispatch(ctx context.Context, job core.Job) (core.Outcome, error) {
	switch {
	case len(job.Mounts) > 0:
		return core.Outcome{}, notStarted(core.Errorf(core.ErrBadRequest,
			"this server runs code on workers, which can't mount its folders: copy up to %s of files with from, or use a server without --nats", core.MaxInputSize))
	case job.Terminal != nil || job.Attach != nil:
		return core.Outcome{}, notStarted(core.Errorf(core.ErrBadRequest, "this server runs code on workers, which have no terminals or signals: use a server without --nats"))
	case job.Inputs != nil:
		return core.Outcome{}, notStarted(core.Errorf(core.ErrBadRequest,
			"this server runs code on workers, which take at most %d plain files and %s, without links, executables or empty folders: send less, send an archive, or use a server without --nats", core.MaxFiles, core.MaxInputSize))
	}
	o := order{
		Language: job.Language.Describe().Name, Environment: job.Environment.Name, SourceName: job.SourceName, Resources: job.Resources,
		Modules: job.Modules, Files: job.Files, Packages: job.Packages, Preload: job.Environment.Preload, Args: job.Args, Code: job.Code,
		Timeout: job.Timeout, Patience: job.Patience, BuildLimits: job.BuildLimits, KeepFiles: job.KeepFiles, Caller: job.Caller, Session: job.Session,
		Companions: len(job.Companions) > 0, LastValue: job.LastValue, Variables: job.Variables, Workdir: job.Workdir, Box: job.SessionBox,
		CPUTime: job.CPUTime, CompileOutput: job.CompileOutput != nil,
	}
	o.Route, o.CompilerOptions = route(o.Language, job.Environment), job.CompilerOptions
	if job.Stdin != nil {
		var err error
		if o.Stdin, err = io.ReadAll(io.LimitReader(job.Stdin, int64(core.MaxInputSize)+1)); err != nil {
			return core.Outcome{}, notStarted(err)
		}
		if core.Size(len(o.Stdin)) > core.MaxInputSize {
			return core.Outcome{}, notStarted(core.ErrInputTooLarge)
		}
	}
	if job.Session != "" {
		return d.executeInSession(ctx, job, o)
	}
	r := d.newRun(job, o, o.Route)
	return r.outcome(r.execute(ctx))
}

// Status is the state of the workers and their queue.
type Status struct {
	Workers []WorkerStatus
	// Queued counts the jobs that no worker has yet.
	Queued int
}

// Status asks every worker.
func (d *Dispatcher) Status(ctx context.Context) (Status, error) {
	workers, err := d.gather()
	if err != nil {
		return Status{}, d.conn.unavailable(err)
	}
	ctx, cancel := d.conn.within(ctx, lostAfter)
	defer cancel()
	stream, err := d.conn.stream(ctx)
	if err != nil {
		return Status{}, d.conn.unavailable(err)
	}
	// The stream's own count is no use: a server that was killed comes back with tickets that no consumer delivers again.
	status, consumers := Status{Workers: workers}, stream.ListConsumers(ctx)
	for consumer := range consumers.Info() {
		status.Queued += int(consumer.NumPending) + consumer.NumAckPending
	}
	if err := consumers.Err(); err != nil {
		return Status{}, d.conn.unavailable(err)
	}
	for _, worker := range workers {
		status.Queued = max(0, status.Queued-worker.Busy)
	}
	return status, nil
}

func (d *Dispatcher) gather() ([]WorkerStatus, error) {
	answers, err := d.conn.nats.SubscribeSync(d.conn.nats.NewInbox())
	if err != nil {
		return nil, err
	}
	defer answers.Unsubscribe() //nolint:errcheck // it fails only on a closed connection
	if err := d.conn.nats.PublishRequest(statusSubject, answers.Subject, nil); err != nil {
		return nil, err
	}
	var workers []WorkerStatus
	// The first answer may take longer, since NATS says at once if nobody listens.
	for wait := requestTimeout; ; wait = gatherTime {
		answer, err := answers.NextMsg(wait)
		if errors.Is(err, nats.ErrTimeout) || errors.Is(err, nats.ErrNoResponders) {
			slices.SortFunc(workers, func(a, b WorkerStatus) int { return strings.Compare(a.Name, b.Name) })
			return workers, nil
		}
		var worker WorkerStatus
		if err == nil {
			err = json.Unmarshal(answer.Data, &worker)
		}
		if err != nil {
			return nil, err
		}
		workers = append(workers, worker)
	}
}

// Survey implements [core.Executor]. A language can run if any worker can run it.
func (d *Dispatcher) Survey(ctx context.Context, languages []core.Language, _ core.Resources, _ core.Environment) (core.BackendStatus, []core.LanguageStatus) {
	status, err := d.Status(ctx)
	if err == nil && len(status.Workers) == 0 {
		err = errors.New("no worker is connected: start one with `sandbox worker --nats URL`")
	}
	var backend core.BackendStatus
	if err != nil {
		backend.Problem = err.Error()
	} else {
		backend = status.Workers[0].Backend
	}
	statuses := make([]core.LanguageStatus, len(languages))
	for i, language := range languages {
		d := language.Describe()
		statuses[i] = core.LanguageStatus{Name: d.Name, Aliases: d.Aliases, Extensions: d.Extensions, Problem: "no worker can run " + d.Name + ": start one that has its toolchain"}
		for _, worker := range status.Workers {
			if j := slices.IndexFunc(worker.Languages, func(l core.LanguageStatus) bool { return l.Name == d.Name && l.Problem == "" }); j >= 0 {
				statuses[i] = worker.Languages[j]
			}
		}
	}
	return backend, statuses
}
