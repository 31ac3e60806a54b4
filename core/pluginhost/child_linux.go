package pluginhost

import "syscall"

// childAttributes keep a plugin clear of Ctrl-C, which is the host's to handle, and have the kernel end it with its host.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
