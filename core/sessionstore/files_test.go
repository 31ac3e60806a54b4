package sessionstore

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
)

func TestExportedHardLinksShareTheirContent(t *testing.T) {
	session, err := newStore(t).Open(t.Context(), releasedID, "")
	require.NoError(t, err)
	defer session.Close()
	require.NoError(t, session.Write("a", strings.NewReader("same"), 4))
	require.NoError(t, session.Write("copy", strings.NewReader("same"), 4))
	require.NoError(t, session.PutSameAs(core.Entry{Path: "link", Mode: DefaultMode}, "a"))

	sink, err := core.OpenFolderSink(t.TempDir(), core.FolderOptions{Replace: true, KeepMetadata: true})
	require.NoError(t, err)
	defer sink.Close()
	saved := map[string]os.FileInfo{}
	require.NoError(t, session.Walk(t.Context(), "", func(entry core.Entry, content io.Reader) error {
		savedAt, err := sink.Save(entry, content)
		if err == nil {
			saved[filepath.Base(savedAt)], err = os.Stat(savedAt)
		}
		return err
	}))
	assert.True(t, os.SameFile(saved["a"], saved["link"]))
	assert.False(t, os.SameFile(saved["a"], saved["copy"]))
}
