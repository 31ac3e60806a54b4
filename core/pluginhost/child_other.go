//go:build unix && !linux

package pluginhost

import "syscall"

// childAttributes shield a plugin from Ctrl-C, which the host handles.
func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
