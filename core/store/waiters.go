package store

import (
	"os"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"

	"sandbox/core"
)

// presence tells which processes are alive. One that waits for an approval, or has submissions, locks a file of its own, and the kernel
// drops that lock however the process ends.
type presence struct {
	dir string

	mu   sync.Mutex
	id   string
	lock *flock.Flock
}

// self gives this process's id, which others see as alive from now on.
func (p *presence) self() (string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.lock != nil {
		return p.id, nil
	}
	if err := os.MkdirAll(p.dir, 0o700); err != nil {
		return "", err
	}
	// Callers are inside a write transaction, so no other process is between making its file and locking it.
	entries, _ := os.ReadDir(p.dir)
	for _, entry := range entries {
		if !p.locked(entry.Name()) {
			_ = os.Remove(filepath.Join(p.dir, entry.Name()))
		}
	}
	id := core.NewID()
	lock := flock.New(filepath.Join(p.dir, id))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	p.id, p.lock = id, lock
	return id, nil
}

func (p *presence) alive(id string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return id != "" && (id == p.id || p.locked(id))
}

func (p *presence) locked(id string) bool {
	lock := flock.New(filepath.Join(p.dir, filepath.Base(id)), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return !free && !os.IsNotExist(err)
}

func (p *presence) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.lock != nil {
		_ = p.lock.Close()
		_ = os.Remove(p.lock.Path())
		p.id, p.lock = "", nil
	}
}
