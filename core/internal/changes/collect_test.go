//go:build unix

package changes

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sandbox/core"
)

func TestWhatCountsAsAChange(t *testing.T) {
	host := tree{"same": file("x"), "run": file("y"), "d/a": file("a"), "d/e/b": file("b"), "d/.env": file("canary"), "gone/f": file("f")}
	for name, c := range map[string]struct {
		written tree
		deleted []string
		want    []string
		note    string
	}{
		"a copy":            {written: tree{"same": file("x")}},
		"a mode":            {written: tree{"run": {0o755, "y"}}, want: []string{"modified run"}},
		"only set-id bits":  {written: tree{"run": {0o644 | fs.ModeSetuid | fs.ModeSetgid, "y"}}},
		"an empty folder":   {written: tree{"n/empty": dir}, want: []string{"added n/empty"}},
		"a deleted folder":  {deleted: []string{"gone", "never"}, want: []string{"deleted gone/f"}},
		"around a secret":   {deleted: []string{"d"}, want: []string{"deleted d/a", "deleted d/e/b"}},
		"over a secret":     {written: tree{"d/.ENV": file("new"), "d/.env": file("new")}, note: "hidden"},
		"caches":            {written: tree{"p/__pycache__/m.pyc": file("c"), "node_modules/m/i.js": file("j")}, note: "--include-ignored"},
		"a FIFO":            {written: tree{"pipe": {Mode: fs.ModeNamedPipe}}, note: "FIFO"},
		"a name in Latin-1": {written: tree{"caf\xe9": file("x")}, note: "name can't be used"},
		"an index refresh":  {written: tree{".git/index": file("i")}},
		"a commit":          {written: tree{".git/refs/heads/main": file("1"), ".git/objects/ab/c": file("o")}, note: "made commits"},
		"a hook":            {written: tree{"sub/.G\u200cit/hooks/pre-commit": file("h")}, note: ".git were left out"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, host)
			view := p.view(c.written, c.deleted...)
			set := p.collect(view)
			require.Equal(t, c.want, p.summary(set))
			require.Equal(t, c.note == "", p.notes == "", p.notes)
			require.Contains(t, p.notes, c.note)
			if c.note != "" {
				require.Empty(t, view.read)
			}
			if set.ID != "" {
				require.NotContains(t, p.diff(set.ID), "canary")
				p.mustApply(set.ID)
			}
			require.Equal(t, host["d/.env"], snapshot(t, p.folder)["d/.env"])
		})
	}
}

func TestIgnoreRulesAreTheRunsExceptForDeletions(t *testing.T) {
	p := newProject(t, tree{".gitignore": file("*.log\n"), "tracked.log": file("1"), "d/.gitignore": file("local\n"), "d/local": file("mine")})
	git(t, p.folder, "", "init", "-q")
	git(t, p.folder, "", "add", "-f", "tracked.log")
	view := p.view(tree{"tracked.log": file("2"), "new.log": file("333"), "cache/.gitignore": file("*\n"), "cache/v/big": file("444")}, "d")
	require.Equal(t, []string{"deleted d/.gitignore", "modified tracked.log"}, p.summary(p.collect(view)))
	require.ElementsMatch(t, []string{"cache/.gitignore", "tracked.log"}, view.read)

	p.job.IncludeIgnored = true
	require.Len(t, p.collect(view).Changes, 6)
	require.Empty(t, p.notes)
}

func TestHostileEditsAreRefused(t *testing.T) {
	for name, edits := range map[string][]core.Edit{
		"beneath a new link": {editOf("l", link("..")), editOf("l/x", file(""))},
		"beneath a link":     {editOf("out/x", file(""))},
		"beneath a deletion": {{Entry: core.Entry{Path: "d"}, Deleted: true}, editOf("d/x", file(""))},
		"twice":              {editOf("x", file("")), editOf("x", dir)},
		"outside":            {editOf("../x", file(""))},
		"absolute":           {editOf("/x", file(""))},
		"unclean":            {editOf("d//x", file(""))},
		"unlisted folders":   {editOf(strings.Repeat("d/", 2000)+"x", file(""))},
		"a wrong size":       {editOf("x", file("longer than what is sent"))},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, tree{"out": link("..")})
			view := p.view(nil)
			view.edits = edits
			set, err := p.tryCollect(view)
			require.ErrorContains(t, err, "were not kept")
			require.Empty(t, set.ID)
			left, _ := p.names("incoming")
			require.Empty(t, left)
		})
	}
}

