package runs

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
)

func (f *fakeService) List(context.Context) ([]core.Token, error) {
	return []core.Token{{Name: "a"}, {Name: "b"}}, nil
}

// fakeSubmissions is also a processor, which runs a request's text as code for a second. It can't be updated before fullUntil.
type fakeSubmissions struct {
	sync.Map
	fullUntil time.Time
}

func (f *fakeSubmissions) Add(_ context.Context, all []core.Submission) error {
	for _, s := range all {
		f.Store(s.ID, s)
	}
	return nil
}

func (f *fakeSubmissions) Get(_ context.Context, _ core.Caller, id string, _ bool) (core.Submission, error) {
	s, _ := f.Load(id)
	return s.(core.Submission), nil
}

func (f *fakeSubmissions) Update(ctx context.Context, s core.Submission) error {
	if time.Now().Before(f.fullUntil) {
		return errors.New("the disk is full")
	}
	return f.Add(ctx, []core.Submission{s})
}

func (*fakeSubmissions) Adopt(context.Context) ([]core.Submission, error) { return nil, nil }
func (*fakeSubmissions) Expire(context.Context) error                     { return nil }
func (*fakeSubmissions) Notify(context.Context, core.Submission)          {}

func (*fakeSubmissions) Process(s core.Submission, run func(core.Call) (core.Result, error)) []byte {
	result, _ := run(core.Call{Request: core.Request{Code: string(s.Request), Timeout: 1}})
	return []byte(result.Status)
}

func (f fixture) addTo(b *Backlog, name string, n int) (lastID string) {
	for i := range n {
		lastID = fmt.Sprint(name, "-", i)
		require.NoError(f.t, b.Add(f.t.Context(), f.as(name), []core.Submission{{ID: lastID, Request: []byte(name)}}))
	}
	synctest.Wait()
	return lastID
}

func TestALongBacklogDelaysNoOtherEndUserOrApp(t *testing.T) {
	withManager(t, Limits{Slots: 2, Queue: 4}, func(t *testing.T, f fixture) {
		store := &fakeSubmissions{}
		b := f.NewBacklog(store, store)
		last := []string{f.addTo(b, "a1", 50), f.addTo(b, "a2", 50), f.addTo(b, "a3", 1), f.addTo(b, "b", 1)}
		running, waiting := f.Load()
		assert.Equal(t, []int{2, 1}, []int{running, waiting}, "the rest take no place in the queue")
		for _, id := range last {
			b.Wait(t.Context(), id)
		}
		assert.Len(t, f.service.ran, 102)
		assert.Subset(t, f.service.ran[:8], []string{"a1", "a2", "a3", "b"})
	})
}

func TestAResultThatCannotBeStoredYetIsNotRunAgain(t *testing.T) {
	withManager(t, Limits{Slots: 1}, func(t *testing.T, f fixture) {
		store := &fakeSubmissions{fullUntil: time.Now().Add(time.Hour)}
		b := f.NewBacklog(store, store)
		id := f.addTo(b, "a", 1)
		b.Wait(t.Context(), id)
		s, _, err := b.Get(t.Context(), f.as("a"), id, false)
		require.NoError(t, err)
		assert.Equal(t, "ok", string(s.Result))
		assert.Equal(t, []string{"a"}, f.service.ran)
	})
}
