//go:build unix && !linux

package pluginhost

import "syscall"

// childAttributes keep a plugin clear of Ctrl-C, which is the host's to handle.
func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
