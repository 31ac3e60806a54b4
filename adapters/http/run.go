package httpapi

import (
	"context"
	"io"
	"sync"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"sandbox/core"
)

// The states of a [Run].
const (
	stateQueued   = "queued"
	statePending  = "pending_approval"
	stateRunning  = "running"
	stateFinished = "finished"
)

// statusFailed is the status of a run that has an error in place of a result.
const statusFailed core.Status = "failed"

// Run is what a client is told of one.
type Run struct {
	ID         string       `json:"id"`
	State      string       `json:"state" enum:"queued,pending_approval,running,finished"`
	Language   string       `json:"language"`
	Title      string       `json:"title,omitempty"`
	ArtifactID string       `json:"artifact_id,omitempty"`
	ApprovalID string       `json:"approval_id,omitempty"`
	Created    time.Time    `json:"created_at"`
	Status     core.Status  `json:"status,omitempty" doc:"The result's status, or failed for an error"`
	Result     *core.Result `json:"result,omitempty"`
	Error      *Problem     `json:"error,omitempty"`
}

func (r Run) brief() Run {
	r.Result = nil
	return r
}

// run is a run in the registry.
type run struct {
	id     string
	owner  core.Caller
	events *hub
	cancel context.CancelFunc
	done   chan struct{}

	mu     sync.Mutex
	view   Run
	output transcript
	// changed is closed at the next change of the view or the output. It is nil while nobody waits.
	changed chan struct{}
}

func (r *run) snapshot() Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.view
}

func (r *run) update(change func(*Run)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.view)
	r.wake()
	r.events.publish(r.owner, event{"run", r.view.brief()})
}

func (r *run) enter(state string) { r.update(func(v *Run) { v.State = state }) }

func (r *run) wake() {
	if r.changed != nil {
		close(r.changed)
		r.changed = nil
	}
}

// progress is one look at a run: its view, and the next piece of its output.
type progress struct {
	view         Run
	stream, text string
	next         int64
	changed      <-chan struct{}
}

func (r *run) progress(at int64) progress {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.changed == nil {
		r.changed = make(chan struct{})
	}
	p := progress{view: r.view.brief(), changed: r.changed}
	p.stream, p.text, p.next = r.output.read(at)
	return p
}

func (r *run) size() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.output.size + resultSize(r.view.Result)
}

// forget frees a finished run's memory, which a stalled reader would otherwise keep.
func (r *run) forget() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.output, r.view.Result = transcript{}, nil
}

// writer records one stream as valid UTF-8, also where a character comes in two writes.
func (r *run) writer(stream string) io.WriteCloser {
	return transform.NewWriter(streamWriter{r, stream}, unicode.UTF8.NewDecoder())
}

type streamWriter struct {
	run    *run
	stream string
}

func (w streamWriter) Write(p []byte) (int, error) {
	if len(p) > 0 {
		w.run.mu.Lock()
		defer w.run.mu.Unlock()
		w.run.output.add(w.stream, p)
		w.run.wake()
	}
	return len(p), nil
}
