package guest

import (
	"hash/maphash"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"sandbox/core/procfs"
)

// changeTracker tells by a stat which files may differ from the host's copy, so that the others need not be read.
//
// Code can restore a modification time, but not the change time. Two kinds of write leave that unchanged too: one in
// the same clock tick as the last, and on tmpfs one through a shared mapping. Making a mapping does update the access
// time, so a file is read again if it was accessed, and for as long as it stays mapped.
type changeTracker struct {
	seed maphash.Seed
	// known is what the host has, by path from the box's root.
	known map[string]*knownEntry
	// recent are the files that were recorded since the last call of settle.
	recent []*knownEntry
	// collections counts the collections so far.
	collections int
	// onTmpfs is set where a write through a mapping updates no time, and noAccessTimes where nothing else shows it.
	onTmpfs, noAccessTimes bool
}

type knownEntry struct {
	stat unix.Stat_t
	hash uint64
	// target is a symbolic link's, and sameAs is the first path of a file with several.
	target, sameAs string
	// settled is set once any later write must give the file another change time.
	settled bool
	// inUse is set if a process could write to the file without changing its times.
	inUse bool
	// supplied is set for a source or a module, which the host sent but does not keep with the session, and
	// for an entry of a view that is still as it was copied.
	supplied bool
	// seenIn is the number of the last collection that found the entry.
	seenIn int
}

func newChangeTracker(rootFD int) changeTracker {
	var disk unix.Statfs_t
	unknown := unix.Fstatfs(rootFD, &disk) != nil
	onTmpfs := unknown || disk.Type == unix.TMPFS_MAGIC
	return changeTracker{
		seed: maphash.MakeSeed(), known: map[string]*knownEntry{},
		onTmpfs: onTmpfs, noAccessTimes: unknown || onTmpfs && disk.Flags&unix.ST_NOATIME != 0,
	}
}

func (t *changeTracker) recordFile(path string, entry *knownEntry) {
	t.known[path], t.recent = entry, append(t.recent, entry)
}

// isUnchanged is true only if a regular file is certain to be as it was recorded.
func (t *changeTracker) isUnchanged(entry *knownEntry, now *unix.Stat_t) bool {
	was := &entry.stat
	return entry.settled && !entry.inUse && !t.noAccessTimes && (!t.onTmpfs || was.Atim == now.Atim) &&
		was.Ino == now.Ino && was.Mode == now.Mode && was.Size == now.Size && was.Mtim == now.Mtim && was.Ctim == now.Ctim
}

// watchAccess makes the next access to a file show. The kernel updates an access time only if it is not later than the
// change time, and setting it to its own value moves the change time past it.
func (t *changeTracker) watchAccess(dir *os.File, name string, stat *unix.Stat_t) error {
	if !t.onTmpfs || stat.Atim.Nano() <= stat.Ctim.Nano() {
		return nil
	}
	accessed := unix.NsecToTimespec(min(stat.Atim.Nano(), coarseNow()))
	return unix.UtimesNanoAt(fdOf(dir), name, []unix.Timespec{accessed, {Nsec: unix.UTIME_OMIT}}, unix.AT_SYMLINK_NOFOLLOW)
}

// settle is called before code runs again. It waits for the next clock tick if that is quicker than reading the files
// of the current tick a second time.
func (t *changeTracker) settle() {
	const quickToRead, longestTick = 1 << 20, 20 * time.Millisecond
	var size, latest int64
	now := coarseNow()
	for _, entry := range t.recent {
		if changed := entry.stat.Ctim.Nano(); changed >= now {
			size, latest = size+entry.stat.Size, max(latest, changed)
		}
	}
	for began := time.Now(); size > quickToRead && now <= latest && time.Since(began) < longestTick; now = coarseNow() {
		time.Sleep(time.Millisecond)
	}
	for _, entry := range t.recent {
		// A time in whole seconds is from a file system whose ticks are too long to rely on.
		entry.settled = entry.stat.Ctim.Nano() < now && entry.stat.Ctim.Nsec != 0
	}
	t.recent = nil
}

// coarseNow reads the clock that files get their times from.
func coarseNow() int64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now) // with zero, no file counts as settled
	return now.Nano()
}

// mayHaveWriter is false if no process has the file open for writing, because only then is a read lease granted.
func mayHaveWriter(file *os.File) bool {
	if _, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK); err != nil {
		return true
	}
	_, _ = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_UNLCK) // closing the file ends the lease too
	return false
}

// sharedMappings returns a test for the inodes that the box's processes have mapped. If a process hides its mappings,
// every inode passes.
func sharedMappings() func(inode uint64) bool {
	inodes := map[string]bool{}
	for queue := procfs.Children(strconv.Itoa(os.Getpid())); len(queue) > 0; queue = queue[1:] {
		maps, err := os.ReadFile("/proc/" + queue[0] + "/maps")
		if err != nil {
			return func(uint64) bool { return true }
		}
		for line := range strings.Lines(string(maps)) {
			if fields := strings.Fields(line); len(fields) > 4 && strings.HasSuffix(fields[1], "s") {
				inodes[fields[4]] = true
			}
		}
		queue = append(queue, procfs.Children(queue[0])...)
	}
	return func(inode uint64) bool { return inodes[strconv.FormatUint(inode, 10)] }
}
