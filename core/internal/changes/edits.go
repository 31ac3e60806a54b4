package changes

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"sandbox/core"
)

// editTree is a view's edits, checked to describe a tree.
type editTree struct {
	byPath map[string]edit
	// children has the paths in each folder. The top folder is ".".
	children map[string][]string
}

type edit struct {
	core.Edit
	// implied marks a folder that the view did not list, though it listed something in it.
	implied bool
}

func (e edit) isDir() bool { return !e.Deleted && e.Mode.Type() == fs.ModeDir }

func newEditTree(edits []core.Edit) (editTree, error) {
	t := editTree{byPath: make(map[string]edit, len(edits)), children: map[string][]string{}}
	edits = slices.SortedFunc(slices.Values(edits), func(a, b core.Edit) int { return strings.Compare(a.Path, b.Path) })
	for _, e := range edits {
		if e.Path == "." || e.Path == "" {
			continue // The mounted folder itself never changes.
		}
		if !fs.ValidPath(strings.ToValidUTF8(e.Path, "?")) || len(e.Path) > maxPathLength || strings.ContainsRune(e.Path, 0) || e.Size < 0 {
			return t, inconsistent(e.Path, "is not a valid entry")
		}
		if _, listed := t.byPath[e.Path]; listed {
			return t, inconsistent(e.Path, "is listed twice")
		}
		if err := t.add(edit{Edit: e}); err != nil {
			return t, err
		}
		if len(t.byPath) > 2*len(edits)+maxDepth {
			return t, inconsistent(e.Path, "is in folders that are not listed")
		}
	}
	return t, nil
}

func (t editTree) add(e edit) error {
	dir := path.Dir(e.Path)
	if parent, listed := t.byPath[dir]; listed && !parent.isDir() && !e.Deleted {
		return inconsistent(e.Path, "is beneath something that is no folder")
	} else if !listed && dir != "." {
		if err := t.add(edit{Edit: core.Edit{Entry: core.Entry{Path: dir, Mode: fs.ModeDir | 0o755}}, implied: true}); err != nil {
			return err
		}
	}
	t.byPath[e.Path], t.children[dir] = e, append(t.children[dir], e.Path)
	return nil
}

// hidesHost reports whether the view shows nothing of the host's at a path that it does not list.
func (t editTree) hidesHost(name string) bool {
	for dir := range ancestors(name) {
		if e, listed := t.byPath[dir]; listed && (e.Opaque || !e.isDir()) {
			return true
		}
	}
	return false
}

func inconsistent(name, problem string) error {
	return fmt.Errorf("the box's list of edits is inconsistent: %.200q %s", name, problem)
}