func TestNamesThatWindowsTreatsSpecially(t *testing.T) {
	for _, name := range []string{"nul", "CON.txt", "com1", "LPT¹.c", "aux .x", "a:stream", `a\b`, ".git.", ".git ", "a?"} {
		require.False(t, windowsAllowsName(name), name)
	}
	for _, name := range []string{"null", "com", "com10", "console.js", ".gitignore", "a b"} {
		require.True(t, windowsAllowsName(name), name)
	}
}

func TestAFIFOOutlivesItsFolder(t *testing.T) {
	p := newProject(t, tree{"d/f": file("f")})
	require.NoError(t, syscall.Mkfifo(p.at("d/pipe"), 0o600))
	p.mustApply(p.collect(p.view(nil, "d")).ID)
	p.requireHolds(tree{"d/pipe": {Mode: fs.ModeNamedPipe | 0o600}})
}

func TestWhatTheHostChangedDuringTheRunIsAConflict(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(p *project)
		conflict  bool
	}{
		"a neighbour": {func(p *project) { tree{"d/other": file("new")}.write(p.t, p.folder) }, false},
		"the file, with its time put back": {func(p *project) {
			require.NoError(p.t, os.WriteFile(p.at("d/f"), []byte("user"), 0))
			require.NoError(p.t, os.Chtimes(p.at("d/f"), time.Unix(1, 0), time.Unix(1, 0)))
		}, true},
		"its deletion": {func(p *project) { require.NoError(p.t, os.Remove(p.at("d/f"))) }, true},
		"its folder": {func(p *project) {
			require.NoError(p.t, os.Rename(p.at("d"), p.at("d.old")))
			require.NoError(p.t, os.Rename(p.at("e"), p.at("d")))
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, tree{"d/f": file("old"), "e/f": file("other")})
			git(t, p.folder, "", "init", "-q")
			git(t, p.folder, "", "add", ".")
			time.Sleep(2 * clockLag)
			view := p.view(tree{"d/f": file("run"), "d/added": file("run")})
			view.since = time.Now()
			time.Sleep(clockLag) // On a busy machine, a tick can come later than the store allows for.
			c.meanwhile(p)
			_, err := p.apply(p.collect(view).ID)
			if c.conflict {
				require.ErrorIs(t, err, core.ErrConflict)
			} else {
				require.NoError(t, err)
			}
		})
	}
}

func TestAChangeThatALaggingClockDatedIsAConflict(t *testing.T) {
	p := newProject(t, tree{"f": file("user")})
	info, err := os.Lstat(p.at("f"))
	require.NoError(t, err)
	view := p.view(tree{"f": file("run")})
	view.since = changeTime(info).Add(clockLag / 2)
	require.ErrorIs(t, p.Check(t.Context(), p.collect(view).ID, nil), core.ErrConflict)
}

func TestASessionsSetGrows(t *testing.T) {
	p := newProject(t, tree{"a": file("0")})
	p.job.Session = "s"
	revision := func() string {
		revision, err := p.Track(p.job).Revision(t.Context())
		require.NoError(t, err)
		return revision
	}
	require.Empty(t, revision())
	first := p.collect(p.view(tree{"a": file("1")}))
	require.Equal(t, first.ID, p.collect(p.view(tree{"a": file("1")})).ID)

	view := p.view(tree{"a": file("1"), "b": file("2")}).mark(unchanged, "a")
	second := p.collect(view)
	require.Equal(t, []string{"b"}, view.read)
	require.Equal(t, []string{"modified a", "added b"}, p.summary(second))
	require.Equal(t, second.ID, revision())
	_, err := p.apply(first.ID)
	require.ErrorIs(t, err, core.ErrNotFound)
	require.ErrorContains(t, err, second.ID)

	later := p.Track(p.job)
	later.InSession("another")
	inherited, err := later.Revision(t.Context())
	require.NoError(t, err)
	require.Empty(t, inherited)
	p.mustApply(second.ID)
	p.requireHolds(tree{"a": file("1"), "b": file("2")})
}

