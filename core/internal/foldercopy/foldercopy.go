// Package foldercopy measures the host folders that a box gets copies of, and tells when those copies are out of date.
package foldercopy

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"sandbox/core"
	"sandbox/core/hostfs"
	"sandbox/core/internal/hosttree"
)

// These bound the copies of one box together.
const (
	maxBytes   = 4 * core.GiB
	maxEntries = 500_000
	Timeout    = 10 * time.Minute
)

var errTooLarge = fmt.Errorf("it needs a copy, and copies up to %s and %d files for each box", maxBytes, maxEntries)

// Size counts what folders hold.
type Size struct {
	// Bytes is rounded up to whole pages, as in a tmpfs.
	Bytes   core.Size
	Entries int
}

// Add fails once the folders are too large to copy.
func (s *Size) Add(entry hosttree.Entry) error {
	const page = 4 * core.KiB
	s.Bytes, s.Entries = s.Bytes+(core.Size(entry.Size)+page-1)/page*page, s.Entries+1
	if s.Bytes > maxBytes || s.Entries > maxEntries {
		return errTooLarge
	}
	return nil
}

// Tree is what a box may see of a mount.
func Tree(mount core.HostMount, hidden core.Hidden) hosttree.Tree {
	return hosttree.Tree{Root: mount.Root, Source: mount.Source, Hidden: hosttree.NewFilter(hidden.Names, hidden.Paths)}
}

// Error explains why a backend can't copy a folder.
func Error(backend string, mount core.HostMount, cause error) error {
	return hostfs.MountError(backend, mount, cause, "mount another folder, or a smaller one")
}

// Survey is the state of some folders just before they are copied, so a change during the copy makes it stale.
type Survey struct {
	// Sizes has each mount's, by its path in the box.
	Sizes map[string]Size

	mounts []core.HostMount
	hidden core.Hidden
	// fingerprint changes when a copy would, as far as names, modes, sizes and times show.
	fingerprint string
}

// Take lists the folders. It fails if they are too large.
func Take(ctx context.Context, backend string, mounts []core.HostMount, hidden core.Hidden) (*Survey, error) {
	s := &Survey{Sizes: map[string]Size{}, mounts: mounts, hidden: hidden}
	var total Size
	hash := sha256.New()
	for _, mount := range mounts {
		before := total
		fmt.Fprintf(hash, "%q\n", mount.Path)
		err := Tree(mount, hidden).List(ctx, func(entry hosttree.Entry) error {
			// A folder's time also changes for entries that the copy leaves out.
			if entry.Mode.IsDir() {
				entry.ModTime = time.Unix(0, 0)
			}
			fmt.Fprintf(hash, "%q %d %d %d %q\n", entry.Path, entry.Mode, entry.Size, entry.ModTime.UnixNano(), entry.Target)
			return total.Add(entry)
		})
		if err != nil {
			return nil, Error(backend, mount, err)
		}
		s.Sizes[mount.Path] = Size{total.Bytes - before.Bytes, total.Entries - before.Entries}
	}
	s.fingerprint = string(hash.Sum(nil))
	return s, nil
}

// Stale reports whether a folder has changed since the survey.
func (s *Survey) Stale() bool {
	ctx, cancel := context.WithTimeout(context.Background(), Timeout)
	defer cancel()
	now, err := Take(ctx, "", s.mounts, s.hidden)
	return err != nil || now.fingerprint != s.fingerprint
}

// Writable is the size of the copies that code may change, which are on the box's own disk.
func (s *Survey) Writable() (size core.Size) {
	for _, mount := range s.mounts {
		if mount.Edit {
			size += s.Sizes[mount.Path].Bytes
		}
	}
	return size
}

// CheckFit refuses writable copies that would leave a box too little of its disk or memory. The cause is a clause about the copy.
func (s *Survey) CheckFit(resources core.Resources, cause string) error {
	size := s.Writable()
	if size+size/8 <= resources.Disk && size+size/4 <= resources.Memory {
		return nil
	}
	suggest := func(size core.Size) string { return fmt.Sprintf("%dMiB", (size/(64*core.MiB)+1)*64) }
	return core.Errorf(core.ErrBadRequest, `the folders to edit hold %s, and %s, which counts against its disk of %s and its memory of %s: send "disk": %q and "memory": %q (--disk and --memory on the command line), or mount a smaller folder`,
		size, cause, resources.Disk, resources.Memory, suggest(max(2*size, resources.Disk)), suggest(2*size+resources.Memory))
}
