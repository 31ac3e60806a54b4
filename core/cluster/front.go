package cluster

import (
	"cmp"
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

// Front implements [core.Executor] with workers.
type Front struct {
	conn   *Connection
	id     string
	limits func() core.SessionLimits
	// runs has the inbox of each run that is under way, by a key of its own.
	runs  sync.Map
	turns turns.Queues[core.SessionID]

	mu   sync.Mutex
	pins jetstream.KeyValue
	// pinsLast is how long the bucket is known to keep a pin.
	pinsLast time.Duration
}

var _ core.Executor = (*Front)(nil)

// NewFront answers workers until the connection is closed.
func NewFront(conn *Connection, limits func() core.SessionLimits) (*Front, error) {
	f := &Front{conn: conn, id: core.NewID(), limits: limits}
	_, err := conn.nats.Subscribe(frontSubject+f.id, func(request *nats.Msg) {
		inbox, ok := f.runs.Load(request.Header.Get(headerRun))
		if !ok {
			respond(request, answerGone, nil)
			return
		}
		select {
		case inbox.(chan *nats.Msg) <- request:
		default: // the worker asks again
		}
	})
	return f, err
}

// respond does not mind a lost answer, as the worker asks again.
func respond(request *nats.Msg, answer string, data []byte) {
	_ = request.RespondMsg(&nats.Msg{Header: nats.Header{headerAnswer: {answer}}, Data: data})
}

// Expect implements [core.Executor]. Workers keep their own pools.
func (*Front) Expect(context.Context, *core.Job) {}

// Execute implements [core.Executor].
func (f *Front) Execute(ctx context.Context, job core.Job) (core.Outcome, error) {
	o := order{
		Language: job.Language.Describe().Name, Environment: job.Environment.Name, SourceName: job.SourceName, Resources: job.Resources,
		Modules: job.Modules, Files: job.Files, Packages: job.Packages, Preload: job.Environment.Preload, Args: job.Args, Code: job.Code,
		Timeout: job.Timeout, Patience: job.Patience, BuildLimits: job.BuildLimits, KeepFiles: job.KeepFiles, Caller: job.Caller, Session: job.Session,
	}
	o.Route = route(o.Language, job.Environment)
	if job.Stdin != nil {
		var err error
		if o.Stdin, err = io.ReadAll(io.LimitReader(job.Stdin, int64(core.MaxInputSize)+1)); err != nil {
			return core.Outcome{}, err
		}
		if core.Size(len(o.Stdin)) > core.MaxInputSize {
			return core.Outcome{}, core.ErrInputTooLarge
		}
	}
	if job.Session != "" {
		return f.executeInSession(ctx, job, o)
	}
	last, err := f.newRun(job, o, o.Route).see(ctx)
	return last.outcome(err)
}

func (r report) outcome(err error) (core.Outcome, error) {
	if err != nil || r.Outcome == nil {
		return core.Outcome{}, cmp.Or(err, r.Failure.err())
	}
	return *r.Outcome, nil
}

// Status is the state of the workers and their queue.
type Status struct {
	Workers []WorkerStatus
	// Queued counts the jobs that no worker has yet.
	Queued int
}

// Status asks every worker.
func (f *Front) Status(ctx context.Context) (Status, error) {
	workers, err := f.gather()
	if err != nil {
		return Status{}, f.conn.unavailable(err)
	}
	ctx, cancel := f.conn.within(ctx, lostAfter)
	defer cancel()
	stream, err := f.conn.stream(ctx)
	if err != nil {
		return Status{}, f.conn.unavailable(err)
	}
	// The stream's own count is no use: a server that was killed comes back with tickets that no consumer delivers again.
	status, consumers := Status{Workers: workers}, stream.ListConsumers(ctx)
	for consumer := range consumers.Info() {
		status.Queued += int(consumer.NumPending) + consumer.NumAckPending
	}
	if err := consumers.Err(); err != nil {
		return Status{}, f.conn.unavailable(err)
	}
	for _, worker := range workers {
		status.Queued = max(0, status.Queued-worker.Busy)
	}
	return status, nil
}

func (f *Front) gather() ([]WorkerStatus, error) {
	answers, err := f.conn.nats.SubscribeSync(f.conn.nats.NewInbox())
	if err != nil {
		return nil, err
	}
	defer answers.Unsubscribe() //nolint:errcheck // it fails only on a closed connection
	if err := f.conn.nats.PublishRequest(statusSubject, answers.Subject, nil); err != nil {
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
func (f *Front) Survey(ctx context.Context, languages []core.Language, _ core.Resources, _ core.Environment) (core.BackendStatus, []core.LanguageStatus) {
	status, err := f.Status(ctx)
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
