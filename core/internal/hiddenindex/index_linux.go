package hiddenindex

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"sandbox/core"
	"sandbox/core/internal/hosttree"
)

// These bound an index's memory, and the time that a box needs to start.
const (
	maxFolders = 500_000
	maxAbsent  = 50_000
)

// index follows one mounted folder. It keeps nothing open in it, so the folder's disk can still be unmounted.
type index struct {
	tree  hosttree.Tree
	quota *quota

	scanning sync.Mutex
	watcher  *watcher
	top      *folder
	// last is the latest scan's result, and nil if that failed. allWatched says that it is valid until an event arrives.
	last       *Snapshot
	allWatched bool
	movedOut   time.Time
	closed     bool
}

func newIndex(mount core.HostMount, hidden core.Hidden, q *quota) *index {
	return &index{tree: hosttree.Tree{Root: mount.Root, Source: mount.Source, Hidden: hosttree.NewFilter(hidden.Names, hidden.Paths)}, quota: q}
}

func (x *index) scan(ctx context.Context) (*Snapshot, error) {
	x.scanning.Lock()
	defer x.scanning.Unlock()
	root, err := x.tree.Open()
	if err != nil {
		return nil, err
	}
	defer root.Close()
	dir, err := root.Open(".")
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	s := &scan{index: x, dir: int(dir.Fd()), Snapshot: &Snapshot{Dir: filepath.Clean(root.Name()), Absent: map[string]Reason{}}}
	if s.Info, err = dir.Stat(); err != nil {
		return nil, err
	}
	if s.Mounts, err = mountsBeneath(s.dir, s.Dir); err != nil {
		return nil, fmt.Errorf("look for mounts beneath it: %w", err)
	}
	changed, lost := x.watcher.drain()
	if x.watcher.sawMoveOut() || lost {
		x.movedOut = time.Now()
	}
	s.MovedOut = x.movedOut
	if last := x.last; last == nil || lost || last.Dir != s.Dir || !os.SameFile(last.Info, s.Info) || !slices.Equal(last.Mounts, s.Mounts) {
		if x.reset(); !x.closed {
			x.watcher = newWatcher(s.dir, x.quota)
		}
	} else if !changed && x.allWatched {
		return last, nil
	}
	x.allWatched = true
	if err := s.visit(ctx, x.top, "."); err != nil {
		x.reset()
		return nil, err
	}
	x.last = s.Snapshot
	return x.last, nil
}

func (x *index) reset() {
	x.watcher.close()
	x.watcher, x.top, x.last = nil, &folder{}, nil
}

// close leaves an index that still works, without watches, for a scan that is about to use it.
func (x *index) close() {
	x.scanning.Lock()
	defer x.scanning.Unlock()
	x.reset()
	x.closed = true
}

// mountsBeneath lists the mounts that are attached directly to the folder's own.
func mountsBeneath(dir int, dirPath string) ([]string, error) {
	var stat unix.Statx_t
	if err := unix.Statx(dir, "", unix.AT_EMPTY_PATH, unix.STATX_MNT_ID, &stat); err != nil {
		return nil, err
	}
	mounts, err := mountinfo.GetMounts(nil)
	var points []string
	for _, mount := range mounts {
		if point, beneath := strings.CutPrefix(mount.Mountpoint, strings.TrimSuffix(dirPath, "/")+"/"); beneath && point != "" && uint64(mount.Parent) == stat.Mnt_id {
			points = append(points, point)
		}
	}
	slices.Sort(points)
	return points, err
}

// scan is one pass over an index, which fills in a snapshot.
type scan struct {
	*index
	*Snapshot
	dir     int
	visited int
}

func (s *scan) visit(ctx context.Context, f *folder, relative string) error {
	if s.visited++; s.visited > maxFolders {
		return errTooLarge
	}
	if f.watch == 0 || !f.current {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := s.update(f, relative); relative != "." && leavesOut(err) {
			// Code might open a file by name in a folder that can't be listed, so all of it is left out.
			s.forget(f)
			s.Absent[relative] = Private
			return nil
		} else if err != nil {
			return err
		}
	}
	s.allWatched = s.allWatched && f.watch != 0
	for name, reason := range f.absent {
		s.Absent[path.Join(relative, name)] = reason
	}
	if len(s.Absent) > maxAbsent {
		return errTooLarge
	}
	for name, child := range f.children {
		if err := s.visit(ctx, child, path.Join(relative, name)); err != nil {
			return err
		}
	}
	return nil
}

var errTooLarge = fmt.Errorf("it has more than %d folders or %d hidden files", maxFolders, maxAbsent)

// leavesOut reports whether an error concerns just one folder. Any other fails the whole scan.
func leavesOut(err error) bool {
	causes := []error{hosttree.ErrHidden, unix.EACCES, unix.EPERM, unix.EXDEV, unix.ENAMETOOLONG, unix.ENOENT, unix.ENOTDIR, unix.ELOOP}
	return slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
}

func (s *scan) forget(f *folder) {
	s.watcher.remove(f)
	for _, child := range f.children {
		s.forget(child)
	}
	*f = folder{}
}
