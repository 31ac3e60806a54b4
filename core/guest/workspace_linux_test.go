package guest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"sandbox/core/guest/wire"
)

func newWorkspace(t *testing.T) (f *workspace, work string) {
	f, err := openWorkspace(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { _ = f.root.Close() })
	return f, filepath.Join(f.root.Name(), wire.WorkDir)
}

// withDescriptors lets use open only that many more files.
func withDescriptors(t *testing.T, spare uint64, use func()) {
	var limit unix.Rlimit
	require.NoError(t, unix.Getrlimit(unix.RLIMIT_NOFILE, &limit))
	lowestFree, err := unix.Dup(0)
	require.NoError(t, err)
	require.NoError(t, unix.Close(lowestFree))
	require.NoError(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: uint64(lowestFree) + spare, Max: limit.Max}))
	defer func() { require.NoError(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &limit)) }()
	use()
}

func TestADeepTreeIsRemovedWithFewDescriptorsAndLittleMemory(t *testing.T) {
	f, work := newWorkspace(t)
	name := strings.Repeat("d", 255)
	dir, err := os.Open(work)
	require.NoError(t, err)
	for range 1000 {
		require.NoError(t, unix.Mkdirat(fdOf(dir), name, 0o700))
		require.NoError(t, unix.Mkdirat(fdOf(dir), "closed", 0))
		require.NoError(t, unix.Symlinkat(f.root.Name(), fdOf(dir), "link"))
		inner, err := openAt(dir, name, unix.O_RDONLY, 0)
		require.NoError(t, err)
		require.NoError(t, dir.Close())
		dir = inner
	}
	require.NoError(t, dir.Close())
	f.known["work/"+name+"/link"] = &knownEntry{}

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	withDescriptors(t, 4, func() { err = f.removeAll(f.root, wire.WorkDir, wire.WorkDir) })
	runtime.ReadMemStats(&after)
	require.NoError(t, err)
	assert.NoDirExists(t, work)
	assert.DirExists(t, filepath.Join(f.root.Name(), wire.HomeDir))
	assert.Empty(t, f.known)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(32<<20))
}

func TestARemovalDoesNotClimbOutOfAFolderThatWasMoved(t *testing.T) {
	f, work := newWorkspace(t)
	require.NoError(t, os.Mkdir(work+"/inner", 0o700))
	r := removal{workspace: f, dir: f.root}
	require.NoError(t, r.removeOrEnter(wire.WorkDir, wire.WorkDir))
	require.NoError(t, r.removeOrEnter("inner", "work/inner"))
	require.NoError(t, os.Rename(work+"/inner", f.root.Name()+"/inner"))
	assert.ErrorContains(t, r.leave(f.root), "moved")
}

func TestACollectionFailsWithoutDescriptors(t *testing.T) {
	for spare, failure := range []string{"too many open files", "too many open files", "too many open files", ""} {
		f, work := newWorkspace(t)
		require.NoError(t, os.Mkdir(work+"/folder", 0o700))
		require.NoError(t, os.WriteFile(work+"/folder/empty", nil, 0o600))
		var sent bytes.Buffer
		out := bufio.NewWriter(&sent)
		withDescriptors(t, uint64(spare), func() { f.collect(wire.Collect{Dir: wire.WorkDir, MaxFiles: 1, MaxDepth: 1}, out) })
		require.NoError(t, out.Flush())
		frames := wire.Reader{Reader: &sent}
		var summary wire.Collected
		for sent.Len() > 0 {
			kind, payload, err := frames.Next()
			require.NoError(t, err)
			if kind == wire.KindCollected {
				require.NoError(t, json.Unmarshal(payload, &summary))
			}
		}
		assert.Equal(t, failure, summary.Failure, "with %d to spare", spare)
	}
}
