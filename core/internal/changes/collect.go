package changes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"sandbox/core"
	"sandbox/core/internal/hosttree"
)

// maxCompareTime bounds the host's work, which a run can multiply with many paths and many patterns.
const maxCompareTime = 5 * time.Minute

var errTooSlow = core.Errorf(core.ErrBadRequest, "comparing them with the folder took more than %s: change less at a time", maxCompareTime)

// collector compares one view with the host's folder.
type collector struct {
	job   core.TrackedJob
	view  core.View
	edits editTree
	host  *host
	rules *ignoreRules
	in    *incoming
	left  *leftOut
	// prior has the session's entries so far.
	prior map[string]entry
	// since is the earliest time that the host's clock can have given to a change which the run missed.
	since   time.Time
	entries map[string]*entry
	// unread has the files whose content must come from the view.
	unread map[string]bool
	moves  moves
}

func (t *tracker) collectView(ctx context.Context, view core.View, edits []core.Edit, prior *manifest, in *incoming, left *leftOut) (folder, error) {
	tree, err := newEditTree(edits)
	if err != nil {
		return folder{}, err
	}
	mount := view.Mount()
	h, err := openHost(hosttree.Tree{Root: mount.Root, Source: mount.Source, Hidden: hosttree.NewFilter(t.job.Hidden.Names, t.job.Hidden.Paths)})
	if err != nil {
		return folder{}, err
	}
	defer h.close()
	c := &collector{
		job: t.job, view: view, edits: tree, host: h, in: in, left: left, since: view.Since().Add(-clockLag),
		prior: map[string]entry{}, unread: map[string]bool{}, moves: newMoves(),
	}
	c.rules = newIgnoreRules(ctx, view, tree, h)
	f := folder{Root: mount.Root, Path: h.path, Identity: h.identity}
	before := prior.folder(h.path)
	for _, e := range before.Entries {
		if e.changed() {
			f.Identity = before.Identity
		}
		if t.restored[h.path] {
			// A new view has only the changes, and shows the host's entries in each folder that it still has.
			e.Cleared = e.Cleared && e.New.Type != subdir
		}
		// The folders that lead to a forced change must stay, or their rules would leave it out.
		if e.changed() || !t.restored[h.path] || e.Forced && e.keepsFolder() {
			c.prior[e.Path] = e
		}
	}
	if err := c.compareAll(ctx); err != nil {
		return f, err
	}
	for _, name := range slices.Sorted(maps.Keys(c.entries)) {
		e := c.entries[name]
		if err := c.keepOld(e); err != nil {
			return f, err
		}
		if e.changed() || t.job.Session != "" {
			f.Entries = append(f.Entries, *e)
		}
	}
	return f, nil
}

// compareAll makes the entries. It starts again whenever it finds that it has left out one half of a move.
func (c *collector) compareAll(ctx context.Context) error {
	comparing, cancel := context.WithTimeoutCause(ctx, maxCompareTime, errTooSlow)
	defer cancel()
	earlier := c.left.clone()
	for {
		*c.left, c.entries = earlier.clone(), map[string]*entry{}
		if _, err := c.compareChildren(comparing, ".", false); err != nil {
			return err
		}
		if err := errors.Join(c.rules.err, c.readNew(ctx)); err != nil {
			return err
		}
		if again, err := c.joinMoves(comparing); err != nil || !again {
			return err
		}
	}
}

// outcome is what became of the paths in a part of the tree.
type outcome struct {
	// kept says that something is recorded, and omitted that something is not.
	kept, omitted bool
}

// compareChildren compares what the view lists in a folder. If the folder is cleared, the host's other entries are deleted.
func (c *collector) compareChildren(ctx context.Context, dir string, cleared bool) (all outcome, err error) {
	var names []string
	if dir == "." || c.edits.byPath[dir].isDir() {
		names = slices.Clone(c.edits.children[dir])
	}
	if cleared {
		onHost, err := c.host.dir(dir)
		var listed []string
		if err == nil {
			listed, err = onHost.list()
		}
		if err != nil && !errors.Is(err, errNoFolder) {
			return all, err
		}
		for _, name := range listed {
			names = append(names, path.Join(dir, name))
		}
		slices.Sort(names)
	}
	for _, name := range slices.Compact(names) {
		if err := context.Cause(ctx); err != nil {
			return all, err
		}
		one, err := c.compare(ctx, name, cleared)
		if err != nil {
			return all, err
		}
		all = outcome{all.kept || one.kept, all.omitted || one.omitted}
	}
	return all, nil
}

