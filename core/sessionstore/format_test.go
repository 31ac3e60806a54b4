package sessionstore

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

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
	assert.Equal(t, fs.ModeDir|0o755, session.Files["d"].Mode)
	assert.Equal(t, fs.FileMode(0o755), session.Files["d/f"].Mode)
}

// The released program reports a later version only if "files" and "packages" are objects, so they must stay that.
func TestWritesFormat2(t *testing.T) {
	store := newStore(t)
	session, err := store.Open(t.Context(), releasedID, "web")
	require.NoError(t, err)
	session.Use("python", []string{"six"}, true)
	session.SetBox(core.SessionBox{Disk: 9})
	then := time.Unix(0, 7)
	require.NoError(t, session.Put(core.Entry{Path: "d", Mode: fs.ModeDir | 0o700, ModTime: then}, nil))
	require.NoError(t, session.Put(core.Entry{Path: "d/\xff", Mode: 0o640, ModTime: then, Size: 4}, strings.NewReader("kept")))
	require.NoError(t, session.Put(core.Entry{Path: "l", Mode: fs.ModeSymlink | 0o777, ModTime: then, Target: "d/\xff"}, nil))
	require.NoError(t, session.Commit(core.MiB))
	session.Close()

	written, err := os.ReadFile(filepath.Join(store.Dir, releasedFolder, "session.json"))
	require.NoError(t, err)
	withoutRandom := strings.NewReplacer(session.Born, "BORN", session.Revision, "REVISION", session.Files["d/\xff"].Blob, "blob").Replace(string(written))
	assert.JSONEq(t, `{"version":2,"revision":"REVISION","owner":{"frontend":"http","name":"app","user":"ann"},"name":"s","born":"BORN",
		"environment":"web","packages":{"python":["six"]},"box":{"disk_bytes":9},"interpreters":["python"],"files":{
		"d":{"mode":2147484096,"mtime":7},"d/\\xff":{"blob":"blob","size":4,"mode":416,"mtime":7},
		"l":{"mode":134218239,"mtime":7,"target":"d/\\xff"}}}`, withoutRandom)

	reopened, err := store.Open(t.Context(), releasedID, "web")
	require.NoError(t, err)
	defer reopened.Close()
	assert.Equal(t, session.Files, reopened.Files)
	assert.Equal(t, session.Box, reopened.Box)
}
