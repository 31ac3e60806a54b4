package pluginhost

import (
	"os"
	"syscall"
)

// childAttributes keep a plugin clear of Ctrl-C, which is the host's to handle.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

func kill(p *os.Process) error { return p.Kill() }
