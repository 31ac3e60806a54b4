package cluster

import (
	"bytes"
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
	// maxUnanswered calls for a worker take a little longer than lostAfter.
	maxUnanswered = 3
	// firstLook is when a run that nobody has claimed first checks that somebody could.
	firstLook = 50 * time.Millisecond
	// installTime is how long a worker may go on installing for a caller who was told to retry.
	installTime = 15 * time.Minute
	// maxReport bounds one report: an outcome with all its files, in base64.
	maxReport = 128 << 20
)

// run is the front's side of one job. One goroutine has it.
type run struct {
	front *Front
	job   core.Job
	order []byte
	route string
	key   string
	inbox chan *nats.Msg
	// claimed, if set, hears of the worker before that gets the job.
	claimed func(worker string) error

	ticket uint64
	queued time.Time
	// unanswered counts the calls in a row for a worker of this route that none has answered.
	unanswered int
	attempt    *attempt
	attempts   int
	cancelled  bool
	// hadEffect holds once the job may have changed something outside its box.
	hadEffect bool
}

// attempt is one worker's go at a run.
type attempt struct {
	worker, id string
	heard      time.Time
	// received counts the bytes of its stream, and partial is the last line so far.
	received int
	partial  []byte
}

func (f *Front) newRun(job core.Job, o order, route string) *run {
	return &run{front: f, job: job, order: encode(o), route: route, key: core.NewID(), inbox: make(chan *nats.Msg, 128)}
}

// see queues the run and answers its workers, until one sends a last report or none can.
func (r *run) see(ctx context.Context) (last report, err error) {
	r.front.runs.Store(r.key, r.inbox)
	defer func() {
		if errors.Is(last.Failure.err(), core.ErrNotReady) {
			go r.witnessInstall()
		} else {
			r.front.runs.Delete(r.key)
		}
	}()
	if err := r.enqueue(ctx); err != nil {
		return last, err
	}
	look := time.NewTimer(firstLook)
	defer look.Stop()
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
			_ = r.front.conn.nats.Publish(stopSubject+r.attempt.worker, []byte(r.attempt.id)) // the answer to its next heartbeat says so too
		case <-look.C:
			if err := r.review(ctx); err != nil {
				return last, r.withdraw(err)
			}
			look.Reset(heartbeat)
		}
	}
}

func (r *run) enqueue(ctx context.Context) error {
	conn := r.front.conn
	ctx, cancel := conn.within(ctx, lostAfter)
	defer cancel()
	ack, err := conn.js.Publish(ctx, jobsSubject+r.route, encode(ticket{Front: r.front.id, Run: r.key}), jetstream.WithRetryAttempts(0))
	if errors.Is(err, jetstream.ErrNoStreamResponse) {
		if _, err = conn.stream(ctx); err == nil {
			ack, err = conn.js.Publish(ctx, jobsSubject+r.route, encode(ticket{Front: r.front.id, Run: r.key}))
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
		ctx, cancel := r.front.conn.within(context.Background(), lostAfter)
		defer cancel()
		if stream, err := r.front.conn.stream(ctx); err == nil {
			_ = stream.DeleteMsg(ctx, r.ticket)
		}
	}()
	return reason
}

// review says why the run can't go on, if it can't.
func (r *run) review(ctx context.Context) error {
	conn := r.front.conn
	switch steady := conn.steadyFor(); {
	case !conn.nats.IsConnected() && (r.cancelled || steady > outage || r.attempt == nil && steady > lostAfter):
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

// needsTicket holds if a worker that could not reach us has dropped the ticket, or if NATS may have restarted: then the
// ticket's number may be another's, or one that is never delivered. A ticket too many is harmless.
func (r *run) needsTicket(ctx context.Context) bool {
	if len(r.inbox) > 0 {
		return false
	}
	if r.front.conn.steadyFor() < time.Since(r.queued) {
		return true
	}
	stream, err := r.front.conn.stream(ctx)
	if err == nil {
		_, err = stream.GetMsg(ctx, r.ticket)
	}
	return errors.Is(err, jetstream.ErrMsgNotFound)
}

// isUnserved calls for a worker. NATS knows at once of one whose process has ended, but takes minutes to miss one whose
// machine has, so silence counts too.
func (r *run) isUnserved(ctx context.Context) bool {
	conn := r.front.conn
	_, err := conn.nats.RequestWithContext(ctx, servesSubject+r.route, nil)
	if errors.Is(err, context.DeadlineExceeded) {
		r.unanswered++
	} else {
		r.unanswered = 0
	}
	absent := errors.Is(err, nats.ErrNoResponders) || r.unanswered >= maxUnanswered
	// Workers need a moment to find a server that has just come back.
	return absent && conn.nats.IsConnected() && conn.steadyFor() > requestTimeout && len(r.inbox) == 0
}

func (r *run) isLost() bool {
	return min(time.Since(r.attempt.heard), r.front.conn.steadyFor()) > lostAfter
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
	if worker, pinned := strings.CutPrefix(r.route, workerRoute("")); pinned {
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
	// Passing output on can take long, which is not the worker's silence.
	defer func() { r.attempt.heard = time.Now() }()
	switch verb {
	case verbRead:
		rest := r.order[min(max(offset, 0), len(r.order)):]
		_ = request.RespondMsg(&nats.Msg{Header: nats.Header{headerSize: {strconv.Itoa(len(r.order))}}, Data: rest[:min(len(rest), r.front.conn.chunk())]})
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

// witness has a connection recorded before the worker makes it, which is also how a job is known to have had no effect.
func (r *run) witness(request *nats.Msg) {
	var connection core.Connection
	err := json.Unmarshal(request.Data, &connection)
	if err == nil {
		r.hadEffect = r.hadEffect || (connection.Allowed && r.job.Environment.Grants.Mutating())
		err = r.job.Witness(connection)
	}
	respond(request, "", encode(newFailure(err)))
}

func (r *run) witnessInstall() {
	defer r.front.runs.Delete(r.key)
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