func (c *collector) compare(ctx context.Context, name string, inCleared bool) (outcome, error) {
	ed, listed := c.edits.byPath[name]
	if !listed {
		ed.Path, ed.Deleted = name, true
	}
	e, err := c.begin(ed, inCleared)
	if e == nil {
		return outcome{omitted: true}, err
	}
	// An entry that equals the host's takes no room in the set, but the work for it needs a bound too.
	if c.entries[name] = e; len(c.entries) > 4*c.in.limits.setPaths {
		return outcome{}, c.in.limits.tooLarge()
	}
	if e.Old.Type != subdir && e.New.Type != subdir {
		return outcome{kept: true}, nil
	}
	e.Cleared = inCleared || ed.Opaque || !ed.isDir()
	inside, err := c.compareChildren(ctx, name, e.Cleared)
	switch {
	case inside.omitted && e.New.Type == absent:
		e.New, e.Stale = e.Old, false // The folder stays, for what is left in it.
	case inside.omitted && !inside.kept && e.Old.Type == absent:
		delete(c.entries, name) // It was made only for what is left out.
		return inside, err
	}
	return outcome{kept: true, omitted: inside.omitted}, err
}

// begin makes the entry for an edit, except for a file's new content. It gives nil if the edit is left out.
func (c *collector) begin(ed edit, inCleared bool) (*entry, error) {
	if !c.admits(ed) {
		return nil, nil
	}
	if ed.Special {
		c.left.add(hosttree.ErrSpecial.Error(), ed.Path)
	}
	prior, known := c.prior[ed.Path]
	e := &entry{Path: ed.Path, Old: prior.Old, Stale: prior.Stale, HasOld: prior.HasOld && prior.changed(), Forced: prior.Forced || c.job.IncludeIgnored || c.moves.forced[ed.Path]}
	if year := ed.ModTime.UTC().Year(); year >= 0 && year <= 9999 { // JSON takes no others.
		e.ModTime = ed.ModTime.UTC()
	}
	if !known && ed.Deleted && inCleared && c.prior[path.Dir(ed.Path)].Cleared {
		return nil, nil // The host got it after an earlier call had cleared the folder, so the run never saw it.
	}
	if !known {
		var err error
		if e.Old, e.Stale, err = c.readOld(ed.Path); offLimits(err) != nil {
			if !ed.Deleted {
				c.left.add(offLimits(err).Error(), ed.Path)
			}
			return nil, nil
		} else if err != nil {
			return nil, fmt.Errorf("%q: %w", ed.Path, err)
		}
	}
	switch {
	case ed.Deleted:
	case ed.implied && e.Old.Type == subdir:
		e.New = e.Old
	case ed.implied && e.Old.Type != absent:
		return nil, inconsistent(ed.Path, "is no folder, but has entries")
	case ed.isDir():
		e.New = state{Type: subdir, Mode: newMode(ed.Mode, e.Old, 0o500)}
	case ed.Mode.Type() == fs.ModeSymlink:
		e.New = state{Type: symlink, Target: ed.Target}
	default:
		e.New = state{Type: regular, Mode: newMode(ed.Mode, e.Old, 0o400), content: content{Size: int64(ed.Size)}}
		if ed.Unchanged && prior.New.Type == regular && prior.New.Mode == e.New.Mode && prior.New.Size == e.New.Size {
			e.New = prior.New
		} else {
			c.unread[ed.Path] = true
		}
	}
	if !known && e.Old.Type == subdir && (e.New.Type != subdir || !e.changed()) {
		e.Stale = false // A folder's time follows its entries, which are compared one by one.
	}
	return e, nil
}

// newMode drops set-id bits, and leaves the owner enough access for an apply to check and undo its work.
func newMode(mode fs.FileMode, old state, least fs.FileMode) fs.FileMode {
	if mode = permissions(mode); mode == old.Mode && old.Type != absent && old.Type != symlink {
		return mode
	}
	return mode | least
}

