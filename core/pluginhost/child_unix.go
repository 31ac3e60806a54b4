//go:build unix

package pluginhost

import "syscall"

// childAttributes keep a plugin clear of signals to the host's process group, so that it lives to remove its socket.
func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
