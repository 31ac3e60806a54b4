//go:build unix

package pluginhost

import (
	"os"
	"syscall"
)

// kill ends a plugin with whatever it has started, such as the program behind a script.
func kill(p *os.Process) error { return syscall.Kill(-p.Pid, syscall.SIGKILL) }
