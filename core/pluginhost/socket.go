package pluginhost

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const socketPrefix = "sandbox-socket"

// makeSocketDir makes the folder that a plugin's socket is in while the plugin starts.
func makeSocketDir() (string, error) {
	// A longer path would leave no room in a socket's address.
	const roomLeft = 40
	parent := os.TempDir()
	if len(parent) > roomLeft && os.PathSeparator == '/' {
		parent = "/tmp"
	}
	go sweepSocketDirs(parent)
	return os.MkdirTemp(parent, socketPrefix)
}

// removeSocketDir waits out a shortage of open files, in which a folder can't be listed.
func removeSocketDir(dir string) {
	if errors.Is(os.RemoveAll(dir), syscall.EMFILE) {
		time.AfterFunc(20*time.Millisecond, func() { removeSocketDir(dir) })
	}
}

// sweepSocketDirs removes the folders of hosts that were killed during a start.
func sweepSocketDirs(parent string) {
	entries, _ := os.ReadDir(parent) // making the new folder reports the failure
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), socketPrefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > 2*startTimeout {
			_ = os.RemoveAll(filepath.Join(parent, entry.Name())) // this fails for another user's folder
		}
	}
}
