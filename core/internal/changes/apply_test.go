//go:build unix

package changes

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"sandbox/core"
)

func TestAConflictWritesNothing(t *testing.T) {
	before := tree{"a": file("0"), "d/f": file("0"), "gone": file("0"), "swap/f": file("0"), "twin/f": file("0")}
	after := tree{"a": file("1"), "d/f": file("1"), "new": file("1"), "swap": file("1"), "twin/f": file("0")}
	for name, c := range map[string]struct {
		remove string
		write  tree
		named  string
	}{
		"edited":             {write: tree{"d/f": file("user")}, named: "d/f"},
		"mode":               {write: tree{"gone": {0o600, "0"}}, named: "gone"},
		"deleted":            {remove: "a", named: "a"},
		"added":              {write: tree{"new": file("user")}, named: "new"},
		"folder became link": {remove: "d", write: tree{"d": link("twin")}, named: "d/f"},
		"folder has more":    {write: tree{"swap/.env": file("secret")}, named: "swap"},
		"already as wanted":  {remove: "gone", write: tree{"a": file("1"), "new": file("1")}},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, before)
			set := p.collect(viewBetween(p.folder, before, after))
			if c.remove != "" {
				require.NoError(t, os.RemoveAll(p.at(c.remove)))
			}
			c.write.write(t, p.folder)
			want, checked := snapshot(t, p.folder), p.Check(t.Context(), set.ID, nil)
			_, err := p.apply(set.ID)
			require.Equal(t, checked, err)
			if c.named == "" {
				require.NoError(t, err)
				want = after
			} else {
				require.ErrorIs(t, err, core.ErrConflict)
				require.ErrorContains(t, err, p.at(c.named)+`"`)
			}
			p.requireHolds(want)
		})
	}
}

func TestOnlyTheFolderThatTheRunSawIsWritten(t *testing.T) {
	p := newProject(t, nil)
	set := p.collect(p.view(tree{"f": file("x")}))
	require.NoError(t, os.Rename(p.folder, p.folder+".moved"))
	for _, replace := range []func() error{func() error { return os.Mkdir(p.folder, 0o755) }, func() error { return os.Symlink(p.folder+".moved", p.folder) }} {
		require.NoError(t, replace())
		_, err := p.apply(set.ID)
		require.ErrorIs(t, err, core.ErrConflict)
		require.NoFileExists(t, p.at("f"))
		require.NoError(t, os.Remove(p.folder))
	}
}

func TestNothingIsWrittenThroughALink(t *testing.T) {
	p, outside := newProject(t, nil), tempDir(t)
	canary := tree{"f": file("canary")}
	canary.write(t, outside)
	tree{"out": link(outside), "soft": link(outside + "/f")}.write(t, p.folder)
	require.NoError(t, os.Link(outside+"/f", p.at("hard")))
	after := tree{"out/f": file("1"), "soft": file("2"), "hard": {0o755, "canary"}}
	p.mustApply(p.collect(p.view(after)).ID)
	p.requireHolds(after)
	require.Equal(t, canary, snapshot(t, outside))
}

func TestSkippedPathsRemainInEverySpelling(t *testing.T) {
	before := tree{"old/.mcp.json": file("0"), "old/f": file("0")}
	after := tree{"f": file("1"), ".claude/settings.json": file("1"), ".CLAUDE/Settings.json": file("2"), "caf\u00e9/x": file("3")}
	p := newProject(t, before)
	set := p.collect(viewBetween(p.folder, before, after))
	remaining := p.mustApply(set.ID, ".claude/settings.json", "old/.mcp.json", "cafe\u0301")
	p.requireHolds(tree{"f": file("1"), "old/.mcp.json": file("0")})
	require.NotEqual(t, set.ID, remaining)
	require.Empty(t, p.mustApply(remaining))
	p.requireHolds(after)
}

func TestOwnersUnderRoot(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("needs root")
	}
	p := newProject(t, tree{"edited": file("0")})
	require.NoError(t, os.Chown(p.folder, 61234, 61235))
	require.NoError(t, os.Chown(p.at("edited"), 61236, 61237))
	p.mustApply(p.collect(p.view(tree{"edited": file("1"), "d/new": {0o755 | fs.ModeSetuid, "2"}, "l": link("edited")})).ID)
	p.requireHolds(tree{"edited": file("1"), "d/new": {0o755, "2"}, "l": link("edited")})
	for name, uid := range map[string]uint32{"edited": 61236, "d": 61234, "d/new": 61234, "l": 61234} {
		info, err := os.Lstat(p.at(name))
		require.NoError(t, err)
		stat := info.Sys().(*syscall.Stat_t)
		require.Equal(t, [2]uint32{uid, uid + 1}, [2]uint32{stat.Uid, stat.Gid}, name)
	}
}