// admits reports whether an edit may be part of the set, and notes why not. It reads no content of the edit's.
func (c *collector) admits(ed edit) bool {
	name, base := ed.Path, path.Base(ed.Path)
	kind := ed.Mode.Type()
	var reason string
	switch {
	case c.moves.held[name]:
		reason = "it was moved to a path that can't be applied, so it stays where it is"
	case c.host.tree.Hidden.HidesEntry(filepath.Join(c.host.path, name)):
		if ed.Deleted {
			return false // The view never had it.
		}
		reason = hosttree.ErrHidden.Error()
	case !usableName(base) || strings.Count(name, "/") >= maxDepth:
		reason = "its name can't be used on this machine"
	case !ed.Deleted && kind == fs.ModeSymlink && (ed.Target == "" || len(ed.Target) > maxPathLength || !utf8.ValidString(ed.Target) || strings.ContainsRune(ed.Target, 0)):
		reason = "its target can't be used on this machine"
	case !ed.Deleted && kind != 0 && kind != fs.ModeDir && kind != fs.ModeSymlink:
		reason = hosttree.ErrSpecial.Error()
	case c.job.IncludeIgnored, c.prior[name].Forced && (c.prior[name].changed() || ed.isDir()):
		return true
	case inGit(name):
		c.left.addGit(c.edits, ed)
		return false
	case !c.moves.forced[name] && c.rules.ignores(ed):
		if !ed.Unchanged {
			c.left.ignored = append(c.left.ignored, name)
		}
		return false
	default:
		return true
	}
	c.left.add(reason, name)
	return false
}

// readOld gives the host's state, and whether the run may have seen an earlier one.
func (c *collector) readOld(name string) (old state, stale bool, err error) {
	old, err = c.host.state(name, io.Discard)
	if inFlux(err) {
		return state{Type: regular, Mode: 0o644}, true, nil
	}
	if err != nil {
		return old, false, err
	}
	if old.Type == absent {
		// A deletion leaves no time but its folder's, which any neighbour changes too. So only git can tell that there was one.
		dir, _, err := c.host.parent(name)
		return old, err == nil && c.isRecent(changeTime(dir.info)) && c.rules.before.Tracked(name), nil
	}
	if !utf8.ValidString(old.Target) {
		return old, false, hosttree.ErrSpecial
	}
	// The time is read after the content, so that it covers a write in between.
	info, err := c.host.lookup(name)
	stale = info == nil || c.isRecent(changeTime(info))
	for _, dir := range c.host.open[1:] {
		// Moving a folder into place dates neither its contents nor what is in it.
		stale = stale || c.isRecent(changeTime(dir.info)) && !c.isRecent(dir.info.ModTime())
	}
	return old, stale, err
}

func (c *collector) isRecent(t time.Time) bool {
	if t.Nanosecond() == 0 {
		t = t.Add(2 * time.Second) // Some file systems round down to a second or two.
	}
	return t.After(c.since)
}

func (c *collector) readNew(ctx context.Context) error {
	if len(c.unread) == 0 {
		return nil
	}
	err := c.view.Read(slices.Sorted(maps.Keys(c.unread)))(ctx, func(file core.Entry, r io.Reader) error {
		if file.Mode.IsDir() {
			return nil
		}
		if !c.unread[file.Path] || r == nil {
			return inconsistent(file.Path, "is not a file that was asked for")
		}
		delete(c.unread, file.Path)
		e := c.entries[file.Path]
		if e.New.Size > c.in.limits.setSize && e.New.Size != e.Old.Size {
			return c.in.limits.tooLarge()
		}
		return c.in.add(e.New.Size, func(w io.Writer) (_ content, keep bool, err error) {
			if e.New.content, err = copyContent(w, r, e.New.Size); err != nil {
				err = fmt.Errorf("%q: %w", e.Path, err)
			}
			return e.New.content, e.changed(), err
		})
	})
	if err == nil && len(c.unread) > 0 {
		return inconsistent(slices.Min(slices.Collect(maps.Keys(c.unread))), "could not be read")
	}
	return err
}

// keepOld stores the content that a change replaces, so that its diff stays the same whatever the host does later.
func (c *collector) keepOld(e *entry) error {
	if !e.changed() {
		e.Stale = false // Whatever the run saw, its copy now equals what was recorded of the host.
		return nil
	}
	if e.HasOld || e.Old.Type != regular || e.Old.Size > maxTextSize {
		return nil
	}
	return c.in.add(e.Old.Size, func(w io.Writer) (content, bool, error) {
		if info, _ := c.host.lookup(e.Path); info == nil || info.Size() != e.Old.Size {
			return content{}, false, nil
		}
		now, err := c.host.state(e.Path, w)
		if inFlux(err) || offLimits(err) != nil {
			return content{}, false, nil
		}
		e.HasOld = now.Type == regular && now.content == e.Old.content
		return now.content, e.HasOld, err
	})
}
