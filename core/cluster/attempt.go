package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"sandbox/core"
)

// errGone means that the dispatcher no longer wants this attempt, and errLater that another worker has the run.
var (
	errGone  = errors.New("the dispatcher has given this run up")
	errLater = errors.New("another worker has this run")
)

// dispatcherClient makes a worker's requests to the dispatcher, for one attempt.
type dispatcherClient struct {
	conn            *Connection
	ticket          ticket
	worker, attempt string
}

// request sends a request, and repeats it until it is answered or NATS has been out for too long.
func (c *dispatcherClient) request(verb string, offset int, data []byte) (*nats.Msg, error) {
	for began := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		ctx, cancel := c.conn.within(context.Background(), requestTimeout)
		answer, err := c.conn.nats.RequestMsgWithContext(ctx, &nats.Msg{Subject: dispatcherSubject + c.ticket.Front, Data: data, Header: nats.Header{
			headerRun: {c.ticket.Run}, headerWorker: {c.worker}, headerAttempt: {c.attempt}, headerVerb: {verb}, headerOffset: {strconv.Itoa(offset)},
		}})
		cancel()
		switch {
		case err == nil && answer.Header.Get(headerAnswer) == answerGone:
			return nil, errGone
		case err == nil && answer.Header.Get(headerAnswer) == answerLater:
			return nil, errLater
		case err == nil || time.Since(began) > maxOutage:
			return answer, err
		case errors.Is(err, nats.ErrNoResponders) && c.conn.stateAge() > lostAfter && (verb == verbRead || time.Since(began) > lostAfter):
			// The dispatcher has ended. A ticket is dropped at once, since a dispatcher that is only cut off queues it again.
			return nil, errGone
		}
	}
}

func (c *dispatcherClient) readOrder() (o order, err error) {
	var text []byte
	for size := 1; len(text) < size; {
		answer, err := c.request(verbRead, len(text), nil)
		if err != nil {
			return o, err
		}
		if len(answer.Data) == 0 {
			return o, errGone
		}
		size, _ = strconv.Atoi(answer.Header.Get(headerSize)) // a wrong size makes wrong JSON
		text = append(text, answer.Data...)
	}
	err = json.Unmarshal(text, &o)
	return o, err
}

func (c *dispatcherClient) witness(connection core.Connection) error {
	answer, err := c.request(verbWitness, 0, encode(connection))
	if err != nil {
		return errors.New("the connection could not be recorded, because the dispatcher can't be reached")
	}
	var refusal *failure
	if err := json.Unmarshal(answer.Data, &refusal); err != nil {
		return err
	}
	return refusal.err()
}

// work handles one ticket. If the acknowledgement is lost, the ticket is redelivered and the dispatcher says that it is gone.
func (w *Worker) work(message jetstream.Msg) {
	dispatcher := &dispatcherClient{conn: w.Connection, worker: w.Name, attempt: core.NewID()}
	if json.Unmarshal(message.Data(), &dispatcher.ticket) != nil {
		_ = message.Term()
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	// The dispatcher may cancel as soon as it has the claim.
	w.cancels.Store(dispatcher.attempt, cancel)
	defer w.cancels.Delete(dispatcher.attempt)
	o, err := dispatcher.readOrder()
	if errors.Is(err, errLater) {
		_ = message.NakWithDelay(heartbeat)
		return
	}
	if err == nil {
		reports := newReporter(dispatcher, cancel, func() { _ = message.InProgress() })
		reports.finish(w.execute(ctx, o, dispatcher, reports))
	}
	_ = message.Ack()
}

func (w *Worker) execute(ctx context.Context, o order, dispatcher *dispatcherClient, reports *reporter) report {
	job, err := w.job(ctx, o)
	if err != nil {
		return report{Failure: newFailure(notStarted(err))}
	}
	job.ID, job.Witness = dispatcher.ticket.Run, dispatcher.witness
	job.Stdout = writerFunc(func(p []byte) { reports.add(report{Stdout: p}) })
	job.Stderr = writerFunc(func(p []byte) { reports.add(report{Stderr: p}) })
	if o.CompileOutput {
		job.CompileOutput = writerFunc(func(p []byte) { reports.add(report{CompileOutput: p}) })
	}
	id := core.SessionID{Owner: o.Caller, Name: o.Session}
	if o.NewSession {
		_ = w.Executor.CloseSession(ctx, id) // there is seldom one
	}
	outcome, err := w.Executor.Execute(ctx, job)
	last := report{Failure: newFailure(err)}
	if err == nil {
		last.Outcome = &outcome
	}
	if o.Session != "" {
		if session, err := w.Executor.FindSession(context.WithoutCancel(ctx), id); err == nil {
			last.Session = &session
		}
	}
	return last
}

// job turns an order into a job, with this machine's plugin, grants and secrets.
func (w *Worker) job(ctx context.Context, o order) (core.Job, error) {
	settings, err := w.Settings.Settings()
	if err != nil {
		return core.Job{}, core.Errorf(core.ErrUnavailable, "on the worker %s: %v", w.Name, err)
	}
	if err := settings.CheckCeilings(o.Box.Memory, o.Box.Disk); err != nil {
		return core.Job{}, fmt.Errorf("on the worker %s, %w", w.Name, err)
	}
	environment := settings.Environments[o.Environment]
	if bare := environment.ToolchainOnly(); route(o.Language, bare) == o.Route {
		environment = bare // A toolchain's parser gets none of the grants.
	}
	language, err := w.Languages.Lookup(ctx, o.Language)
	if err != nil || route(o.Language, environment) != o.Route {
		return core.Job{}, core.Errorf(core.ErrUnavailable, "the worker %s lacks %s, or the environment %q as the dispatcher has it: give both the same plugins and environments", w.Name, o.Language, o.Environment)
	}
	environment.Preload = o.Preload
	job := core.Job{
		Shape: core.Shape{
			Language: language, SourceName: o.SourceName, Resources: o.Resources, Environment: environment, Modules: o.Modules, Packages: o.Packages,
			Revision: fmt.Sprint(settings.Revision, o.Preload, o.Route), Variables: o.Variables, Workdir: o.Workdir,
		},
		Code: o.Code, Args: o.Args, Files: o.Files, Timeout: o.Timeout, BuildLimits: o.BuildLimits, KeepFiles: o.KeepFiles,
		LastValue: o.LastValue, Patience: o.Patience, Caller: o.Caller, Session: o.Session, SessionBox: o.Box, CPUTime: o.CPUTime,
	}
	job.CompilerOptions = o.CompilerOptions
	if o.Companions {
		job.Companions = core.Companions(ctx, w.Languages, language)
	}
	if len(o.Stdin) > 0 {
		job.Stdin = bytes.NewReader(o.Stdin)
	}
	return job, nil
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}
