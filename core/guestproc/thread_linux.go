package guestproc

import (
	"os/exec"
	"runtime"
)

// startOnOwnThread starts cmd from a thread that is reserved until release is called.
//
// Linux sends Pdeathsig when the thread that started the child exits, even if the process lives on. Go ends a thread when
// a goroutine returns while locked to it, so on a shared thread, unrelated code in this program could kill the child.
func startOnOwnThread(cmd *exec.Cmd) (release func(), err error) {
	started, released := make(chan error), make(chan struct{})
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		if started <- err; err == nil {
			<-released
		}
	}()
	return func() { close(released) }, <-started
}
