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
	"syscall"

	"sandbox/core"
	"sandbox/core/internal/hosttree"
)

const (
	namesInConflict = 20
	// ownerAccess is what a folder's owner needs to change its entries.
	ownerAccess fs.FileMode = 0o700
)

// Why a path is in conflict, as the start of a sentence that goes on with the paths.
const (
	changedOnHost = "changed on the host since the run saw them"
	folderInUse   = "are folders with entries that the changes don't cover, so they can't be replaced"
	otherSpelling = "exist on the host under another spelling"
	otherFolder   = "are no longer the folders that the run saw"
)

// conflicts has the host's paths by reason.
type conflicts map[string][]string

func (c conflicts) err() error {
	if len(c) == 0 {
		return nil
	}
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(c)) {
		parts = append(parts, fmt.Sprintf("these paths %s: %s", reason, someOf(c[reason], namesInConflict)))
	}
	return core.Errorf(core.ErrConflict, "nothing was applied, because %s. Discard the changes and run the code again, or merge them by hand from their diff", strings.Join(parts, "; "))
}

func (s *Store) Check(ctx context.Context, id string, skip []string) error {
	return s.locked(ctx, func() error {
		m, err := s.load(id)
		if err == nil {
			_, _, err = plan(ctx, m, skip)
		}
		return err
	})
}

// plan divides a set into the steps that the host still needs, and what is skipped. It writes nothing.
func plan(ctx context.Context, m *manifest, skip []string) (steps, skipped []folder, err error) {
	found := conflicts{}
	for _, f := range m.changedFolders() {
		later := f
		if f.Entries, later.Entries = divide(f, skip); len(later.Entries) > 0 {
			skipped = append(skipped, later)
		}
		if len(f.Entries) == 0 {
			continue
		}
		if f.Entries, err = planFolder(ctx, f, found); err != nil {
			return nil, nil, err
		}
		steps = append(steps, f)
	}
	return steps, skipped, found.err()
}

// divide skips the given paths in every spelling, all beneath them, and the changes to folders that depend on those.
func divide(f folder, skip []string) (now, later []entry) {
	skipped := map[string]bool{}
	for _, name := range skip {
		skipped[fold(filepath.Clean(name))] = true
	}
	isSkipped := func(name string) bool {
		for name = fold(name); !skipped[name]; name = filepath.Dir(name) {
			if name == filepath.Dir(name) {
				return false
			}
		}
		return true
	}
	hasLater, hasNow := map[string]bool{}, map[string]bool{}
	for _, e := range slices.Backward(f.Entries) {
		// A folder can't go while something in it stays, and need not come before something in it does.
		waits := hasLater[e.Path] && (e.New.Type != subdir || e.Old.Type == absent && !hasNow[e.Path])
		if waits || len(skip) > 0 && isSkipped(f.hostPath(e.Path)) {
			later, hasLater[path.Dir(e.Path)] = append(later, e), true
		} else {
			now, hasNow[path.Dir(e.Path)] = append(now, e), true
		}
	}
	slices.Reverse(now)
	slices.Reverse(later)
	return now, later
}

// planner checks one folder's changes against the host.
type planner struct {
	folder
	host *host
	// wanted has every change, and steps has those that the host lacks.
	wanted, steps map[string]entry
	// deleted has folded paths. It shows the renames that only change a name's spelling.
	deleted map[string]bool
}

func planFolder(ctx context.Context, f folder, found conflicts) ([]entry, error) {
	h, err := reopen(f)
	if isGone(err) {
		found[otherFolder] = append(found[otherFolder], f.Path)
		return nil, nil
	} else if err != nil {
		return nil, core.FileError("can't apply the changes", f.Path, err)
	}
	defer h.close()
	p := planner{folder: f, host: h, wanted: map[string]entry{}, steps: map[string]entry{}, deleted: map[string]bool{}}
	for _, e := range f.Entries {
		if p.wanted[e.Path] = e; e.New.Type == absent {
			p.deleted[fold(e.Path)] = true
		}
	}
	for _, e := range f.Entries {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		reason, err := p.add(e)
		if offLimits(err) != nil || inFlux(err) {
			reason = changedOnHost
		} else if err != nil {
			return nil, core.FileError("can't apply the changes", f.hostPath(e.Path), err)
		}
		if reason != "" {
			found[reason] = append(found[reason], f.hostPath(e.Path))
		}
	}
	return slices.SortedFunc(maps.Values(p.steps), func(a, b entry) int { return strings.Compare(a.Path, b.Path) }), nil
}

// isGone reports whether reopen failed because the folder is no longer at its path.
func isGone(err error) bool {
	return slices.ContainsFunc([]error{errOtherFolder, fs.ErrNotExist, syscall.ENOTDIR, hosttree.ErrOutside, hosttree.ErrChanged, hosttree.ErrMount},
		func(cause error) bool { return errors.Is(err, cause) })
}

// add makes a step of the change if the host needs it, or says why it is in conflict.
func (p *planner) add(e entry) (conflict string, err error) {
	now, err := p.host.state(e.Path, io.Discard)
	switch {
	case err != nil || now == e.New:
		return "", err
	case now.Type == subdir && e.New.Type == subdir && e.Old.Type != subdir:
		return "", nil // The host has made the same folder, and its mode stands.
	case now != e.Old || e.Stale:
		return changedOnHost, nil
	}
	if e.Old.Type == subdir && e.New.Type != absent && e.New.Type != subdir {
		if empties, err := p.empties(e.Path); !empties {
			return folderInUse, err
		}
	}
	dir, base, err := p.host.parent(e.Path)
	switch parent := path.Dir(e.Path); {
	case errors.Is(err, errNoFolder) && p.wanted[parent].New.Type == subdir:
	case errors.Is(err, errNoFolder):
		return changedOnHost, nil
	case err != nil:
		return "", err
	default:
		if taken, err := dir.has(base); err != nil {
			return "", err
		} else if taken && now.Type == absent && !p.deleted[fold(e.Path)] {
			return otherSpelling, nil
		}
		// A read-only folder is opened up for the time of the apply, as the run must have done.
		if _, planned := p.steps[parent]; !planned && parent != "." && permissions(dir.info.Mode())&ownerAccess != ownerAccess {
			same := state{Type: subdir, Mode: permissions(dir.info.Mode())}
			p.steps[parent] = entry{Path: parent, Old: same, New: same}
		}
	}
	p.steps[e.Path] = entry{Path: e.Path, Old: e.Old, New: e.New}
	return "", nil
}

// empties reports whether the changes delete all that the host has in a folder.
func (p *planner) empties(name string) (bool, error) {
	dir, err := p.host.dir(name)
	if err != nil {
		return false, err
	}
	children, err := dir.list()
	for _, child := range children {
		e, isChange := p.wanted[path.Join(name, child)]
		if !isChange {
			return false, nil
		}
		if e.Old.Type == subdir {
			if empties, err := p.empties(e.Path); !empties && !errors.Is(err, errNoFolder) {
				return false, err
			}
		}
	}
	return err == nil, err
}
