// Package layers keeps folders that are slow to make and never change, such as installed packages.
package layers

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"sandbox/core"
)

// A layer goes when it was not used for maxAge, or to keep the store under maxTotal. One used within inUse stays
// regardless, as a box may have it mounted.
const (
	maxAge   = 30 * 24 * time.Hour
	maxTotal = 8 * core.GiB
	inUse    = 24 * time.Hour
)

const partialSuffix = ".partial"

// Store is a folder of layers that many processes share. A layer appears whole or not at all.
type Store string

// Key names a layer by all that decides its content.
func Key(parts ...string) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

// Find gives a layer's folder if it is there, and notes the use.
func (s Store) Find(key string) (dir string, found bool) {
	dir = filepath.Join(string(s), key)
	info, err := os.Stat(dir)
	if err != nil || !info.IsDir() {
		return dir, false
	}
	if now := time.Now(); now.Sub(info.ModTime()) > time.Hour {
		_ = os.Chtimes(dir, now, now) // at worst the layer is made again
	}
	return dir, true
}

// Make gives a layer's folder, and has fill make its content if no other process has or is doing so.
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
	// A box's user may be another, so the modes are set whatever the umask.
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
	return flock.New(filepath.Join(string(s), key[:2]+".lock"))
}

func (s Store) unwritable(err error) error {
	return core.FileError("can't write to the cache", string(s), err)
}

// publish lets every user read a tree, and run what its owner can.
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

// prune removes old layers, and what interrupted processes left.
func (s Store) prune() {
	entries, _ := os.ReadDir(string(s))
	var layers []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.IsDir() && len(info.Name()) > 2 {
			layers = append(layers, info)
		}
	}
	slices.SortFunc(layers, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total core.Size
	for _, layer := range layers {
		dir, age := filepath.Join(string(s), layer.Name()), time.Since(layer.ModTime())
		total += size(dir)
		if strings.HasSuffix(dir, partialSuffix) || age > maxAge || (total > maxTotal && age > inUse) {
			s.remove(dir)
		}
	}
}

// remove takes the layer's name away first, so that a removal cut short leaves no half of a layer to be found.
func (s Store) remove(dir string) {
	lock := s.lock(filepath.Base(dir))
	defer lock.Close()
	if locked, _ := lock.TryLock(); locked {
		partial := strings.TrimSuffix(dir, partialSuffix) + partialSuffix
		_ = os.Rename(dir, partial)
		_ = os.RemoveAll(partial)
	}
}

func size(dir string) (total core.Size) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil {
				total += core.Size(info.Size())
			}
		}
		return nil
	})
	return total
}
