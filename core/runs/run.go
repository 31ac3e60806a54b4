package runs

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"sandbox/core"
)

// State is how far a run has come.
type State string

// A run is queued while it waits for a slot or for its session, also after it has been approved.
const (
	Queued   State = "queued"
	Pending  State = "pending_approval"
	Running  State = "running"
	Finished State = "finished"
)

// Failed is the status of a run that has an error in place of a result.
const Failed core.Status = "failed"

// Info describes a run. Any token of its caller's may read it, so it has none of the host's paths.
type Info struct {
	ID, Language, Title    string
	ArtifactID, ApprovalID string
	Created                time.Time
	// Session, Excerpt and Inputs tell runs apart: Excerpt is a line of the code, and Inputs a short list of what it was given.
	Session, Excerpt, Inputs string
	// MemoryLimit is set once the run has been admitted.
	MemoryLimit core.Size
	// Installing lists the packages that the run is waiting for.
	Installing string
	State      State
	// Status is set once the run has finished, and Err too if that is [Failed].
	Status core.Status
	Err    error
}

// Run is a call that was queued. It is safe for concurrent use.
type Run struct {
	id     string
	owner  core.Caller
	events *hub
	cancel context.CancelCauseFunc
	done   chan struct{}

	mu     sync.Mutex
	info   Info
	source Source
	result *core.Result
	output transcript
	// version counts the changes of info.
	version int
	// changed is closed at the next change of the info or the output. It is nil while nobody waits.
	changed chan struct{}
}

// Info describes the run as it is now.
func (r *Run) Info() Info {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.info
}

// Snapshot adds the result, if the run has one. It gives [core.ErrNotFound] once that is no longer kept.
func (r *Run) Snapshot() (Info, *core.Result, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.info.State == Finished && r.result == nil && r.info.Err == nil {
		return r.info, nil, errNoRun(r.id)
	}
	return r.info, r.result, nil
}

// Cancel returns once the run has ended. An approval that it has not used is withdrawn for the given reason, also if the
// run had ended already.
func (c *Client) Cancel(r *Run, reason string) error {
	why := core.Cancellation{By: c.person(r.owner), Reason: reason}
	r.cancel(why)
	<-r.done
	ctx, service, id := context.Background(), c.manager.options.Service, r.Info().ApprovalID
	withdrawer, can := service.(core.Withdrawer)
	if id == "" || !can {
		return nil
	}
	approval, err := service.Approval(ctx, id)
	if errors.Is(err, core.ErrNotFound) || approval.Waiting {
		return nil // another run has taken it over
	}
	if err == nil {
		err = withdrawer.Withdraw(ctx, id, why)
	}
	return c.Redact(err)
}

// Follow gives the run's info at first and at each change, and its output as it comes. It reports whether it saw the run
// finish before ctx ended. A slow follower never slows the program, but can miss output.
func (r *Run) Follow(ctx context.Context, changed func(Info), output func(stream, text string)) bool {
	sent := -1
	for at := int64(0); ctx.Err() == nil; {
		r.mu.Lock()
		if r.changed == nil {
			r.changed = make(chan struct{})
		}
		info, version, wake := r.info, r.version, r.changed
		stream, text, next := r.output.read(at)
		r.mu.Unlock()

		finished := info.State == Finished
		// After the first, the news that a run has finished comes behind all of its output.
		if version != sent && (sent < 0 || !finished || text == "") {
			sent = version
			changed(info)
		}
		switch at = next; {
		case text != "":
			output(stream, text)
		case finished:
			return true
		default:
			select {
			case <-wake:
			case <-ctx.Done():
			}
		}
	}
	return false
}

func (r *Run) update(change func(*Info)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.info.State == Finished {
		return // an install can outlast its run
	}
	change(&r.info)
	r.version++
	r.wake()
	r.events.publish(r.owner, Event{Kind: RunChanged, Run: new(r.info)})
}

func (r *Run) enter(state State) { r.update(func(i *Info) { i.State = state }) }

// admitted and installing are the call's functions of those names.
func (r *Run) admitted(scope core.Scope) {
	r.mu.Lock()
	defer r.mu.Unlock()
	// The next event carries these. Clients expect none between running and finished unless something takes time.
	r.info.MemoryLimit, r.source.Packages = scope.MemoryBytes, scope.Packages
}

func (r *Run) installing(packages []string) (done func()) {
	r.update(func(i *Info) { i.Installing = strings.Join(packages, ", ") })
	return func() { r.update(func(i *Info) { i.Installing = "" }) }
}

func (r *Run) finish(result core.Result, err error) {
	r.update(func(i *Info) {
		if i.State, i.Installing = Finished, ""; err != nil {
			i.Status, i.Err = Failed, core.RedactError(err)
		} else {
			i.Status, i.Language, r.result = result.Status, result.Language, new(core.RedactResult(result))
		}
	})
}

func (r *Run) wake() {
	if r.changed != nil {
		close(r.changed)
		r.changed = nil
	}
}

func (r *Run) size() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.source.size() + r.output.size + ResultSize(r.result)
}

// ResultSize is about how much memory a result takes.
func ResultSize(result *core.Result) int {
	if result == nil {
		return 0
	}
	const findingSize, caseSize = 128, 192
	size := len(result.Stdout) + len(result.Stderr) + len(result.CompileOutput) + len(result.Message) + findingSize*len(result.Findings)
	for _, c := range result.Cases {
		size += caseSize + len(c.Name) + len(c.Stdout) + len(c.Stderr) + len(c.Message) + len(c.Difference)
	}
	for _, file := range result.Files {
		size += len(file.Path) + len(file.Content)
	}
	for _, change := range result.Changes {
		size += len(change.Path)
	}
	for _, output := range result.Outputs {
		size += len(output.Data)
	}
	return size
}

// forget frees a finished run's memory, which a stalled follower would otherwise keep.
func (r *Run) forget() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.source, r.output, r.result = Source{}, transcript{}, nil
}

// writer records one stream as valid UTF-8, also where a character comes in two writes.
func (r *Run) writer(stream string) io.WriteCloser {
	return transform.NewWriter(streamWriter{r, stream}, unicode.UTF8.NewDecoder())
}

type streamWriter struct {
	run    *Run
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