func TestASessionNeverUndoesWhatTheHostDidBetweenCalls(t *testing.T) {
	p := newProject(t, tree{"copied": file("0"), "d/f": file("f")})
	p.job.Session = "s"
	p.collect(p.view(tree{"copied": file("0")}, "d"))
	tree{"copied": file("user"), "d/new": file("user")}.write(t, p.folder)

	set := p.collect(p.view(tree{"copied": file("0")}, "d").mark(unchanged, "copied"))
	require.Equal(t, []string{"deleted d/f"}, p.summary(set))

	_, err := p.apply(p.collect(p.view(tree{"copied": file("run")}, "d")).ID)
	require.ErrorIs(t, err, core.ErrConflict)
	require.ErrorContains(t, err, "copied")
}

func TestASessionKeepsTheIgnoredPathsThatItAskedFor(t *testing.T) {
	p := newProject(t, tree{"node_modules/m": dir})
	p.job.Session, p.job.IncludeIgnored = "s", true
	written := tree{"node_modules/m/asked": file("1")}
	p.collect(p.view(written))

	p.job.IncludeIgnored = false
	tracker := p.Track(p.job)
	restored(p, tracker, snapshot(t, p.folder))
	_, err := tracker.Collect(t.Context(), []core.View{p.view(written.with(tree{"node_modules/m/later": file("2")}))})
	require.NoError(t, err)
	set, _ := tracker.Collected()
	require.Equal(t, []string{"added node_modules/m/asked"}, p.summary(set))
}

func TestDiffShowsWhatWasRecorded(t *testing.T) {
	p := newProject(t, tree{"one/f": file("old\n"), "two/from": file("moved\n")})
	set := p.collect(viewOf(p.at("one"), tree{"f": file("new\n"), "empty": dir}), viewOf(p.at("two"), tree{"to": file("moved\n")}, "from"))
	require.NoError(t, os.RemoveAll(p.folder))
	require.Equal(t, "# Paths are relative to "+p.folder+`
# New folder: one/empty
diff --git a/one/f b/one/f
--- a/one/f
+++ b/one/f
@@ -1,1 +1,1 @@
-old
+new
diff --git a/two/from b/two/to
similarity index 100%
rename from two/from
rename to two/to
`, p.diff(set.ID))
}

func TestGitTakesTheDiffOfLargeFiles(t *testing.T) {
	huge := strings.Repeat("a long line of text\n", maxTextSize/19)
	before := tree{"huge": file(huge), "gone": file(huge + "!"), "lines": file(strings.Repeat("a\nb\n", 100_000))}
	after := tree{"huge": file("x" + huge), "lines": file(strings.Repeat("b\nc\n", 100_000))}
	p := newProject(t, before)
	git(t, p.folder, p.diff(p.collect(viewBetween(p.folder, before, after)).ID), "apply")
	require.True(t, len(snapshot(t, p.folder)) == 2 && snapshot(t, p.folder)["huge"] == after["huge"] && snapshot(t, p.folder)["lines"] == after["lines"])
}

func TestAFolderIsChangedThroughOneMountOnly(t *testing.T) {
	p := newProject(t, tree{"sub/f": file("0")})
	for _, outer := range []*fakeView{p.view(tree{"sub": link("/")}), viewOf(p.at("sub"), tree{"g": file("2")})} {
		_, err := p.tryCollect(outer, viewOf(p.at("sub"), tree{"f": file("1")}))
		require.ErrorContains(t, err, "two mounts")
	}
}

func TestDamageIsNoticed(t *testing.T) {
	for name, edit := range map[string][2]string{"content": {"second", "sec0nd"}, "cut content": {"second", "sec"}, "path": {`"b"`, `"c"`}, "syntax": {`"entries"`, ""}} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, tree{"a": file("old")})
			set := p.collect(p.view(tree{"a": file("first"), "b": file("second")}))
			series := p.path("sets", seriesOf(set.ID))
			for name, n := range snapshot(t, series) {
				require.NoError(t, os.WriteFile(filepath.Join(series, name), []byte(strings.Replace(n.Data, edit[0], edit[1], 1)), 0))
			}
			require.ErrorContains(t, p.Diff(t.Context(), set.ID, io.Discard), "damaged")
			_, err := p.apply(set.ID)
			require.ErrorContains(t, err, "damaged")
			p.requireHolds(tree{"a": file("old")})
			require.NoError(t, p.Discard(t.Context(), set.ID))
			require.NoDirExists(t, series)
		})
	}
}
