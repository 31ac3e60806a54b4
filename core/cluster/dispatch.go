package cluster

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"sandbox/core"
)

const (
	// maxAttempts keeps a job that brings its workers down from doing so to all of them.
	maxAttempts = 4
	// maxUnanswered is how many pings may go unanswered. Together they take a little longer than lostAfter.
	maxUnanswered = 3
	// firstCheck is when a run that nobody has claimed first checks that somebody could.
	firstCheck = 50 * time.Millisecond
	// installTime is how long a worker may go on installing for a caller who was told to retry.
	installTime = 15 * time.Minute
	// maxReport bounds one report: an outcome with all its files, in base64.
	maxReport = 128 << 20
)

// run is the dispatcher's side of one job. Only one goroutine uses it.
type run struct {
	dispatcher *Dispatcher
	job        core.Job
	order      []byte
	route      string
	key        string
	inbox      chan *nats.Msg
	// claimed, if set, is called with the worker's name before the worker gets the job.
	claimed func(worker string) error

	ticket uint64
	queued time.Time
	// unanswered counts the pings in a row that no worker of this route has answered.
	unanswered int
	attempt    *attempt
	attempts   int
	// delivered counts the attempts that were sent the whole order. Only those can have run any code.
	delivered int
	cancelled bool
	// hadEffect is true once the job may have changed something outside its box.
	hadEffect bool
}

// attempt is one worker's try at a run.
type attempt struct {
	worker, id string
	lastSeen   time.Time
	// received counts the bytes of its stream, and partial is the last line so far.
	received int
	partial  []byte
	hasOrder bool
}

func (d *Dispatcher) newRun(job core.Job, o order, route string) *run {
	return &run{dispatcher: d, job: job, order: encode(o), route: o.queue(route), key: core.NewID(), inbox: make(chan *nats.Msg, 128)}
}

// execute queues the run and answers its workers, until one sends a last report or none can.
func (r *run) execute(ctx context.Context) (last report, err error) {
	r.dispatcher.runs.Store(r.key, r.inbox)
	defer func() {
		if errors.Is(last.Failure.err(), core.ErrNotReady) {
			go r.recordInstallConnections()
		} else {
			r.dispatcher.runs.Delete(r.key)
		}
	}()
	if err := r.enqueue(ctx); err != nil {
		return last, err
	}
	check := time.NewTimer(firstCheck)
	defer check.Stop()
	for cancellation := ctx.Done(); ; {
		select {
		case request := <-r.inbox:
			if last, err = r.answer(request); err != nil || last.Outcome != nil || last.Failure != nil {
				return last, err
			}
		case <-cancellation:
			cancellation, r.cancelled = nil, true
			if r.attempt == nil {
				return last, r.withdraw(ctx.Err())
			}
			_ = r.dispatcher.conn.nats.Publish(stopSubject+r.attempt.worker, []byte(r.attempt.id)) // the answer to its next heartbeat says so too
		case <-check.C:
			if err := r.review(ctx); err != nil {
				return last, r.withdraw(err)
			}
			check.Reset(heartbeat)
		}
	}
}

// outcome turns the end of a run into the executor's answer. It says that no code started only if that is true of
// every attempt.
func (r *run) outcome(last report, err error) (core.Outcome, error) {
	if err == nil && last.Outcome != nil {
		return *last.Outcome, nil
	}
	mayHaveRun := r.delivered
	if err == nil {
		if err = last.Failure.err(); last.Failure.NotStarted {
			mayHaveRun--
		}
	}
	switch {
	case mayHaveRun <= 0:
		err = notStarted(err)
	case r.delivered > 1 && errors.Is(err, core.ErrNotReady):
		// That error would tell the caller that the code has not run.
		err = core.Errorf(core.ErrUnavailable, "a worker was lost during the run, and the next one is still preparing its packages, libraries or image: try again in a minute")
	}
	return core.Outcome{}, err
}

func (r *run) enqueue(ctx context.Context) error {
	conn := r.dispatcher.conn
	ctx, cancel := conn.within(ctx, lostAfter)
	defer cancel()
	ack, err := conn.js.Publish(ctx, jobsSubject+r.route, encode(ticket{Front: r.dispatcher.id, Run: r.key}), jetstream.WithRetryAttempts(0))
	if errors.Is(err, jetstream.ErrNoStreamResponse) {
		if _, err = conn.stream(ctx); err == nil {
			ack, err = conn.js.Publish(ctx, jobsSubject+r.route, encode(ticket{Front: r.dispatcher.id, Run: r.key}))
		}
	}
	if err != nil {
		return conn.unavailable(err)
	}
	r.ticket, r.queued = ack.Sequence, time.Now()
	return nil
}

