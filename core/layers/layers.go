// Package layers keeps folders that are slow to make and never change, such as installed packages.
package layers

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"sandbox/core"
	"sandbox/core/internal/prune"
)

// A layer is removed when it has not been used for maxAge, or to keep the store under maxTotal. A layer that was used
// within inUse always stays, because a box may have it mounted.
const (
	maxAge   = 30 * 24 * time.Hour
	maxTotal = 8 * core.GiB
	inUse    = 24 * time.Hour
)

const (
	partialSuffix = ".partial"
	// lockPrefix is how many characters of a key name its lock file.
	lockPrefix = 2
)

// Store is a folder of layers that many processes share. A layer appears whole or not at all.
type Store string

// Key derives a layer's name from everything that determines its content.
func Key(parts ...string) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

// Find returns a layer's folder if it exists, and marks it as recently used.
func (s Store) Find(key string) (dir string, found bool) {
	dir = filepath.Join(string(s), key)
	info, err := os.Stat(dir)
	if err != nil || !info.IsDir() {
		return dir, false
	}
	if now := time.Now(); now.Sub(info.ModTime()) > time.Hour {
		_ = os.Chtimes(dir, now, now) // At worst, the layer is made again.
	}
	return dir, true
}

// Make returns a layer's folder. It calls fill to create the content, unless another process gets there first.
func (s Store) Make(ctx context.Context, key string, fill func(*os.Root) error) (string, error) {
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return "", s.unwritable(err)
	}
	lock := s.lock(key)
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return "", s.unwritable(err)
	}
	defer lock.Close()
	dir, found := s.Find(key)
	if found {
		return dir, nil
	}

	partial := dir + partialSuffix
	defer os.RemoveAll(partial)
	// The box may run as another user, so publish sets the modes regardless of the umask.
	if err := errors.Join(os.RemoveAll(dir), os.RemoveAll(partial), os.Mkdir(partial, 0o755)); err != nil {
		return "", s.unwritable(err)
	}
	root, err := os.OpenRoot(partial)
	if err != nil {
		return "", s.unwritable(err)
	}
	if err := errors.Join(fill(root), root.Close()); err != nil {
		return "", err
	}
	if err := errors.Join(publish(partial), os.Rename(partial, dir)); err != nil {
		return "", s.unwritable(err)
	}
	s.prune()
	return dir, nil
}

// lock shares a few lock files between all keys, so that none ever has to be removed.
func (s Store) lock(key string) *flock.Flock {
	return flock.New(filepath.Join(string(s), key[:lockPrefix]+".lock"))
}

func (s Store) unwritable(err error) error {
	return core.FileError("can't write to the cache", string(s), err)
}

// publish lets every user read a tree, and execute the files that its owner can execute.
func publish(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		return os.Chmod(path, 0o644|(info.Mode()&0o100>>6)*0o111)
	})
}

// prune removes old layers, and the partial ones that interrupted processes left.
func (s Store) prune() {
	prune.Policy{
		MaxSize: maxTotal, MaxEntries: math.MaxInt, MaxAge: maxAge, OnlyDirs: true, PartialSuffix: partialSuffix, Remove: s.remove,
		Protect: func(name string, age time.Duration) bool {
			return len(name) <= lockPrefix || (age <= inUse && !strings.HasSuffix(name, partialSuffix))
		},
	}.Apply(string(s))
}

// remove skips a layer that is being made. It renames the layer first, so that an interrupted removal does not leave
// half a layer under the real name.
func (s Store) remove(dir string) error {
	lock := s.lock(filepath.Base(dir))
	defer lock.Close()
	if locked, err := lock.TryLock(); !locked {
		return err
	}
	partial := strings.TrimSuffix(dir, partialSuffix) + partialSuffix
	_ = os.Rename(dir, partial)
	return os.RemoveAll(partial)
}
