package auditlog

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const (
	// defaultLockWait is short enough for a hook to report the failure before its client gives up on it.
	defaultLockWait = 5 * time.Second
	firstPause      = 50 * time.Microsecond
	longestPause    = 4 * time.Millisecond
)

var errBusy = errors.New("another process has held the lock for too long")

// acquire takes the lock that all writers share, making its folder if need be. The lock is a file of its own so that
// it stays valid while the log is renamed. The system frees it when its holder dies.
func acquire(path string, deadline time.Time) (*flock.Flock, error) {
	lock := flock.New(path, flock.SetPermissions(0o600))
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		held, err := lock.TryLock()
		if errors.Is(err, fs.ErrNotExist) {
			if err = os.MkdirAll(filepath.Dir(path), 0o700); err == nil {
				held, err = lock.TryLock()
			}
		}
		switch {
		case err != nil:
			return nil, err
		case held:
			return lock, nil
		case time.Now().After(deadline):
			return nil, fmt.Errorf("%s: %w", filepath.Base(path), errBusy)
		}
		time.Sleep(pause)
	}
}
