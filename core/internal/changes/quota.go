package changes

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"sandbox/core"
	"sandbox/core/internal/fairshare"
)

// abandonedAfter is when contents that are no longer being written count as left behind by a killed process.
const abandonedAfter = time.Hour

type limits struct {
	// setSize and setPaths bound one set.
	setSize  int64
	setPaths int
	// user is for a caller with one end user or none, and app is for a caller with all of its end users.
	user, app, all quota
	age            time.Duration
}

type quota struct {
	sets int
	size int64
}

var defaultLimits = limits{
	setSize: 1 << 30, setPaths: 50_000, age: 7 * 24 * time.Hour,
	user: quota{100, 2 << 30}, app: quota{1000, 4 << 30}, all: quota{5000, 16 << 30},
}

func (q quota) holds(sets []header) bool {
	var size int64
	for _, h := range sets {
		size += h.Size
	}
	return len(sets) <= q.sets && size <= q.size
}

// evictions names the sets that must go for a new one to fit. All are its own caller's, and all are its own end user's unless
// the caller as a whole is over its quota.
func (l limits) evictions(added header, others []header) ([]header, error) {
	slices.SortFunc(others, func(a, b header) int { return cmp.Or(a.worth()-b.worth(), a.Created.Compare(b.Created)) })
	sameUser := func(h header) bool { return h.Caller == added.Caller }
	sameApp := func(h header) bool { return fairshare.App(h.Caller) == fairshare.App(added.Caller) }
	var evicted []header
	for _, level := range []struct {
		quota
		counts, mayGo func(header) bool
	}{{l.user, sameUser, sameUser}, {l.app, sameApp, sameApp}, {l.all, func(header) bool { return true }, sameUser}} {
		for !level.holds(append(filter(others, level.counts), added)) {
			candidates := filter(others, level.mayGo)
			if len(candidates) == 0 {
				return nil, core.Errorf(core.ErrUnavailable, "there is no room to store the changes: apply or discard other change sets, or wait for them to expire")
			}
			victim := heaviest(candidates, level.quota)
			others = filter(others, func(h header) bool { return h.Series != victim.Series })
			evicted = append(evicted, victim)
		}
	}
	return evicted, nil
}

// worth orders evictions. A session's changes go last, because it may still be working on them.
func (h header) worth() int {
	switch {
	case !h.hasChanges():
		return 0
	case h.Session == "":
		return 1
	}
	return 2
}

// heaviest is the first set of the end user who takes the largest part of a quota, in count or in size.
func heaviest(sets []header, q quota) header {
	share := map[core.Caller]float64{}
	for _, h := range sets {
		share[h.Caller] += 1/float64(q.sets) + float64(h.Size)/float64(q.size)
	}
	return slices.MaxFunc(sets, func(a, b header) int { return cmp.Compare(share[a.Caller], share[b.Caller]) })
}

func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// sweep removes what has expired or was left behind, and returns the headers of the other sets. It needs the lock.
func (s *Store) sweep() (live []header, err error) {
	names, err := s.names("sets")
	if err != nil {
		return nil, err
	}
	for _, series := range names {
		var h header
		switch err := s.read(series, &h, nil); {
		case err == nil && time.Now().Before(h.Expires):
			live = append(live, h)
		case err == nil, errors.Is(err, fs.ErrNotExist), errors.Is(err, errDamaged) && olderThan(s.path("sets", series), s.limits.age):
			_ = os.RemoveAll(s.path("sets", series))
		}
	}
	for folder, age := range map[string]time.Duration{"sessions": s.limits.age, "incoming": abandonedAfter} {
		names, _ := s.names(folder)
		for _, name := range names {
			if olderThan(s.path(folder, name), age) {
				_ = os.RemoveAll(s.path(folder, name))
			}
		}
	}
	return live, nil
}

func olderThan(name string, age time.Duration) bool {
	info, err := os.Lstat(name)
	return err == nil && time.Since(info.ModTime()) > age
}

// removeUnusedBlobs needs the lock.
func (s *Store) removeUnusedBlobs(m *manifest) {
	used := m.blobs()
	names, _ := s.names("sets", m.Series)
	for _, name := range names {
		if _, isUsed := used[name]; !isUsed && name != manifestName {
			_ = os.Remove(s.path("sets", m.Series, name))
		}
	}
}

func (l limits) check(m *manifest) error {
	paths := 0
	for _, f := range m.changedFolders() {
		paths += len(f.Entries)
	}
	if paths > l.setPaths || m.Size > l.setSize {
		return l.tooLarge()
	}
	return nil
}

func (l limits) tooLarge() error {
	return core.Errorf(core.ErrBadRequest, "a change set can have at most %d paths and %s: change less at a time, or list generated files in .gitignore", l.setPaths, core.Size(l.setSize))
}
