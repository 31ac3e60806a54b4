package runner

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"sandbox/core"
)

const noteUnstoredLost = "What earlier calls wrote in the mounted folder at paths that are not kept as changes, such as build output that git ignores, is gone, because the session has a new box."

// hostState is enough of a host's entry to notice that it has changed. The zero value is that of a missing one.
type hostState struct {
	mode          fs.FileMode
	size, modTime int64
}

func stateAt(root *os.Root, name string) hostState {
	info, err := root.Lstat(filepath.FromSlash(name))
	switch {
	case err != nil:
		return hostState{}
	case info.IsDir():
		return hostState{mode: info.Mode()}
	}
	return hostState{info.Mode(), info.Size(), info.ModTime().UnixNano()}
}

// openSource gives the host's folder of the view, by way of its share.
func (v *view) openSource() (*os.Root, error) {
	share, err := os.OpenRoot(v.mount.Root)
	if err != nil {
		return nil, err
	}
	defer share.Close()
	relative, err := filepath.Rel(v.mount.Root, v.mount.Source)
	if err != nil {
		return nil, err
	}
	return share.OpenRoot(relative)
}

// noteUnstored finds the view's edits that are not among the stored changes. An overlay has its own copy of any file that
// code has opened for writing, and would go on showing that after the host's has changed. The result says whether any of
// them would be missed in a new box.
func (v *view) noteUnstored(stored core.ChangeSet) (differs bool) {
	root, err := v.openSource()
	if err != nil {
		return false // the box is stale
	}
	defer root.Close()
	isStored := map[string]bool{}
	for _, change := range stored.Changes {
		isStored[change.Path] = true
	}
	// Beneath a folder that the host lacks, there is nothing to look at.
	covered, missing := map[string]hostState{}, map[string]bool{}
	for _, edit := range v.edits {
		var state hostState
		unstored, hasParent := !isStored[filepath.Join(root.Name(), edit.Path)], !missing[path.Dir(edit.Path)]
		if hasParent && (unstored || edit.Mode.IsDir()) {
			state = stateAt(root, edit.Path)
		}
		if edit.Mode.IsDir() && !state.mode.IsDir() {
			missing[edit.Path] = true
		}
		if !unstored {
			continue
		}
		differs = differs || !edit.Deleted && !edit.Mode.IsDir() && (state == hostState{} || state.size != int64(edit.Size))
		if hasParent && !v.copied {
			if state.modTime >= v.since.Add(-longestTick).UnixNano() && state.modTime <= time.Now().UnixNano() {
				state.size = -1 // it changed during the call, perhaps after the overlay had copied it
			}
			covered[edit.Path] = state
		}
	}
	v.covered = covered
	return differs
}

// hidesHostChange reports whether the host has changed a path that the view covers with an entry of its own.
func (v *view) hidesHostChange() bool {
	if len(v.covered) == 0 {
		return false
	}
	root, err := v.openSource()
	if err != nil {
		return true
	}
	defer root.Close()
	for name, state := range v.covered {
		if stateAt(root, name) != state {
			return true
		}
	}
	return false
}

func (l *liveSession) hasUnstored() bool {
	return slices.ContainsFunc(l.boxes, func(box *sessionBox) bool { return box.hasUnstored })
}

// dropOutdatedViews gives up the boxes whose views don't show the session's stored changes. An overlay's upper layer
// can't be emptied while processes are using it.
func (r *Runner) dropOutdatedViews(ctx context.Context, live *liveSession, job core.Job) error {
	if job.Changes == nil || len(live.boxes) == 0 {
		return nil
	}
	revision, err := job.Changes.Revision(ctx)
	if err != nil {
		return err
	}
	for _, box := range slices.Clone(live.boxes) {
		if box.viewsRestored && box.viewsRevision != revision {
			live.dropBox(box, causeChanges, r.discard)
		}
	}
	return nil
}
