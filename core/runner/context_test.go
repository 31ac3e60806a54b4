package runner

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"sandbox/core"
)

// The fake interpreter is like that of an older plugin: it takes variables only when it starts.
func TestAnInterpreterWithoutContextIsStartedAgain(t *testing.T) {
	withRunner(t, func(t *testing.T, f *fixture) {
		job := newJob("s", "count")
		job.Variables = map[string]string{"A": "1"}
		f.run(job)
		assert.Equal(t, "2", f.run(job).stdout)
		job.Variables = map[string]string{"A": "2"}
		r := f.run(job)
		assert.Equal(t, "1", r.stdout)
		assert.Contains(t, r.message, "env or workdir changed")
	})
}

type staleBox struct{ core.Box }

func (staleBox) Stale() bool { return true }

func TestAStaleBoxServesNoCall(t *testing.T) {
	withRunner(t, func(t *testing.T, f *fixture) {
		f.run(newJob("s", "count"))
		box := f.live.idle[0].boxes[0]
		box.box = staleBox{box.box}
		assert.False(t, box.Alive(), "which is what the pool asks")
		r := f.run(newJob("s", "count"))
		assert.Equal(t, "1", r.stdout)
		assert.Contains(t, r.message, "a mounted folder changed")
	})
}

func TestBoxesWithOtherMountsAreNotInterchangeable(t *testing.T) {
	withRunner(t, func(t *testing.T, f *fixture) {
		f.budget.Store(int64(core.GiB))
		job := newJob("", "count")
		for i, change := range []func(){
			func() {},
			func() { job.Mounts = []core.HostMount{{Path: "/data"}} },
			func() { job.Hidden.Names = []string{".env"} },
			func() { job.Variables = map[string]string{"A": "1"} },
		} {
			change()
			f.run(job)
			time.Sleep(time.Second)
			assert.EqualValues(t, i+1, f.best.open.Load(), "the boxes that wait")
		}
	})
}
