package e2b

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/adapters/http/internal/compat"
	"sandbox/core"
	"sandbox/core/runs"
)

// fakeSession has a disk of 1 MiB, and grants every watcher, as a session does that keeps getting new boxes.
type fakeSession struct {
	core.AwakeSession
	listing func()
}

func (fakeSession) Info() core.AwakeInfo {
	return core.AwakeInfo{ID: "one", Resources: core.Resources{Disk: core.MiB}}
}
func (fakeSession) Commands() ([]core.CommandInfo, error) { return nil, nil }

func (fakeSession) Watch(context.Context, string, bool) (core.FileWatcher, error) {
	return fakeWatcher{}, nil
}

func (s fakeSession) List(context.Context, string, int) ([]core.FileInfo, error) {
	s.listing()
	return nil, nil
}

func (fakeSession) RunCell(context.Context, core.Cell) (core.CellResult, error) {
	return core.CellResult{Count: 1, Error: &core.CellError{Traceback: strings.Repeat("x", 1<<20)}}, nil
}

type fakeWatcher struct{ core.FileWatcher }

func (fakeWatcher) Close() {}

// fullBudget has no room left.
type fullBudget struct {
	compat.Budget
	awaited int
}

func (b *fullBudget) Await(size int) { b.awaited += size }

func (*fullBudget) Reserve(size int) error {
	if size > 0 {
		return core.ErrBusy
	}
	return nil
}

func requestTo(session fakeSession, body io.Reader) *compat.Request {
	return &compat.Request{Request: httptest.NewRequest(http.MethodPost, "/", body), Session: &runs.Awake{AwakeSession: session}}
}

func TestGzippedFormIsBounded(t *testing.T) {
	const skipped = "--b\r\nContent-Disposition: form-data; name=other\r\n\r\n"
	for name, start := range map[string]string{"a skipped part": skipped, "a preamble": ""} {
		var body bytes.Buffer
		packer := gzip.NewWriter(&body)
		_, err := io.WriteString(packer, start+strings.Repeat(strings.Repeat("x", 1023)+"\n", 16<<10))
		require.NoError(t, err)
		require.NoError(t, packer.Close())
		r := requestTo(fakeSession{}, &body)
		r.Header = http.Header{"Content-Encoding": {"gzip"}, "Content-Type": {"multipart/form-data; boundary=b"}}
		assert.ErrorContains(t, eachUpload(r, nil), "unpacks to far more", name)
	}
}

func TestPolledWatchersAreBounded(t *testing.T) {
	w, r := watchers{all: map[watcherKey]polledWatcher{}}, requestTo(fakeSession{}, nil)
	var last watcherResponse
	for range maxPolled {
		var err error
		last, err = w.create(r, &fileRequest{})
		require.NoError(t, err)
	}
	_, err := w.create(r, &fileRequest{})
	require.ErrorContains(t, err, "never stopped")
	_, err = w.remove(r, &fileRequest{WatcherID: last.ID})
	require.NoError(t, err)
	_, err = w.create(r, &fileRequest{})
	require.NoError(t, err)
}

func TestListIsChargedBeforeItIsGathered(t *testing.T) {
	budget := &fullBudget{}
	r := requestTo(fakeSession{listing: func() { assert.Positive(t, budget.awaited) }}, nil)
	r.Budget = budget
	_, err := listDir(r, &fileRequest{})
	require.NoError(t, err)
}

func TestResultsDoNotWaitForRoom(t *testing.T) {
	session, err := runs.New(runs.Options{Service: fakeService{}, Limits: runs.Limits{Slots: 1}}).AuthenticateAwake(t.Context(), "one", func(string) bool { return true })
	require.NoError(t, err)
	r, answer := requestTo(fakeSession{}, strings.NewReader("{}")), httptest.NewRecorder()
	r.Session, r.Budget, r.Writer = session, &fullBudget{}, answer
	require.NoError(t, execute(r))
	assert.Contains(t, answer.Body.String(), "its results were dropped")
	assert.Less(t, answer.Body.Len(), 1000)
}

type fakeService struct {
	core.Service
	core.AwakeService
}

func (fakeService) CheckAwake() error                           { return nil }
func (fakeService) FindAwake(string) (core.AwakeSession, error) { return fakeSession{}, nil }