// withdraw takes the ticket out of the queue's count. One that stays is dropped by the worker that pulls it.
func (r *run) withdraw(reason error) error {
	go func() {
		ctx, cancel := r.dispatcher.conn.within(context.Background(), lostAfter)
		defer cancel()
		if stream, err := r.dispatcher.conn.stream(ctx); err == nil {
			_ = stream.DeleteMsg(ctx, r.ticket)
		}
	}()
	return reason
}

// review returns an error if the run can't go on.
func (r *run) review(ctx context.Context) error {
	conn := r.dispatcher.conn
	switch steady := conn.stateAge(); {
	case !conn.nats.IsConnected() && (r.cancelled || steady > maxOutage || r.attempt == nil && steady > lostAfter):
		return conn.unavailable(nats.ErrDisconnected)
	case !conn.nats.IsConnected() || len(r.inbox) > 0:
		return nil
	case r.attempt != nil && !r.isLost():
		return nil
	case r.attempt != nil:
		if err := r.mayRetry(); err != nil {
			return err
		}
	}
	ctx, cancel := conn.within(ctx, requestTimeout)
	defer cancel()
	if r.isUnserved(ctx) {
		return r.noWorker()
	}
	if r.needsTicket(ctx) {
		_ = r.enqueue(ctx) // the next review tries again
	}
	return nil
}

// needsTicket is true if a worker that could not reach us has dropped the ticket, or if NATS may have restarted: then the
// ticket's number may be another's, or one that is never delivered. An extra ticket is harmless.
func (r *run) needsTicket(ctx context.Context) bool {
	if len(r.inbox) > 0 {
		return false
	}
	if r.dispatcher.conn.stateAge() < time.Since(r.queued) {
		return true
	}
	stream, err := r.dispatcher.conn.stream(ctx)
	if err == nil {
		_, err = stream.GetMsg(ctx, r.ticket)
	}
	return errors.Is(err, jetstream.ErrMsgNotFound)
}

// isUnserved pings the route's workers. NATS knows at once when a worker's process has ended, but takes minutes to notice
// that a machine has died, so silence counts too.
func (r *run) isUnserved(ctx context.Context) bool {
	conn := r.dispatcher.conn
	_, err := conn.nats.RequestWithContext(ctx, servesSubject+r.route, nil)
	if errors.Is(err, context.DeadlineExceeded) {
		r.unanswered++
	} else {
		r.unanswered = 0
	}
	absent := errors.Is(err, nats.ErrNoResponders) || r.unanswered >= maxUnanswered
	// Workers need a moment to find a server that has just come back.
	return absent && conn.nats.IsConnected() && conn.stateAge() > requestTimeout && len(r.inbox) == 0
}

func (r *run) isLost() bool {
	return min(time.Since(r.attempt.lastSeen), r.dispatcher.conn.stateAge()) > lostAfter
}

func (r *run) mayRetry() error {
	switch {
	case r.cancelled:
		return context.Canceled
	case r.job.Session != "":
		return core.Errorf(core.ErrUnavailable, "the worker %s, which holds the session %q, was lost during the call, so its variables are gone: wait for it to return, or close the session", r.attempt.worker, r.job.Session)
	case r.hadEffect:
		return core.Errorf(core.ErrUnavailable, "the worker %s was lost during the run, which had reached outside its box and so was not tried again: check what it did before you send it again", r.attempt.worker)
	case r.attempts >= maxAttempts:
		return core.Errorf(core.ErrUnavailable, "%d workers were lost during this run: check their logs", r.attempts)
	}
	return nil
}

func (r *run) noWorker() error {
	if route, extended := strings.CutPrefix(r.route, extendedPrefix); extended {
		return fmt.Errorf("%w. A worker of an earlier release does not count, because it can't take memory, disk, cpu_time, cases, env or workdir: upgrade it, or leave those out", r.noWorkerFor(route))
	}
	return r.noWorkerFor(r.route)
}

