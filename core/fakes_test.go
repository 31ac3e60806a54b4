package core_test

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"sandbox/core"
	"sandbox/core/store"
)

// fakes are an engine's parts. The code says what they do: a source with "ask" or "deny" in it gets that verdict.
type fakes struct {
	core.Executor
	database string

	mu       sync.Mutex
	records  []core.Record
	ran      []string
	auditErr error
	// execute, if set, stands in for a job's run.
	execute func(context.Context, core.Job) (core.Outcome, error)
	mode    core.Mode
}

var (
	alice    = core.Caller{Frontend: "cli", Name: "alice"}
	reviewer = core.Caller{Frontend: "cli", Name: "reviewer"}
	errFull  = errors.New("the disk is full")
)

// newEngine has a real database, since its transactions are part of the approvals' state machine.
func newEngine(t *testing.T) (*core.Engine, *fakes) {
	f := &fakes{mode: core.Restrictive, database: filepath.Join(t.TempDir(), "sandbox.db")}
	db := store.New(f.database)
	t.Cleanup(func() { _ = db.Close() })
	return &core.Engine{Settings: f, Languages: f, Policy: f, Audit: f, Approvals: db.Approvals(), Executor: f, Tokens: db.Tokens()}, f
}

func callOf(code string) core.Call {
	return core.Call{Caller: alice, Request: core.Request{Language: "fake", Code: code}}
}

func (f *fakes) set(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

func (f *fakes) Settings() (core.Settings, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return core.Settings{Mode: f.mode, Limits: core.DefaultLimits(), MaxTimeout: time.Minute, ApprovalExpiry: core.DefaultApprovalExpiry}, nil
}

func (f *fakes) Lookup(context.Context, string) (core.Language, error) { return f, nil }
func (f *fakes) List(context.Context) ([]core.Language, []error)       { return []core.Language{f}, nil }

func (f *fakes) Describe() *core.Description {
	return &core.Description{Name: "fake", Extensions: []string{".fake"}}
}

func (f *fakes) Inspect(_ context.Context, source core.Blob, _ []core.Blob) (core.Facts, error) {
	return core.Facts{Imports: []string{string(source.Data)}}, nil
}

func (f *fakes) Plan(context.Context, core.Blob, []core.Blob, int) (core.Plan, error) {
	return core.Plan{}, nil
}

func (f *fakes) DecideCode(_ context.Context, query core.CodeQuery) (core.Decision, error) {
	for _, verdict := range []core.Verdict{core.Deny, core.Ask} {
		if strings.Contains(query.Imports[0], string(verdict)) && query.Mode != core.Permissive {
			return core.Decision{Verdict: verdict, Reasons: []string{"The test says so."}}, nil
		}
	}
	if strings.Contains(query.Imports[0], "broken policy") {
		return core.Decision{}, errors.New("no rule")
	}
	return core.Decision{Verdict: core.Allow}, nil
}

func (f *fakes) DecideTool(context.Context, core.ToolQuery) (core.Decision, error) {
	return core.Decision{}, errors.ErrUnsupported
}

func (f *fakes) Append(record core.Record) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.auditErr == nil {
		f.records = append(f.records, record)
	}
	return f.auditErr
}

// log has a word for each record: its approval's status, or else its verdict or outcome.
func (f *fakes) log() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	var words []string
	for _, r := range f.records {
		if r.ApprovalStatus != "" && (r.Event == core.EventApproval || r.Verdict != core.Deny) {
			words = append(words, string(r.ApprovalStatus))
		} else {
			words = append(words, string(r.Verdict)+r.Outcome)
		}
	}
	return strings.Join(words, " ")
}

func (f *fakes) Expect(context.Context, *core.Job) {}

func (f *fakes) Execute(ctx context.Context, job core.Job) (core.Outcome, error) {
	if f.execute != nil {
		return f.execute(ctx, job)
	}
	f.set(func() { f.ran = append(f.ran, string(job.Code)) })
	_, err := job.Stdout.Write(job.Code)
	return core.Outcome{Status: core.StatusOK}, err
}

func (f *fakes) FindSession(_ context.Context, id core.SessionID) (core.SessionInfo, error) {
	return core.SessionInfo{}, core.NoSession(id.Name)
}

func (f *fakes) CloseSession(context.Context, core.SessionID) error { return nil }
