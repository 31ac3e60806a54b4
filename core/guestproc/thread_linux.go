package guestproc

import (
	"os/exec"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// guestTimerSlack is inherited by the guest. Go's monitor thread otherwise wakes every 70 µs, which is 7% of a box's cost.
const guestTimerSlack = 500 * time.Microsecond

// startOnOwnThread starts cmd from a thread that is reserved until release is called.
//
// Linux sends Pdeathsig when the thread that started the child exits, even if the process lives on. Go ends a thread when
// a goroutine returns while locked to it, so on a shared thread, unrelated code in this program could kill the child.
func startOnOwnThread(cmd *exec.Cmd) (release func(), err error) {
	started, released := make(chan error), make(chan struct{})
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(guestTimerSlack), 0, 0, 0) // without it, the guest is only slower
		err := cmd.Start()
		_ = unix.Prctl(unix.PR_SET_TIMERSLACK, 0, 0, 0, 0)
		if started <- err; err == nil {
			<-released
		}
	}()
	return func() { close(released) }, <-started
}
