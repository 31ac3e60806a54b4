package link

import (
	"bytes"
	"io"
	"io/fs"
	"net"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/yamux"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core/guest/wire"
)

func entryFrame(path string, size int64, attributes wire.Attributes) []byte {
	return wire.AppendJSON(nil, wire.KindFile, wire.FileHeader{Path: []byte(path), Size: size, Attributes: &attributes})
}

func collectPaths(l *Link, folder Folder) (paths []string, err error) {
	folder.Sink = func(header wire.FileHeader, _ io.Reader) error {
		paths = append(paths, string(header.Path))
		return nil
	}
	l.CollectAfterExit(folder)
	_, err = l.Collect()
	return paths, err
}

func TestAGuestSendsOnlyTheKindsThatWereAskedFor(t *testing.T) {
	flat, tree, mirror := Folder{Files: 9, Bytes: 9}, Folder{Files: 9, Bytes: 9, Tree: true}, Folder{Files: 9, Bytes: 9, Mirror: true}
	for name, c := range map[string]struct {
		folder Folder
		says   []byte
	}{
		"a link among plain files": {flat, entryFrame("a", 0, wire.Attributes{Mode: fs.ModeSymlink, Target: []byte("b")})},
		"a hard link in a tree":    {tree, entryFrame("a", 0, wire.Attributes{SameAs: []byte("b")})},
		"no attributes":            {tree, fileFrame("a", 0, "")},
		"a device":                 {mirror, entryFrame("a", 0, wire.Attributes{Mode: fs.ModeDevice})},
		"a folder with content":    {mirror, append(entryFrame("a", 1, wire.Attributes{Mode: fs.ModeDir}), 'x')},
		"a link to nothing":        {mirror, entryFrame("a", 0, wire.Attributes{Mode: fs.ModeSymlink})},
	} {
		paths, err := collectPaths(hostileGuest(t, append(c.says, collected...)), c.folder)
		assert.ErrorIs(t, err, ErrLost, name)
		assert.Empty(t, paths, name)
	}
}

func TestAMirrorTakesOddNamesButNoneThatLeadOutside(t *testing.T) {
	var says []byte
	for _, path := range []string{"../a", "/a", "a/./b", "a\x00", "", "\xff\n\\"} {
		says = append(append(says, entryFrame(path, 1, wire.Attributes{})...), 'x')
	}
	paths, err := collectPaths(hostileGuest(t, append(says, collected...)), Folder{Files: 9, Bytes: 9, Mirror: true})
	require.NoError(t, err)
	assert.Equal(t, []string{"\xff\n\\"}, paths)
}

func TestLongNamesCannotFillTheHostsMemory(t *testing.T) {
	says := bytes.Repeat(entryFrame(strings.Repeat("a/", 2000)+"a", 0, wire.Attributes{}), 4300)
	_, err := collectPaths(hostileGuest(t, append(says, collected...)), Folder{Files: 5000, Mirror: true})
	assert.ErrorContains(t, err, "names of the files are longer")
}

func TestTheTimeToCollectFollowsProgress(t *testing.T) {
	const parts = 5
	for partSize, finishes := range map[int]bool{4 << 20: true, 1: false} {
		// yamux keeps timers in a sync.Pool, and a timer can't pass from one fake clock to the next. Two collections empty it.
		runtime.GC()
		runtime.GC()
		synctest.Test(t, func(t *testing.T) {
			near, far := net.Pipe()
			guest, err := yamux.Server(far, wire.Multiplexing())
			require.NoError(t, err)
			sent := make(chan struct{})
			go func() {
				defer close(sent)
				stream, _ := guest.Accept()
				header := entryFrame("a", int64(parts*partSize), wire.Attributes{})
				for _, part := range slices.Concat([][]byte{header}, slices.Repeat([][]byte{make([]byte, partSize)}, parts), [][]byte{collected}) {
					time.Sleep(25 * time.Second)
					_, _ = stream.Write(part)
				}
			}()
			l, err := Open(near)
			require.NoError(t, err)
			_, err = collectPaths(l, Folder{Files: 1, Bytes: 1 << 30, Tree: true})
			assert.Equal(t, finishes, err == nil, "parts of %d bytes: %v", partSize, err)
			_ = near.Close()
			<-sent
		})
	}
	runtime.GC()
	runtime.GC()
}
