package runner

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
)

var sessionID = core.SessionID{Owner: ann, Name: "s"}

func TestVariablesSurvive(t *testing.T) {
	refuse := func(f *fixture, job core.Job) {
		_, err := f.Execute(f.t.Context(), job)
		require.ErrorIs(f.t, err, core.ErrNotStarted)
	}
	for name, event := range map[string]func(f *fixture, next *core.Job){
		"a mistyped package": func(f *fixture, _ *core.Job) { refuse(f, newJob("s", "count", "typo")) },
		"a plugin's failure": func(f *fixture, _ *core.Job) { refuse(f, newJob("s", "unplannable", "other")) },
		"an upload that doesn't fit": func(f *fixture, next *core.Job) {
			job := *next
			job.Files = []core.Blob{{Path: "large", Data: make([]byte, job.Resources.Disk+1)}}
			refuse(f, job)
		},
		"no box for new limits": func(f *fixture, _ *core.Job) {
			f.best.broken.Store(true)
			refuse(f, newJob("s", "count"))
		},
		"a package of the toolchain": func(_ *fixture, next *core.Job) { next.Packages = []string{"builtin"} },
		"an identical plugin":        func(_ *fixture, next *core.Job) { next.Language = fakeLanguage{revision: "reinstalled"} },
		"a new description":          func(_ *fixture, next *core.Job) { next.Environment.Description = "reworded" },
		"a pause":                    func(f *fixture, _ *core.Job) { time.Sleep(f.sessionLimits.Idle - time.Second) },
	} {
		t.Run(name, func(t *testing.T) {
			withRunner(t, func(t *testing.T, f *fixture) {
				job := newJob("s", "count")
				job.Resources.Disk = core.MiB
				f.run(job)
				event(f, &job)
				r := f.run(job)
				assert.Equal(t, "2", r.stdout)
				assert.False(t, r.VariablesLost, r.message)
			})
		})
	}
}

func TestTheNextCallSaysWhyVariablesWereLost(t *testing.T) {
	for cause, event := range map[string]func(f *fixture, next *core.Job){
		"idle for more than 30m": func(f *fixture, _ *core.Job) { time.Sleep(f.sessionLimits.Idle + time.Second) },
		"evicted": func(f *fixture, _ *core.Job) {
			for i := range f.sessionLimits.MaxLive {
				f.run(newJob(fmt.Sprint(i), "count"))
			}
		},
		"because the session's packages changed": func(_ *fixture, next *core.Job) { next.Packages = []string{"new"} },
		"environment changed":                    func(_ *fixture, next *core.Job) { next.Environment.Preload = []string{"module"} },
		"limits changed":                         func(_ *fixture, next *core.Job) { next.Resources.Memory *= 2 },
		"plugin was replaced":                    func(_ *fixture, next *core.Job) { next.Language = fakeLanguage{revision: "2", interpreter: "2"} },
		"killed between calls": func(f *fixture, _ *core.Job) {
			_ = f.best.latest.Load().guest.Close()
			time.Sleep(time.Second)
		},
		"another sandbox process": func(f *fixture, _ *core.Job) {
			f.Close()
			f.Runner = New(f.options)
		},
		"another process closed": func(f *fixture, _ *core.Job) {
			require.NoError(f.t, f.options.Sessions.Delete(f.t.Context(), sessionID))
		},
		"another process changed": func(f *fixture, next *core.Job) {
			next.Packages = []string{"new"}
			other := &fixture{Runner: New(f.options), t: f.t}
			defer other.Close()
			other.run(*next)
		},
		"expired": func(f *fixture, _ *core.Job) {
			manifests, _ := filepath.Glob(f.options.Sessions.Dir + "/*/session.json")
			require.NoError(f.t, os.Chtimes(manifests[0], time.Now(), time.Now())) // by the fake clock
			time.Sleep(f.sessionLimits.Expiry + time.Second)
		},
	} {
		t.Run(cause, func(t *testing.T) {
			withRunner(t, func(t *testing.T, f *fixture) {
				job := newJob("s", "count")
				assert.False(t, f.run(job).VariablesLost)
				event(f, &job)
				_, err := f.Execute(t.Context(), newJob("s", "count", "typo"))
				require.Error(t, err, "a refused call between the two does not use up the news")

				r := f.run(job)
				assert.Equal(t, "1", r.stdout)
				assert.True(t, r.VariablesLost)
				assert.Contains(t, r.message, cause)
				r = f.run(job)
				assert.Equal(t, "2", r.stdout)
				assert.False(t, r.VariablesLost, r.message)
			})
		})
	}
}

func TestACallSaysThatItLostTheVariables(t *testing.T) {
	for code, cause := range map[string]string{"crash": "crashed", "hang": "did not stop at a call's timeout", "loop": ""} {
		withRunner(t, func(t *testing.T, f *fixture) {
			f.run(newJob("s", "count"))
			for _, r := range []result{f.run(newJob("s", code)), f.run(newJob("s", "count"))} {
				assert.Equal(t, cause != "", r.VariablesLost, code)
				assert.Contains(t, r.message, cause)
			}
		})
	}
}

func TestClosingASessionIsNoLoss(t *testing.T) {
	withRunner(t, func(t *testing.T, f *fixture) {
		f.run(newJob("s", "crash"))
		require.NoError(t, f.CloseSession(t.Context(), sessionID))
		assert.False(t, f.run(newJob("s", "count")).VariablesLost)

		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		require.Error(t, f.CloseSession(cancelled, sessionID))
		assert.Equal(t, "2", f.run(newJob("s", "count")).stdout, "a close that failed leaves the variables")
	})
}

func TestInterpretersAreSharedFairly(t *testing.T) {
	in := func(caller core.Caller, session int) core.Job {
		job := newJob(fmt.Sprint(session), "count")
		job.Caller = caller
		return job
	}
	for name, neighbour := range map[string]func(int) core.Caller{
		"another end user":           func(int) core.Caller { return core.Caller{Frontend: "http", Name: "app", User: "bob"} },
		"another app's many members": func(i int) core.Caller { return core.Caller{Frontend: "http", Name: "other", User: fmt.Sprint(i)} },
	} {
		t.Run(name, func(t *testing.T) {
			withRunner(t, func(t *testing.T, f *fixture) {
				f.run(in(ann, 0))
				for i := range 3 * f.sessionLimits.MaxLive {
					f.run(in(neighbour(i), i))
				}
				assert.Equal(t, "2", f.run(in(ann, 0)).stdout)
				time.Sleep(time.Second)
				assert.EqualValues(t, f.sessionLimits.MaxLive, f.best.open.Load())
			})
		})
	}
	t.Run("a lone caller has them all", func(t *testing.T) {
		withRunner(t, func(t *testing.T, f *fixture) {
			for _, want := range []string{"1", "2"} {
				for i := range f.sessionLimits.MaxLive {
					assert.Equal(t, want, f.run(in(ann, i)).stdout)
				}
			}
		})
	})
}
