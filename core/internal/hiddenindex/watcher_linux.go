package hiddenindex

import (
	"encoding/binary"
	"errors"
	"slices"
	"strconv"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

const (
	watchedEvents = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_ATTRIB | unix.IN_ONLYDIR
	zfsMagic      = 0x2fc12fc1
)

// localFileSystems change only through this kernel. On any other, inotify misses what other machines do.
var localFileSystems = []uint32{
	unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.BCACHEFS_SUPER_MAGIC,
	unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfsMagic,
}

// quota counts the watches of all indexes.
type quota struct {
	max  int64
	used atomic.Int64
}

// watcher marks folders as changed. The kernel queues an event before the change returns, and the queue is read at each scan
// rather than in the background, so a scan never lags behind. A nil watcher watches nothing.
type watcher struct {
	fd      int
	quota   *quota
	folders map[int]*folder
	events  [16 << 10]byte
	// moving has the cookies of folders that were moved from a watched folder, and have not arrived in one.
	moving map[uint32]bool
}

// newWatcher returns nil where inotify can't be had or can't be relied on.
func newWatcher(dir int, q *quota) *watcher {
	var disk unix.Statfs_t
	if unix.Fstatfs(dir, &disk) != nil || !slices.Contains(localFileSystems, uint32(disk.Type)) {
		return nil
	}
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil
	}
	return &watcher{fd: fd, quota: q, folders: map[int]*folder{}, moving: map[uint32]bool{}}
}

// add leaves the folder unwatched if there is no watch left.
func (w *watcher) add(f *folder, dir int) {
	if w == nil || f.watch != 0 || w.quota.used.Load() >= w.quota.max {
		return
	}
	watch, err := unix.InotifyAddWatch(w.fd, "/proc/self/fd/"+strconv.Itoa(dir), watchedEvents)
	if err != nil {
		return
	}
	if moved, known := w.folders[watch]; known {
		w.release(moved)
	}
	f.watch, w.folders[watch] = watch, f
	w.quota.used.Add(1)
}

func (w *watcher) remove(f *folder) {
	if f.watch != 0 {
		_, _ = unix.InotifyRmWatch(w.fd, uint32(f.watch)) // it fails for a folder that is gone
		w.release(f)
	}
}

func (w *watcher) release(f *folder) {
	delete(w.folders, f.watch)
	f.watch, f.current = 0, false
	w.quota.used.Add(-1)
}

// drain reads the queued events, and reports whether there were any and whether some were lost.
func (w *watcher) drain() (changed, lost bool) {
	if w == nil {
		return false, false
	}
	// The bound keeps a busy folder from holding up the scan for ever.
	for range 256 {
		n, err := unix.Read(w.fd, w.events[:])
		if err != nil {
			return changed, !errors.Is(err, unix.EAGAIN)
		}
		changed = true
		for rest := w.events[:n]; len(rest) > 0; {
			var event unix.InotifyEvent
			if _, err := binary.Decode(rest, binary.NativeEndian, &event); err != nil || event.Mask&unix.IN_Q_OVERFLOW != 0 {
				return true, true
			}
			rest = rest[unix.SizeofInotifyEvent+event.Len:]
			switch event.Mask {
			case unix.IN_MOVED_FROM | unix.IN_ISDIR:
				w.moving[event.Cookie] = true
			case unix.IN_MOVED_TO | unix.IN_ISDIR:
				delete(w.moving, event.Cookie)
			}
			if f := w.folders[int(event.Wd)]; f != nil {
				if f.current = false; event.Mask&unix.IN_IGNORED != 0 {
					w.release(f)
				}
			}
		}
	}
	return true, true
}

// sawMoveOut reports whether a folder has left the watched ones since the last call.
func (w *watcher) sawMoveOut() bool {
	if w == nil {
		return false
	}
	defer clear(w.moving)
	return len(w.moving) > 0
}

func (w *watcher) close() {
	if w != nil {
		w.quota.used.Add(-int64(len(w.folders)))
		// Closing takes the kernel several milliseconds.
		go unix.Close(w.fd)
	}
}
