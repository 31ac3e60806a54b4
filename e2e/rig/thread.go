package rig

import "runtime"

// NewThread returns a function that works on a thread of its own, for example to enter a namespace.
//
// The thread never ends, and no other thread of a test may either. Linux sends a child its Pdeathsig when the thread that
// started it ends, and this one may have started another test's server or browser.
func NewThread() func(job func() error) error {
	jobs, results := make(chan func() error), make(chan error)
	go func() {
		runtime.LockOSThread()
		for job := range jobs {
			results <- job()
		}
	}()
	return func(job func() error) error { jobs <- job; return <-results }
}
