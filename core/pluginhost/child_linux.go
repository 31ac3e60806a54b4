package pluginhost

import "syscall"

// childAttributes shield a plugin from Ctrl-C, which the host handles, and have the kernel end it with its host.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