func TestOfRivalAppliesOneWins(t *testing.T) {
	p := newProject(t, tree{"a": file("0"), "b": file("0")})
	var wait sync.WaitGroup
	var ids []string
	texts, errs := []string{"1", "2", "3", "4"}, make([]error, 4)
	for _, text := range texts {
		ids = append(ids, p.collect(p.view(tree{"a": file(text), "b": file(text)})).ID)
	}
	for i, id := range ids {
		// Separate stores share only the lock file, as processes do.
		wait.Go(func() { _, errs[i] = New(p.dir).Apply(t.Context(), id, nil) })
	}
	wait.Wait()
	require.Len(t, filter(errs, func(err error) bool { return err == nil }), 1)
	for i, err := range errs {
		if err == nil {
			p.requireHolds(tree{"a": file(texts[i]), "b": file(texts[i])})
		} else {
			require.ErrorContains(t, err, changedOnHost)
		}
	}
}

func TestAnEditDuringAnApplyIsNeverLost(t *testing.T) {
	for _, name := range []string{"edited", "deleted", "added"} {
		for at, reached := 1, true; reached; at++ {
			p := newProject(t, tree{"edited": file("0"), "deleted": file("0")})
			set := p.collect(p.view(tree{"edited": file("1"), "added": file("1")}, "deleted"))
			count := 0
			p.checkpoint = func() {
				if count++; count == at {
					require.NoError(t, os.WriteFile(p.at(name), []byte("user"), 0o644))
				}
			}
			if _, err := p.apply(set.ID); err != nil {
				require.ErrorIs(t, err, core.ErrConflict)
			}
			if reached = count >= at; reached {
				require.Equal(t, "user", snapshot(t, p.folder)[name].Data, "%s at %d", name, at)
			}
			temporary, _ := filepath.Glob(p.at(".sandbox-*"))
			require.Empty(t, temporary)
		}
	}
}

func TestAFileThatEntersADoomedFolderIsNeverLost(t *testing.T) {
	for _, after := range []tree{{}, {"d": file("1")}} {
		for at, reached := 1, true; reached; at++ {
			before := tree{"d/f": file("0")}
			p := newProject(t, before)
			set := p.collect(viewBetween(p.folder, before, after))
			count, written := 0, false
			p.checkpoint = func() {
				if count++; count == at {
					written = os.WriteFile(p.at("d/.env"), []byte("user"), 0o644) == nil
				}
			}
			if _, err := p.apply(set.ID); err != nil {
				require.ErrorIs(t, err, core.ErrConflict)
			}
			if reached = count >= at; written {
				require.Equal(t, "user", snapshot(t, p.folder)["d/.env"].Data, "at %d", at)
			}
		}
	}
}

func TestTheDiffShowsEachModeThatGitHasNoWordsFor(t *testing.T) {
	p := newProject(t, tree{"private": {0o600, "0"}, "script": file("0"), "moved": file("same")})
	diff := p.diff(p.collect(p.view(tree{
		"private": {0o755, "0"}, "script": {0o755, "0"}, "open": {0o666, "1"}, "renamed": {0o666, "same"}, "plain/f": file("1"),
		"d": {Mode: fs.ModeDir | 0o777}, "d/f": file("1"),
	}, "moved")).ID)
	comments, _, _ := strings.Cut(diff, "diff --git")
	require.Equal(t, "# New with mode 777: d\n# New with mode 666: open\n# Mode 600 becomes 755: private\n# New with mode 666: renamed\n", comments)
}

func TestAFolderIsUndoneOnlyOnce(t *testing.T) {
	p, other := newProject(t, nil), tempDir(t)+"/other"
	require.NoError(t, os.Mkdir(other, 0o755))
	added := tree{"f": file("1")}
	set := p.collect(p.view(added), viewOf(other, added))
	p.checkpoint = func() { _ = os.Rename(other, other+".away") }
	_, err := p.apply(set.ID)
	require.ErrorContains(t, err, "can't be undone yet")
	p.requireHolds(tree{})

	p.mustApply(p.collect(p.view(added)).ID)
	require.NoError(t, os.Rename(other+".away", other))
	p.checkpoint = func() {}
	sentences, err := p.Recover(t.Context())
	require.NoError(t, err)
	require.Contains(t, strings.Join(sentences, " "), "has been undone")
	p.requireHolds(added)
}
