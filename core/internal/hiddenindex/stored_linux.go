package hiddenindex

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// stored is an index on disk. It only saves work: each folder's identity and ctime are checked before its listing is used.
// It has a column for each field, with each folder after its parent, because that is several times quicker to decode.
type stored struct {
	Paths           []string
	Parents         []int
	Devices, Inodes []uint64
	// Changed is zero for a folder that must be listed again.
	Changed []int64
	Absent  map[int]map[string]Reason
	Foreign map[int][]string
}

// storeKey covers all that a listing depends on, apart from the folder itself.
func (s *scan) storeKey() string {
	key := fmt.Sprintf("1 %s %q %q %d %v", s.key, s.Dir, s.Mounts, os.Geteuid(), s.owner)
	for _, hidden := range s.hiddenPaths {
		var stat unix.Stat_t
		_ = unix.Stat(hidden, &stat) // a missing one has zeros
		key += fmt.Sprint(" ", stat.Dev, stat.Ino)
	}
	return key
}

func (t *stored) add(f *folder, parent int) {
	i, changed := len(t.Paths), f.changed
	if !f.current {
		changed = 0
	}
	t.Paths, t.Parents, t.Changed = append(t.Paths, f.path), append(t.Parents, parent), append(t.Changed, changed)
	t.Devices, t.Inodes = append(t.Devices, f.device), append(t.Inodes, f.inode)
	if len(f.absent) > 0 {
		t.Absent[i] = f.absent
	}
	if len(f.foreign) > 0 {
		t.Foreign[i] = f.foreign
	}
	for _, child := range f.children {
		t.add(child, i)
	}
}

func (s *scan) save() {
	table := stored{Absent: map[int]map[string]Reason{}, Foreign: map[int][]string{}}
	table.add(s.top, 0)
	var data bytes.Buffer
	if gob.NewEncoder(&data).Encode(table) == nil {
		s.store.StoreBytes(s.storeKey(), data.Bytes())
	}
}

// load starts the index from what an earlier process stored, if there is any.
func (s *scan) load() {
	var t stored
	if data, found := s.store.LoadBytes(s.storeKey()); !found || gob.NewDecoder(bytes.NewReader(data)).Decode(&t) != nil {
		return
	}
	// Another release may have written other columns.
	if n := len(t.Paths); n == 0 || len(t.Parents) != n || len(t.Devices) != n || len(t.Inodes) != n || len(t.Changed) != n {
		return
	}
	folders := make([]folder, len(t.Paths))
	for i, name := range t.Paths {
		folders[i] = folder{path: name, device: t.Devices[i], inode: t.Inodes[i], changed: t.Changed[i], current: t.Changed[i] != 0, absent: t.Absent[i], foreign: t.Foreign[i]}
		if parent := &folders[t.Parents[i]]; i > 0 {
			parent.children = append(parent.children, &folders[i])
		}
	}
	s.top = &folders[0]
}

// checkTimes marks the folders without a watch whose ctime shows that they are as they were listed. One stat for each
// is most of a scan's cost, so they are made in parallel.
func (s *scan) checkTimes() {
	var unwatched []*folder
	var gather func(f *folder)
	gather = func(f *folder) {
		if f.confirmed = false; f.watch == 0 && f.current {
			unwatched = append(unwatched, f)
		}
		for _, child := range f.children {
			gather(child)
		}
	}
	gather(s.top)
	var checks sync.WaitGroup
	for part := range slices.Chunk(unwatched, max(len(unwatched)/runtime.GOMAXPROCS(0)+1, 256)) {
		checks.Go(func() {
			var stat unix.Stat_t
			for _, f := range part {
				// The path may lead through a link by now. Its parent has then changed, and won't list it.
				f.confirmed = unix.Fstatat(s.dir, f.path, &stat, unix.AT_SYMLINK_NOFOLLOW|unix.AT_NO_AUTOMOUNT) == nil &&
					stat.Dev == f.device && stat.Ino == f.inode && stat.Ctim.Nano() == f.changed
			}
		})
	}
	checks.Wait()
}
