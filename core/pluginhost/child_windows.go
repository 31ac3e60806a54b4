package pluginhost

import (
	"os"
	"syscall"
)

// childAttributes shield a plugin from Ctrl-C, which the host handles.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

func kill(p *os.Process) error { return p.Kill() }
