//go:build unix

package changes

import (
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sandbox/core"
)

// operator makes random changes to a real folder.
type operator struct {
	*rand.Rand
	t    *testing.T
	root string
}

func pick[T any](r *rand.Rand, items ...T) T { return items[r.IntN(len(items))] }

func (o operator) content() string {
	if o.IntN(6) == 0 {
		data := []byte{0}
		for range o.IntN(300) {
			data = append(data, byte(o.Uint32()))
		}
		return string(data)
	}
	var text string
	for range o.IntN(12) {
		text += pick(o.Rand, "a\n", "b\r\n", "\n", "-- a/x\n", "\\ No newline\n", "é\xff\n", "@@ -1 +1 @@\n", fmt.Sprintln(o.IntN(9)))
	}
	return text + pick(o.Rand, "", "", "end")
}

// operate does one thing. Many choices are impossible, and fail as they would for a program.
func (o operator) operate() {
	now := snapshot(o.t, o.root)
	names := slices.Sorted(maps.Keys(now))
	folders := append(filter(names, func(name string) bool { return now[name].Mode.IsDir() }), ".")
	somewhere := func() string {
		return path.Join(pick(o.Rand, folders...), pick(o.Rand, "a", "b", "a.txt", "c d", "ü", "q\"\\\n\t", "-x", "e "))
	}
	name := somewhere()
	if len(names) > 0 && o.IntN(2) == 0 {
		name = pick(o.Rand, names...)
	}
	at, isLink := filepath.Join(o.root, name), now[name].Mode.Type() == fs.ModeSymlink
	if o.IntN(4) == 0 || isLink && o.IntN(2) == 0 {
		require.NoError(o.t, os.RemoveAll(at))
		isLink = false
	}
	switch choice := o.IntN(10); {
	case choice < 3 && !isLink:
		_ = os.WriteFile(at, []byte(o.content()), 0o644)
	case choice < 4 && !isLink:
		old := now[name].Data
		cut := o.IntN(len(old) + 1)
		_ = os.WriteFile(at, []byte(old[:cut]+o.content()+old[cut:]), 0o644)
	case choice < 6:
		_ = os.Mkdir(at, 0o755)
	case choice < 7:
		_ = os.Symlink(pick(o.Rand, "a", "..", "../b", "/nowhere", "c d"), at)
	case choice < 8 && now[name].Mode.IsDir():
		_ = os.Chmod(at, pick[fs.FileMode](o.Rand, 0o700, 0o775))
	case choice < 8 && !isLink:
		_ = os.Chmod(at, pick[fs.FileMode](o.Rand, 0o755, 0o600, 0o644, 0o700))
	case choice < 9:
		_ = os.Rename(at, filepath.Join(o.root, somewhere()))
	}
}

// likeOverlay also lists what an overlay would: copies that don't differ, and folders that were made anew.
func likeOverlay(r *rand.Rand, v *fakeView, after tree) *fakeView {
	written := maps.Clone(v.files)
	var opaques, deleted []string
	for _, name := range slices.Sorted(maps.Keys(after)) {
		inOpaque := slices.Contains(opaques, path.Dir(name))
		if inOpaque || r.IntN(5) == 0 {
			written[name] = after[name]
			for parent := range ancestors(name) {
				written[parent] = after[parent]
			}
			if after[name].Mode.IsDir() {
				opaques = append(opaques, name)
			}
		}
	}
	for _, e := range v.edits {
		if e.Deleted && !slices.Contains(opaques, path.Dir(e.Path)) {
			deleted = append(deleted, e.Path)
		}
	}
	// An overlay marks only the outermost folder.
	return viewOf(v.folder, written, deleted...).mark(opaque, filter(opaques, func(name string) bool { return !slices.Contains(opaques, path.Dir(name)) })...)
}

// asGitSees drops folders, and all of a mode but the owner's right to execute.
func asGitSees(tr tree) tree {
	seen := tree{}
	for name, n := range tr {
		if !n.Mode.IsDir() {
			seen[name] = node{n.Mode & (fs.ModeType | 0o100), n.Data}
		}
	}
	return seen
}

// restored plays a session's stored changes onto a tree, as a new view does.
func restored(p *project, tracker core.ChangeTracker, base tree) tree {
	view := maps.Clone(base)
	require.NoError(p.t, tracker.Restore(p.t.Context(), p.view(nil).Mount(), func(e core.Edit, content io.Reader) error {
		require.True(p.t, path.Dir(e.Path) == "." || view[path.Dir(e.Path)].Mode.IsDir(), e.Path)
		if !e.Mode.IsDir() {
			maps.DeleteFunc(view, func(name string, _ node) bool { return name == e.Path || strings.HasPrefix(name, e.Path+"/") })
		}
		switch {
		case e.Deleted:
		case content != nil:
			data, err := io.ReadAll(content)
			view[e.Path] = node{e.Mode, string(data)}
			return err
		case e.Mode.IsDir():
			view[e.Path] = node{Mode: e.Mode}
		default:
			view[e.Path] = link(e.Target)
		}
		return nil
	}))
	return view
}

func TestApplyingEqualsDoingTheSameOnTheFolder(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			o := operator{rand.New(rand.NewPCG(seed, 1)), t, tempDir(t)}
			for range 40 {
				o.operate()
			}
			before := snapshot(t, o.root)
			p, calls := newProject(t, before), 1
			if seed%2 == 1 {
				p.job.Session, calls = "s", 3
			}
			var set core.ChangeSet
			after := before
			for range calls {
				earlier, tracker := after, p.Track(p.job)
				if o.IntN(2) == 0 {
					require.Equal(t, earlier, restored(p, tracker, before))
				}
				for range 25 / calls {
					o.operate()
				}
				after = snapshot(t, o.root)
				view := likeOverlay(o.Rand, viewBetween(p.folder, before, after), after)
				view.mark(unchanged, filter(slices.Collect(maps.Keys(after)), func(name string) bool { return after[name] == earlier[name] && after[name].Mode.IsRegular() })...)
				_, err := tracker.Collect(t.Context(), []core.View{view})
				require.NoError(t, err)
				set, _ = tracker.Collected()
			}
			p.requireHolds(before)
			require.Equal(t, maps.Equal(before, after), set.ID == "")
			if set.ID == "" {
				return
			}

			// Git can't put a file where a folder that it does not track is in the way.
			patched := tempDir(t)
			tracked := maps.Clone(before)
			maps.DeleteFunc(tracked, func(_ string, n node) bool { return n.Mode.IsDir() })
			tracked.write(t, patched)
			git(t, patched, p.diff(set.ID), "apply", "--allow-empty")
			require.Equal(t, asGitSees(after), asGitSees(snapshot(t, patched)))

			if skipped := pick(o.Rand, set.Changes...).Path; seed%3 == 0 {
				set.ID = p.mustApply(set.ID, strings.TrimPrefix(skipped, p.folder+"/"))
			}
			require.Empty(t, p.mustApply(set.ID))
			p.requireHolds(after)
			left, err := p.names("sets")
			require.NoError(t, err)
			require.Empty(t, left)
		})
	}
}
