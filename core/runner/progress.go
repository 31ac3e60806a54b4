package runner

import (
	"bytes"
	"context"
	"fmt"
	"sync"
	"time"

	"sandbox/core"
	"sandbox/core/internal/progress"
	"sandbox/core/pool"
)

const (
	noticeAfter    = time.Second
	noticeInterval = 5 * time.Second
)

// repeat calls tick after the first delay, and then at each interval. No call is made once stop has returned.
func repeat(first, interval time.Duration, tick func()) (stop func()) {
	var mu sync.Mutex
	var timer *time.Timer
	mu.Lock()
	defer mu.Unlock()
	timer = time.AfterFunc(first, func() {
		mu.Lock()
		defer mu.Unlock()
		if timer != nil {
			tick()
			timer.Reset(interval)
		}
	})
	return func() {
		mu.Lock()
		defer mu.Unlock()
		timer.Stop()
		timer = nil
	}
}

// announce tells the user about work that takes more than a moment, and then how far it is. The step may be nil.
func (r *Runner) announce(ctx context.Context, work string, step *lastLine) (done func()) {
	began, status := time.Now(), ""
	return repeat(noticeAfter, noticeInterval, func() {
		if status == "" {
			status = work + ", which later runs will reuse"
		} else {
			status = fmt.Sprintf("still %s after %.0f s%s", work, time.Since(began).Seconds(), step.clause())
		}
		progress.Report(ctx, status)
		r.options.Notice(status)
	})
}

// lastLine keeps the latest line that a step has printed.
type lastLine struct {
	mu   sync.Mutex
	text string
}

func (l *lastLine) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if lines := bytes.TrimSpace(p); len(lines) > 0 {
		l.text = fmt.Sprintf("%.80s", lines[bytes.LastIndexByte(lines, '\n')+1:])
	}
	return len(p), nil
}

func (l *lastLine) clause() string {
	if l == nil {
		return ""
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.text == "" {
		return ""
	}
	return ", now at " + core.Printable(l.text)
}

// withProgress keeps a boot's status by its key, because a later call may wait for a boot that an earlier one began.
func (r *Runner) withProgress(key string, boot pool.Boot[*instance]) pool.Boot[*instance] {
	return func(ctx context.Context) (*instance, error) {
		defer r.bootStatus.Delete(key)
		return boot(progress.With(ctx, func(status string) { r.bootStatus.Store(key, status) }))
	}
}

// watchBoot passes the status of the key's boot on to the job's caller.
func (r *Runner) watchBoot(key string, job core.Job) (stop func()) {
	if job.Preparing == nil {
		return func() {}
	}
	stopWatching := repeat(noticeAfter/2, noticeAfter, func() {
		if status, ok := r.bootStatus.Load(key); ok {
			job.Preparing(status.(string))
		}
	})
	return func() {
		stopWatching()
		job.Preparing("")
	}
}

// notReady is for a job that has waited as long as it may.
func (r *Runner) notReady(key string) error {
	cause := "its packages, libraries or image are still being made ready"
	if status, ok := r.bootStatus.Load(key); ok {
		cause += " (" + status.(string) + ")"
	}
	return core.Errorf(core.ErrNotReady, "the code has not run, because %s: that goes on, so retry the same call in a minute", cause)
}
