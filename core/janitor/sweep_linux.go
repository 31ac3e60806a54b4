package janitor

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// Run is the janitor's main function. Its stdin is closed when the host exits.
func Run(prefixes []string) {
	for _, prefix := range prefixes {
		sweepOrphans(filepath.Dir(prefix))
	}
	_, _ = io.Copy(io.Discard, os.Stdin)
	// A cgroup is busy until the kernel has ended its last process.
	for deadline := time.Now().Add(30 * time.Second); !sweep(prefixes) && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
}

func sweep(prefixes []string) (clean bool) {
	clean = true
	for _, prefix := range prefixes {
		dir, stem := filepath.Split(prefix)
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), stem) && os.Remove(dir+entry.Name()) != nil {
				clean = false
			}
		}
	}
	return clean
}

// sweepOrphans removes the cgroups of hosts that were killed together with their janitors. The kernel refuses to remove
// one that has a process.
func sweepOrphans(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		var host, serial int
		var nonce string
		if _, err := fmt.Sscanf(entry.Name(), "sandbox-%d-%6s-%d\n", &host, &nonce, &serial); err == nil && errors.Is(syscall.Kill(host, 0), syscall.ESRCH) {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
