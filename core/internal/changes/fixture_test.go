//go:build unix

package changes

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sandbox/core"
)

// node is a file with its content, a link with its target, or a folder.
type node struct {
	Mode fs.FileMode
	Data string
}

// tree has the nodes by relative path.
type tree map[string]node

func file(data string) node   { return node{0o644, data} }
func link(target string) node { return node{fs.ModeSymlink, target} }

var dir = node{Mode: fs.ModeDir | 0o755}

// filled adds the folders that lead to each path.
func (tr tree) filled() tree {
	all := maps.Clone(tr)
	for name := range tr {
		for parent := range ancestors(name) {
			if _, listed := all[parent]; !listed {
				all[parent] = dir
			}
		}
	}
	return all
}

func (tr tree) with(more tree) tree {
	all := maps.Clone(tr)
	maps.Copy(all, more)
	return all
}

func (tr tree) write(t testing.TB, root string) {
	t.Helper()
	tr = tr.filled()
	names := slices.Sorted(maps.Keys(tr))
	for _, name := range names {
		switch n, at := tr[name], filepath.Join(root, name); n.Mode.Type() {
		case fs.ModeDir:
			require.NoError(t, os.MkdirAll(at, 0o700))
		case fs.ModeSymlink:
			require.NoError(t, os.Symlink(n.Data, at))
		default:
			require.NoError(t, os.WriteFile(at, []byte(n.Data), 0o600))
		}
	}
	for _, name := range slices.Backward(names) {
		if n := tr[name]; n.Mode.Type() != fs.ModeSymlink {
			require.NoError(t, os.Chmod(filepath.Join(root, name), n.Mode))
		}
	}
}

func snapshot(t testing.TB, root string) tree {
	t.Helper()
	tr := tree{}
	require.NoError(t, filepath.Walk(root, func(at string, info fs.FileInfo, err error) error {
		if err != nil || at == root {
			return err
		}
		n := node{Mode: info.Mode()}
		if info.Mode().IsRegular() {
			var data []byte
			data, err = os.ReadFile(at)
			n.Data = string(data)
		} else if info.Mode().Type() == fs.ModeSymlink {
			n.Mode = fs.ModeSymlink
			n.Data, err = os.Readlink(at)
		}
		tr[at[len(root)+1:]] = n
		return err
	}))
	return tr
}

// fakeView serves a list of edits, and records what is read.
type fakeView struct {
	folder string
	since  time.Time
	edits  []core.Edit
	files  tree
	read   []string
}

func (v *fakeView) Mount() core.HostMount {
	return core.HostMount{Root: v.folder, Source: v.folder, Path: v.folder, Edit: true}
}
func (v *fakeView) Since() time.Time                           { return v.since }
func (v *fakeView) Edits(context.Context) ([]core.Edit, error) { return v.edits, nil }

func (v *fakeView) Read(paths []string) core.Tree {
	return func(_ context.Context, visit func(core.Entry, io.Reader) error) error {
		for _, name := range paths {
			v.read = append(v.read, name)
			if err := visit(editOf(name, v.files[name]).Entry, strings.NewReader(v.files[name].Data)); err != nil {
				return err
			}
		}
		return nil
	}
}

func editOf(name string, n node) core.Edit {
	e := core.Edit{Entry: core.Entry{Path: name, Mode: n.Mode}}
	if n.Mode.IsRegular() {
		e.Size = core.Size(len(n.Data))
	} else {
		e.Target = n.Data
	}
	return e
}

// viewOf lists what is written, with its folders, and what is deleted. Nothing on the host counts as recent.
func viewOf(folder string, written tree, deleted ...string) *fakeView {
	v := &fakeView{folder: folder, since: time.Now().Add(time.Hour), files: written.filled()}
	for _, name := range slices.Sorted(maps.Keys(v.files)) {
		v.edits = append(v.edits, editOf(name, v.files[name]))
	}
	for _, name := range deleted {
		v.edits = append(v.edits, core.Edit{Entry: core.Entry{Path: name}, Deleted: true})
	}
	return v
}

