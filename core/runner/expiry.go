package runner

import "time"

// expiryInterval bounds how long an expired session stays on the disk of a process that keeps running.
const expiryInterval = time.Minute

// ExpireSessions deletes expired sessions in the background, now and then at intervals until the runner is closed.
// Calls after the first do nothing.
func (r *Runner) ExpireSessions() {
	r.expiring.Do(func() {
		r.background.Go(func() {
			for {
				r.options.Sessions.RemoveExpired()
				select {
				case <-r.closed:
					return
				case <-time.After(expiryInterval):
				}
			}
		})
	})
}
