package changes

import (
	"context"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"sandbox/core"
)

// moves keeps the two halves of a move together when its destination would be left out. A view reports a move as a
// deletion and an addition, and applying only the deletion would destroy the file.
type moves struct {
	// to has the destination of each source that was found.
	to map[string]string
	// forced are the destinations and their folders, which are kept even if git ignores them.
	forced map[string]bool
	// held are the sources that stay on the host, because their destinations can't be kept.
	held map[string]bool
	// hashes has the left-out files that have been read.
	hashes map[string]string
}

func newMoves() moves {
	return moves{to: map[string]string{}, forced: map[string]bool{}, held: map[string]bool{}, hashes: map[string]string{}}
}

// data is the part of a file or a link that a move leaves as it is.
type data struct{ sha256, target string }

func (s state) data() data { return data{s.SHA256, s.Target} }

// replacesData reports whether applying the entry takes a file's content, or a link, from its path.
func (e entry) replacesData() bool { return e.Old.data() != data{} && e.Old.data() != e.New.data() }

// joinMoves looks at the result of a comparison, and reports whether that has to be made again.
func (c *collector) joinMoves(ctx context.Context) (again bool, err error) {
	for from, to := range c.moves.to {
		if c.entries[to] == nil && !c.moves.held[from] {
			c.moves.held[from], again = true, true
		}
	}
	sources := c.lostEntries()
	if len(sources) == 0 {
		return again, nil
	}
	candidates := c.leftOutFiles()
	if len(candidates) == 0 {
		return again, nil
	}
	byData, err := c.indexByData(ctx, candidates, sources)
	if err != nil {
		return false, err
	}
	pair := func(e *entry, candidates []string, fits func(to string) bool) {
		for _, to := range candidates {
			if c.moves.to[e.Path] != "" || ctx.Err() != nil {
				return
			}
			if !c.moves.forced[to] && fits(to) {
				c.moves.to[e.Path], c.moves.forced[to], again = to, true, true
				for dir := range ancestors(to) {
					c.moves.forced[dir] = true
				}
			}
		}
	}
	for _, e := range sources {
		// Any empty file equals any other, and a copy of an edited file is no move. A move also keeps the file's time.
		needsTime := e.Old.Type == regular && (e.Old.Size == 0 || e.New.Type != absent)
		info, _ := c.host.lookup(e.Path)
		pair(e, byData[e.Old.data()], func(to string) bool {
			return !needsTime || info != nil && info.ModTime().Equal(c.edits.byPath[to].ModTime)
		})
	}
	byName := c.indexByName(candidates)
	for _, e := range sources {
		for _, name := range likelyNames(e) {
			pair(e, byName[name], func(to string) bool { info, _ := c.host.lookup(to); return info == nil })
		}
	}
	return again, context.Cause(ctx)
}

// lostEntries have old data that no other entry has as its new data.
func (c *collector) lostEntries() (lost []*entry) {
	arrivals := map[data]int{}
	for name, e := range c.entries {
		if e.Old.data() != e.New.data() && !c.moves.forced[name] {
			arrivals[e.New.data()]++
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.entries)) {
		if e := c.entries[name]; e.replacesData() && c.moves.to[name] == "" {
			if arrivals[e.Old.data()]--; arrivals[e.Old.data()] < 0 {
				lost = append(lost, e)
			}
		}
	}
	return lost
}

func (c *collector) leftOutFiles() (names []string) {
	for name, ed := range c.edits.byPath {
		if !ed.Deleted && (ed.Mode.IsRegular() || ed.Mode.Type() == fs.ModeSymlink) && c.entries[name] == nil {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// indexByData reads only the files that have the size of a source, and stores none of them.
func (c *collector) indexByData(ctx context.Context, candidates []string, sources []*entry) (map[data][]string, error) {
	sizes := map[core.Size]bool{}
	for _, e := range sources {
		if e.Old.Type == regular {
			sizes[core.Size(e.Old.Size)] = true
		}
	}
	unread := filter(candidates, func(name string) bool {
		ed := c.edits.byPath[name]
		return ed.Mode.IsRegular() && sizes[ed.Size] && c.moves.hashes[name] == ""
	})
	if len(unread) > 0 {
		err := c.view.Read(unread)(ctx, func(file core.Entry, r io.Reader) error {
			if r == nil {
				return nil
			}
			read, err := copyContent(io.Discard, r, int64(file.Size))
			c.moves.hashes[file.Path] = read.SHA256
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	index := map[data][]string{}
	for _, name := range candidates {
		key := data{c.moves.hashes[name], c.edits.byPath[name].Target}
		index[key] = append(index[key], name)
	}
	return index, nil
}

// indexByName finds the files that were edited as well as moved. It has a file by its path without the extension, or, if
// it is in a folder that is left out, by a slash and its path in that folder.
func (c *collector) indexByName(candidates []string) map[string][]string {
	index := map[string][]string{}
	for _, name := range candidates {
		key, inCache := withoutExtension(name), false
		for dir := range ancestors(name) {
			if c.entries[dir] == nil || c.moves.forced[dir] {
				// A tool's cache ignores itself, and has files with common names such as README.md.
				_, ignoresItself := c.edits.byPath[dir+"/.gitignore"]
				key, inCache = name[len(dir):], inCache || ignoresItself
			}
		}
		if !inGit(name) && !inCache {
			index[key] = append(index[key], name)
		}
	}
	return index
}

// likelyNames are the keys of indexByName under which a deleted file would be: notes.txt may have become notes.txt.gz,
// notes.log or dist/notes.txt.
func likelyNames(e *entry) []string {
	if e.New.Type != absent {
		return nil
	}
	names := []string{e.Path, withoutExtension(e.Path), "/" + e.Path}
	for dir := range ancestors(e.Path) {
		names = append(names, e.Path[len(dir):])
	}
	return names
}

func withoutExtension(name string) string {
	if extension := path.Ext(name); extension != path.Base(name) {
		return strings.TrimSuffix(name, extension)
	}
	return name
}

// movedFrom pairs the changes of a set by their data, and then the remaining deletions and additions by their names.
func (m *manifest) movedFrom() map[string]string {
	from, paired := map[string]string{}, map[string]bool{}
	pairBy := func(keys func(entry) (leaves, arrives data)) {
		sources := map[data][]string{}
		for _, f := range m.folders {
			for _, e := range f.Entries {
				if key, _ := keys(e); key != (data{}) && !paired[f.hostPath(e.Path)] {
					sources[key] = append(sources[key], f.hostPath(e.Path))
				}
			}
		}
		for _, f := range m.folders {
			for _, e := range f.Entries {
				if _, key := keys(e); len(sources[key]) > 0 && from[f.hostPath(e.Path)] == "" {
					source := sources[key][0]
					from[f.hostPath(e.Path)], paired[source], sources[key] = source, true, sources[key][1:]
				}
			}
		}
	}
	pairBy(func(e entry) (leaves, arrives data) {
		if e.Old.data() == e.New.data() {
			return data{}, data{}
		}
		return e.Old.data(), e.New.data()
	})
	pairBy(func(e entry) (leaves, arrives data) {
		if e.Old.Type == regular && e.New.Type == absent {
			leaves.target = path.Base(e.Path)
		} else if e.New.Type == regular && e.changed() {
			arrives.target = path.Base(e.Path)
		}
		return leaves, arrives
	})
	if len(from) == 0 {
		return nil
	}
	return from
}
