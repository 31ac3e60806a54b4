package runner

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
)

func TestEachRunGetsANewBox(t *testing.T) {
	withRunner(t, func(t *testing.T, f *fixture) {
		f.budget.Store(int64(core.GiB))
		for range 3 {
			r := f.run(newJob("", "count"))
			assert.Equal(t, core.StatusOK, r.Status)
			assert.Equal(t, "1", r.stdout)
			time.Sleep(time.Second)
			assert.EqualValues(t, 1, f.best.open.Load(), "the box that waits for the next run")
		}
	})
}

func TestARunEndsAtItsTimeout(t *testing.T) {
	withRunner(t, func(t *testing.T, f *fixture) {
		job := newJob("", "hang")
		r := f.run(job)
		assert.Equal(t, core.StatusTimeout, r.Status)
		assert.Equal(t, core.ExitTimeout, r.ExitCode)
		assert.Equal(t, job.Timeout, r.Duration)
	})
}

func TestFallsBackOnlyFromABackendThatNeverWorked(t *testing.T) {
	withRunner(t, func(t *testing.T, f *fixture) {
		f.best.broken.Store(true)
		assert.Equal(t, "weaker", f.run(newJob("", "count")).Backend)
		f.best.broken.Store(false)
		assert.Equal(t, "best", f.run(newJob("", "count")).Backend)
		f.best.broken.Store(true)
		_, err := f.Execute(t.Context(), newJob("", "count"))
		assert.EqualError(t, err, "best is broken")
	})
}

func TestNoBoxWaitsWithoutABudget(t *testing.T) {
	for _, budget := range []core.Size{0, guestFootprint - 1} {
		withRunner(t, func(t *testing.T, f *fixture) {
			f.budget.Store(int64(budget))
			f.run(newJob("", "count"))
			denied := newJob("", "count")
			f.Expect(t.Context(), &denied)
			time.Sleep(100 * time.Millisecond)
			assert.EqualValues(t, 1, f.best.open.Load(), "a box starts during admission")
			time.Sleep(2 * time.Second)
			assert.Zero(t, f.best.open.Load())
		})
	}
}

func TestErrorsBeforeTheStartAreMarked(t *testing.T) {
	for _, session := range []string{"", "s"} {
		withRunner(t, func(t *testing.T, f *fixture) {
			refused := func(ctx context.Context, job core.Job, kind error, text string) {
				t.Helper()
				_, err := f.Execute(ctx, job)
				require.ErrorIs(t, err, core.ErrNotStarted)
				assert.ErrorIs(t, err, kind)
				assert.EqualError(t, err, text)
			}
			f.best.broken.Store(true)
			f.weaker.broken.Store(true)
			refused(t.Context(), newJob(session, "count"), core.ErrUnavailable, "best is broken; weaker is broken")
			f.best.broken.Store(false)
			refused(t.Context(), newJob(session, "count", "typo"), errNoRegistry, errNoRegistry.Error())
			refused(t.Context(), newJob(session, "unplannable"), core.ErrUnavailable, "the plugin crashed")
			cancelled, cancel := context.WithCancel(t.Context())
			cancel()
			_, err := f.Execute(cancelled, newJob(session, "count"))
			assert.ErrorIs(t, err, core.ErrNotStarted)

			f.sessionLimits.Max = 0
			refused(t.Context(), newJob("another", "count"), core.ErrBadRequest, core.TooManySessions(0).Error())
		})
	}
}

func TestABoxThatIsLostAfterTheStartIsNotMarked(t *testing.T) {
	withRunner(t, func(t *testing.T, f *fixture) {
		time.AfterFunc(time.Second, func() { _ = f.best.latest.Load().guest.Close() })
		r := f.run(newJob("", "hang"))
		assert.Equal(t, core.StatusError, r.Status)
		assert.Contains(t, r.message, "cut short")
	})
}
