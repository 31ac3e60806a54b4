package link

import (
	"bytes"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/yamux"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
	"sandbox/core/guest/wire"
)

// hostileGuest says the given bytes, whatever it is asked.
func hostileGuest(t *testing.T, says []byte) *Link {
	near, far := net.Pipe()
	go func() {
		session, _ := yamux.Server(far, wire.Multiplexing())
		if stream, err := session.Accept(); err == nil {
			_, _ = stream.Write(says)
			_ = stream.Close()
		}
	}()
	l, err := Open(near)
	require.NoError(t, err)
	l.SetDeadline(time.Now().Add(time.Minute))
	t.Cleanup(func() { _ = near.Close() })
	return l
}

func fileFrame(path string, size int64, content string) []byte {
	return append(wire.AppendJSON(nil, wire.KindFile, wire.FileHeader{Path: []byte(path), Size: size}), content...)
}

func collect(l *Link, files int, size core.Size) (got []core.Blob, note string, err error) {
	l.CollectAfterExit(Folder{Dir: "work", Files: files, Bytes: size, Sink: Keep(&got)})
	notes, err := l.Collect()
	return got, strings.Join(notes, " "), err
}

var collected = wire.AppendJSON(nil, wire.KindCollected, wire.Collected{})

func TestBadPathsAreLeftOut(t *testing.T) {
	says := bytes.Join([][]byte{fileFrame("../up", 1, "x"), fileFrame("/etc/x", 1, "x"), fileFrame("a\x1b", 1, "x"), fileFrame("fine", 2, "ok"), collected}, nil)
	files, note, err := collect(hostileGuest(t, says), 10, 100)
	require.NoError(t, err)
	assert.Equal(t, []core.Blob{{Path: "fine", Data: []byte("ok")}}, files)
	assert.Contains(t, note, `"../up"`)
	assert.NotContains(t, note, "\x1b")
}

func TestAGuestCannotExceedItsBudget(t *testing.T) {
	for name, says := range map[string][]byte{
		"huge file":     fileFrame("a", 1<<50, ""),
		"negative size": fileFrame("a", -1, ""),
		"total size":    append(fileFrame("a", 3, "xxx"), fileFrame("b", 3, "xxx")...),
		"count":         bytes.Repeat(fileFrame("a", 0, ""), 3),
		"huge frame":    {byte(wire.KindFile), 0xff, 0xff, 0xff, 0xff},
	} {
		_, _, err := collect(hostileGuest(t, append(says, collected...)), 2, 5)
		assert.ErrorIs(t, err, ErrLost, name)
	}
}

func FuzzGuestStream(f *testing.F) {
	exit := wire.AppendJSON(wire.Append(nil, wire.KindStdout, []byte("out")), wire.KindExit, wire.Exit{Code: 300, Signal: "\x1b"})
	f.Add(bytes.Join([][]byte{exit, fileFrame("a/b", 2, "ok"), collected}, nil))
	f.Add(wire.Append(nil, wire.KindFailure, []byte("a\nb")))
	f.Fuzz(func(t *testing.T, says []byte) {
		l := hostileGuest(t, says)
		exit, err := l.Wait(io.Discard, io.Discard)
		if err != nil {
			require.Equal(t, core.Printable(err.Error()), err.Error())
			return
		}
		require.Less(t, uint(exit.Code), uint(256))
		require.Equal(t, core.Printable(exit.Signal), exit.Signal)
		files, note, _ := collect(l, 3, 64)
		require.LessOrEqual(t, len(files), 3)
		require.Equal(t, core.Printable(note), note)
		for _, file := range files {
			require.NoError(t, core.CheckPath(file.Path))
			require.LessOrEqual(t, len(file.Data), 64)
		}
	})
}