// viewBetween lists the edits that lead from one tree to another.
func viewBetween(folder string, before, after tree) *fakeView {
	before, after = before.filled(), after.filled()
	written := tree{}
	for name, n := range after {
		if before[name] != n {
			written[name] = n
		}
	}
	var deleted []string
	for name := range before {
		if _, stays := after[name]; !stays && (path.Dir(name) == "." || after[path.Dir(name)].Mode.IsDir()) {
			deleted = append(deleted, name)
		}
	}
	for _, name := range append(slices.Collect(maps.Keys(written)), deleted...) {
		for parent := range ancestors(name) {
			written[parent] = after[parent]
		}
	}
	return viewOf(folder, written, deleted...)
}

func (v *fakeView) mark(change func(*core.Edit), names ...string) *fakeView {
	for i, e := range v.edits {
		if slices.Contains(names, e.Path) {
			change(&v.edits[i])
		}
	}
	return v
}

func opaque(e *core.Edit)    { e.Opaque = true }
func unchanged(e *core.Edit) { e.Unchanged = true }

// project is a host folder with a store.
type project struct {
	*Store
	t      *testing.T
	folder string
	job    core.TrackedJob
	notes  string
}

func tempDir(t testing.TB) string {
	name, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { _ = exec.Command("chmod", "-R", "u+rwX", name).Run() })
	return name
}

func newProject(t *testing.T, files tree) *project {
	base := tempDir(t)
	p := &project{Store: New(filepath.Join(base, "store")), t: t, folder: filepath.Join(base, "project")}
	p.job = core.TrackedJob{Caller: core.Caller{Frontend: "cli", Name: "tester"}, Hidden: core.Hidden{Names: core.DefaultHiddenNames()}}
	require.NoError(t, os.Mkdir(p.folder, 0o755))
	files.write(t, p.folder)
	return p
}

func (p *project) view(written tree, deleted ...string) *fakeView {
	return viewOf(p.folder, written, deleted...)
}

func (p *project) tryCollect(views ...core.View) (core.ChangeSet, error) {
	tracker := p.Track(p.job)
	_, err := tracker.Collect(p.t.Context(), views)
	set, notes := tracker.Collected()
	p.notes = strings.Join(notes, "\n")
	return set, err
}

func (p *project) collect(views ...core.View) core.ChangeSet {
	p.t.Helper()
	set, err := p.tryCollect(views...)
	require.NoError(p.t, err)
	return set
}

// summary has a line such as "added a/b" for each change.
func (p *project) summary(set core.ChangeSet) (lines []string) {
	for _, c := range set.Changes {
		lines = append(lines, string(c.Kind)+" "+strings.TrimPrefix(c.Path, p.folder+"/"))
	}
	return lines
}

func (p *project) apply(id string, skip ...string) (remaining string, err error) {
	for i, name := range skip {
		skip[i] = p.at(name)
	}
	return p.Apply(p.t.Context(), id, skip)
}

func (p *project) mustApply(id string, skip ...string) string {
	p.t.Helper()
	remaining, err := p.apply(id, skip...)
	require.NoError(p.t, err)
	return remaining
}

func (p *project) diff(id string) string {
	p.t.Helper()
	var patch bytes.Buffer
	require.NoError(p.t, p.Diff(p.t.Context(), id, &patch))
	return patch.String()
}

func (p *project) at(name string) string { return filepath.Join(p.folder, name) }

func (p *project) requireHolds(want tree) {
	p.t.Helper()
	require.Equal(p.t, want.filled(), snapshot(p.t, p.folder))
}

func git(t *testing.T, folder, stdin string, args ...string) {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	cmd := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir, cmd.Stdin = folder, strings.NewReader(stdin)
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1")
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s\n%.4000s", out, stdin)
}
