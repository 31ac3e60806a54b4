package sessionstore

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
)

// Release c8efaf7 wrote this manifest, in this folder, for releasedID.
const (
	releasedFolder   = "d1ae9e95b8bf61022ede-db5bda0c50d94c1eff85"
	releasedManifest = `{"version":1,"owner":{"frontend":"http","name":"app","user":"ann"},"name":"s","born":"BORN","environment":"web",` +
		`"packages":{"python":["six"]},"interpreters":["python"],"files":{"d/f":{"blob":"blob","size":4}}}`
)

var releasedID = core.SessionID{Owner: core.Caller{Frontend: "http", Name: "app", User: "ann"}, Name: "s"}

func newStore(t *testing.T) *Store {
	return &Store{Dir: t.TempDir(), Limits: core.DefaultSessionLimits}
}

func TestReadsTheReleasedFormat(t *testing.T) {
	store := newStore(t)
	dir := filepath.Join(store.Dir, releasedFolder)
	require.NoError(t, os.Mkdir(dir, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "session.json"), []byte(releasedManifest), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "blob"), []byte("kept"), 0o600))

	session, err := store.Open(t.Context(), releasedID, "web")
	require.NoError(t, err)
	defer session.Close()
	assert.Equal(t, "BORN", session.Born)
	assert.Equal(t, releasedID, session.SessionID)
	assert.Equal(t, map[string][]string{"python": {"six"}}, session.Packages)
	assert.Equal(t, []string{"python"}, session.Interpreters)
	content, err := session.Read("d/f")
	require.NoError(t, err)
	assert.Equal(t, "kept", string(content))
}

func TestWritesTheReleasedFormat(t *testing.T) {
	store := newStore(t)
	session, err := store.Open(t.Context(), releasedID, "web")
	require.NoError(t, err)
	defer session.Close()
	session.Use("python", []string{"six"}, true)
	require.NoError(t, session.Write("d/f", strings.NewReader("kept"), 4))
	require.NoError(t, session.Commit(core.MiB))

	assert.Equal(t, releasedFolder, filepath.Base(session.dir))
	written, err := os.ReadFile(filepath.Join(session.dir, "session.json"))
	require.NoError(t, err)
	withoutRandom := strings.NewReplacer(session.Born, "BORN", session.Files["d/f"].Blob, "blob").Replace(string(written))
	var want, got map[string]any
	require.NoError(t, json.Unmarshal([]byte(releasedManifest), &want))
	require.NoError(t, json.Unmarshal([]byte(withoutRandom), &got))
	assert.Subset(t, got, want)
}
