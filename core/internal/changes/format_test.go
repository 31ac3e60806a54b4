//go:build unix

package changes

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sandbox/core"
	"sandbox/core/internal/hosttree"
)

// The files in testdata/v1 are as version 1 stores them. They must never be edited: a new format gets a new folder.
const goldenID = "0123456789ab-1"

func TestVersion1Opens(t *testing.T) {
	p := newProject(t, nil)
	require.NoError(t, os.CopyFS(p.dir, os.DirFS("testdata/v1")))
	p.job.Session = "s"
	revision, err := p.Track(p.job).Revision(t.Context())
	require.NoError(t, err)
	require.Equal(t, goldenID, revision)
	set, err := p.Get(t.Context(), goldenID)
	require.NoError(t, err)
	require.Equal(t, []core.Change{{Path: "/project/d/l", Kind: core.Added}, {Path: "/project/f", Kind: core.Modified}}, set.Changes)
	require.Contains(t, p.diff(goldenID), "-old\n+new\n")

	name := p.path("sets", seriesOf(goldenID), manifestName)
	golden, err := os.ReadFile(name)
	require.NoError(t, err)
	m, err := p.load(goldenID)
	require.NoError(t, err)
	require.NoError(t, p.save(m, manifestName))
	written, err := os.ReadFile(name)
	require.NoError(t, err)
	require.Equal(t, string(golden), string(written))

	require.NoError(t, os.WriteFile(name, []byte(strings.Replace(string(golden), `"version":1`, `"version":2`, 1)), 0))
	require.ErrorContains(t, p.Discard(t.Context(), goldenID), "newer sandbox")
}

func TestAVersion1JournalIsUndone(t *testing.T) {
	p := newProject(t, tree{".sandbox-ba9876543210-0-0.old": file("old"), "f": link("new")})
	h, err := openHost(hosttree.Tree{Root: p.folder, Source: p.folder})
	require.NoError(t, err)
	h.close()
	tree{"journals/" + goldenID + ".undo": file(fmt.Sprintf(`{"version":1,"id":%q,"token":"ba9876543210","folders":[{"root":%[2]q,"path":%[2]q,"identity":%q,
		"entries":[{"path":"f","old":{"type":"file"},"new":{"type":"link","target":"new"}}]}]}`, goldenID, p.folder, h.identity))}.write(t, p.dir)
	sentences, err := p.Recover(t.Context())
	require.NoError(t, err)
	require.Len(t, sentences, 1)
	p.requireHolds(tree{"f": file("old")})
}
