package hiddenindex

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"sandbox/core/internal/hosttree"
)

// coarsestClock is the longest that a file system gives different changes the same time.
const coarsestClock = 2 * time.Second

// ErrIgnoresCase means that a hidden file could still be opened under another spelling of its name.
var ErrIgnoresCase = errors.New("it has hidden files, and its file system ignores letter case")

// folder is what one listing found.
type folder struct {
	// path is relative to the mounted folder.
	path          string
	device, inode uint64
	// changed is the folder's ctime, which no user can set back.
	changed int64
	// watch is zero for a folder whose ctime must be checked at each scan.
	watch int
	// current is false if the folder must be listed again.
	current bool
	// confirmed is set if the current scan has found the ctime unchanged.
	confirmed bool
	foreign   []string
	absent    map[string]Reason
	children  []*folder
}

// update lists a folder again, unless its time shows that nothing has changed.
func (s *scan) update(f *folder) error {
	relative := f.path
	how := unix.OpenHow{
		Flags: unix.O_RDONLY | unix.O_DIRECTORY | unix.O_CLOEXEC | unix.O_NOATIME, Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS | unix.RESOLVE_NO_XDEV,
	}
	fd, err := unix.Openat2(s.dir, relative, &how)
	if errors.Is(err, unix.EPERM) {
		how.Flags &^= unix.O_NOATIME // only a folder's owner may leave its access time alone
		fd, err = unix.Openat2(s.dir, relative, &how)
	}
	if err != nil {
		return &fs.PathError{Op: "open", Path: relative, Err: err}
	}
	dir := os.NewFile(uintptr(fd), path.Join(s.Dir, relative))
	defer dir.Close()
	info, err := dir.Stat()
	if err != nil {
		return err
	}
	if s.tree.Hidden.HidesFolder(info) {
		return hosttree.ErrHidden
	}
	stat := info.Sys().(*syscall.Stat_t)
	if f.device != stat.Dev || f.inode != stat.Ino {
		s.forget(f)
	}
	if f.current && f.changed == stat.Ctim.Nano() {
		return nil
	}
	// The watch comes before the listing, so that no change falls between them.
	s.watcher.add(f, fd)
	f.device, f.inode, f.changed = stat.Dev, stat.Ino, stat.Ctim.Nano()
	s.listed++
	f.current = f.watch != 0 || time.Since(time.Unix(stat.Ctim.Unix())) > coarsestClock
	entries, err := dir.ReadDir(0)
	if err != nil {
		return err
	}
	return s.classify(f, dir, relative, entries)
}

func (s *scan) classify(f *folder, dir *os.File, relative string, entries []fs.DirEntry) error {
	earlier, absent, fd := map[string]*folder{}, map[string]Reason{}, int(dir.Fd())
	for _, child := range f.children {
		earlier[path.Base(child.path)] = child
	}
	var children []*folder
	prefix := strings.TrimSuffix(dir.Name(), "/") + "/"
	for _, entry := range entries {
		switch name := entry.Name(); {
		case s.tree.Hidden.HidesEntry(prefix + name):
			if ignoresCase(fd, name, entries) {
				return ErrIgnoresCase
			}
			absent[name] = Private
		case s.isMountPoint(relative, name):
			absent[name] = Private
		case entry.IsDir() && earlier[name].isAt(fd, name):
			children = append(children, earlier[name])
			delete(earlier, name)
		case entry.IsDir():
			children = append(children, &folder{path: path.Join(relative, name)})
		case entry.Type()&^fs.ModeSymlink != 0:
			absent[name] = Special
		}
	}
	for _, gone := range earlier {
		s.forget(gone)
	}
	f.absent, f.children, f.foreign = absent, children, nil
	for _, entry := range entries {
		if _, isAbsent := absent[entry.Name()]; s.findsForeign && !isAbsent && len(f.foreign) < maxForeign && s.isForeign(fd, entry.Name()) {
			f.foreign = append(f.foreign, entry.Name())
		}
	}
	return nil
}

func (s *scan) isForeign(dir int, name string) bool {
	var stat unix.Stat_t
	return unix.Fstatat(dir, name, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil && [2]uint32{stat.Uid, stat.Gid} != s.owner
}

func (s *scan) isMountPoint(relative, name string) bool {
	if len(s.Mounts) == 0 {
		return false
	}
	_, found := slices.BinarySearch(s.Mounts, path.Join(relative, name))
	return found
}

// isAt reports whether a name still leads to this folder, which may be nil.
func (f *folder) isAt(dir int, name string) bool {
	var stat unix.Stat_t
	return f != nil && unix.Fstatat(dir, name, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil && stat.Dev == f.device && stat.Ino == f.inode
}

// ignoresCase reports whether another spelling of a name can be opened although the folder does not list it.
func ignoresCase(dir int, name string, entries []fs.DirEntry) bool {
	other := strings.ToUpper(name)
	if other == name {
		other = strings.ToLower(name)
	}
	var stat unix.Stat_t
	return unix.Fstatat(dir, other, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil &&
		!slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == other })
}