func (r *run) noWorkerFor(route string) error {
	if worker, assigned := strings.CutPrefix(route, workerRoute("")); assigned {
		return core.Errorf(core.ErrUnavailable, "the worker %s, which holds the session %q, is lost: wait for it to return, or close the session", worker, r.job.Session)
	}
	wanted := r.job.Language.Describe().Name
	if name := r.job.Environment.Name; name != "" {
		wanted += fmt.Sprintf(" in the environment %q as it is configured here", name)
	}
	return core.Errorf(core.ErrUnavailable, "no worker is there to run %s: start one with `sandbox worker --nats URL`, then try again", wanted)
}

// answer serves one request, and gives the last report once that has come.
func (r *run) answer(request *nats.Msg) (last report, err error) {
	verb, id := request.Header.Get(headerVerb), request.Header.Get(headerAttempt)
	offset, _ := strconv.Atoi(request.Header.Get(headerOffset))
	if r.attempt == nil || r.attempt.id != id {
		if verb != verbRead || offset != 0 {
			respond(request, answerGone, nil)
			return last, nil
		}
		if r.attempt != nil && !r.isLost() {
			respond(request, answerLater, nil)
			return last, nil
		}
		if err := r.claim(&attempt{worker: request.Header.Get(headerWorker), id: id}); err != nil {
			respond(request, answerGone, nil)
			return last, err
		}
	}
	// Passing output on can take long, which must not count as silence of the worker.
	defer func() { r.attempt.lastSeen = time.Now() }()
	switch verb {
	case verbRead:
		rest := r.order[min(max(offset, 0), len(r.order)):]
		size := min(len(rest), r.dispatcher.conn.chunk())
		if size == len(rest) && !r.attempt.hasOrder {
			r.attempt.hasOrder = true
			r.delivered++
		}
		_ = request.RespondMsg(&nats.Msg{Header: nats.Header{headerSize: {strconv.Itoa(len(r.order))}}, Data: rest[:size]})
	case verbWitness:
		r.witness(request)
	case verbReport:
		if last, err = r.receive(offset, request.Data); r.cancelled {
			respond(request, answerStop, nil)
		} else {
			respond(request, "", nil)
		}
	}
	return last, err
}

func (r *run) claim(next *attempt) error {
	if r.attempt != nil {
		if err := r.mayRetry(); err != nil {
			return err
		}
		r.job.Restart()
	}
	r.attempt = next
	r.attempts++
	if r.claimed != nil {
		return r.claimed(next.worker)
	}
	return nil
}

// witness records a connection before the worker makes it. That is also how the dispatcher knows if a job had an effect.
func (r *run) witness(request *nats.Msg) {
	var connection core.Connection
	err := json.Unmarshal(request.Data, &connection)
	if err == nil {
		r.hadEffect = r.hadEffect || (connection.Allowed && r.job.Environment.Grants.Mutating())
		err = r.job.Witness(connection)
	}
	respond(request, "", encode(newFailure(err)))
}

func (r *run) recordInstallConnections() {
	defer r.dispatcher.runs.Delete(r.key)
	r.order, r.job.Code, r.job.Files = nil, nil, nil
	for end := time.After(installTime); ; {
		select {
		case request := <-r.inbox:
			if request.Header.Get(headerVerb) == verbWitness {
				r.witness(request)
			} else {
				respond(request, answerGone, nil)
			}
		case <-end:
			return
		}
	}
}

// receive takes more of the worker's stream, unless it has had these bytes before.
func (r *run) receive(offset int, data []byte) (last report, err error) {
	a := r.attempt
	if offset != a.received {
		return last, nil
	}
	a.received += len(data)
	for {
		end, rest, whole := bytes.Cut(data, []byte("\n"))
		if a.partial, data = append(a.partial, end...), rest; len(a.partial) > maxReport {
			return last, fmt.Errorf("the worker %s sent a report that is too large", a.worker)
		}
		if !whole {
			return last, nil
		}
		last = report{}
		if err := json.Unmarshal(a.partial, &last); err != nil {
			return last, fmt.Errorf("the worker %s sent a malformed report: %w", a.worker, err)
		}
		a.partial = a.partial[:0]
		r.pass(cmp.Or(r.job.CompileOutput, r.job.Stderr), last.CompileOutput)
		r.pass(r.job.Stdout, last.Stdout)
		r.pass(r.job.Stderr, last.Stderr)
	}
}

func (r *run) pass(to io.Writer, output []byte) {
	if len(output) > 0 {
		_, err := to.Write(output)
		r.cancelled = r.cancelled || err != nil
	}
}
