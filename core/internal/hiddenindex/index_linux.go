package hiddenindex

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"sandbox/core/cache"
	"sandbox/core/internal/hosttree"
)

// These bound an index's memory, and the time that a box needs to start.
const (
	maxFolders = 500_000
	maxAbsent  = 50_000
	maxForeign = 5_000
)

// index follows one mounted folder. It keeps nothing open in it, so the folder's disk can still be unmounted.
type index struct {
	tree  hosttree.Tree
	quota *quota
	// store is empty if the index is not kept on disk. The key identifies the mount and what is hidden.
	store        cache.Dir
	key          string
	hiddenPaths  []string
	findsForeign bool

	scanning sync.Mutex
	watcher  *watcher
	top      *folder
	// last is the latest scan's result, and nil if that failed. allWatched says that it is valid until an event arrives.
	last       *Snapshot
	allWatched bool
	movedOut   time.Time
	closed     bool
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
	s := &scan{index: x, dir: int(dir.Fd()), Snapshot: &Snapshot{Began: time.Now(), Dir: filepath.Clean(root.Name()), Absent: map[string]Reason{}}}
	if s.Info, err = dir.Stat(); err != nil {
		return nil, err
	}
	s.owner = ownerOf(s.Info)
	if s.Mounts, err = mountsBeneath(s.dir, s.Dir); err != nil {
		return nil, fmt.Errorf("look for mounts beneath it: %w", err)
	}
	changed, lost := x.watcher.drain()
	if x.watcher.sawMoveOut() || lost {
		x.movedOut = time.Now()
	}
	s.MovedOut = x.movedOut
	if last := x.last; last == nil || lost || last.Dir != s.Dir || !os.SameFile(last.Info, s.Info) || ownerOf(last.Info) != s.owner || !slices.Equal(last.Mounts, s.Mounts) {
		if x.reset(); x.store != "" {
			s.load()
		} else if !x.closed {
			x.watcher = newWatcher(s.dir, x.quota)
		}
	} else if !changed && x.allWatched {
		return last, nil
	}
	x.allWatched = true
	s.checkTimes()
	if err := s.visit(ctx, x.top); err != nil {
		x.reset()
		return nil, err
	}
	if x.store != "" && s.listed > s.visited/100 {
		s.save() // listing a few folders again costs less than saving does
	}
	// A folder can turn out to be absent after its parent was listed.
	s.Foreign = slices.DeleteFunc(s.Foreign, func(name string) bool { _, absent := s.Absent[name]; return absent })
	x.last, s.Watched = s.Snapshot, x.allWatched
	return x.last, nil
}

func ownerOf(info fs.FileInfo) [2]uint32 {
	stat := info.Sys().(*syscall.Stat_t)
	return [2]uint32{stat.Uid, stat.Gid}
}

func (x *index) reset() {
	x.watcher.close()
	x.watcher, x.top, x.last = nil, &folder{path: "."}, nil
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
	dir   int
	owner [2]uint32
	// visited counts the folders, and listed those that had to be read.
	visited, listed int
}

func (s *scan) visit(ctx context.Context, f *folder) error {
	relative := f.path
	if s.visited++; s.visited > maxFolders {
		return errTooLarge
	}
	if !f.current || f.watch == 0 && !f.confirmed {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := s.update(f); relative != "." && leavesOut(err) {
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
	for _, name := range f.foreign[:min(len(f.foreign), maxForeign-len(s.Foreign))] {
		s.Foreign = append(s.Foreign, path.Join(relative, name))
	}
	if len(s.Absent) > maxAbsent {
		return errTooLarge
	}
	for _, child := range f.children {
		if err := s.visit(ctx, child); err != nil {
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
	*f = folder{path: f.path}
}
