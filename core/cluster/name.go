package cluster

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"sandbox/core"
)

// ClaimName gives a worker a name that it gets again after a restart, so that its sessions find it. Workers that share
// the folder get one each. The name is held until release is closed.
func ClaimName(dir string) (name string, release io.Closer, err error) {
	if err = os.MkdirAll(dir, 0o700); err != nil {
		return "", nil, nameError(dir, err)
	}
	for n := 1; ; n++ {
		path := filepath.Join(dir, fmt.Sprint(n))
		lock := flock.New(path + ".lock")
		locked, err := lock.TryLock()
		if err != nil {
			return "", nil, nameError(dir, err)
		}
		if !locked {
			continue
		}
		kept, _ := os.ReadFile(path) // there is none the first time
		if name = strings.TrimSpace(string(kept)); name == "" || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789") != "" {
			name = core.NewID()[:10]
			if err := os.WriteFile(path, []byte(name+"\n"), 0o600); err != nil {
				_ = lock.Close()
				return "", nil, nameError(dir, err)
			}
		}
		return name, lock, nil
	}
}

func nameError(dir string, err error) error {
	return fmt.Errorf("can't keep the worker's name (%w): make %s writable", err, dir)
}
