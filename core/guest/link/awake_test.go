package link

import (
	"context"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/hashicorp/yamux"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
	"sandbox/core/guest/wire"
)

// hostileAwake answers every request with a reply and then with frames, again and again if endless. It closes no stream.
func hostileAwake(t *testing.T, reply wire.Reply, frames []byte, endless bool) *Awake {
	host, guest := net.Pipe()
	session, err := yamux.Server(guest, wire.Multiplexing())
	require.NoError(t, err)
	t.Cleanup(func() { _ = session.Close() })
	l, err := Open(host)
	require.NoError(t, err)
	go func() {
		for stream, err := session.Accept(); err == nil; stream, err = session.Accept() {
			go func() {
				if _, _, err := (&wire.Reader{Reader: stream}).Next(); err != nil {
					return
				}
				_, err := stream.Write(append(wire.AppendJSON(nil, wire.KindReply, reply), frames...))
				for endless && err == nil {
					_, err = stream.Write(frames)
				}
			}()
		}
	}()
	return l.StayAwake(nil)
}

func TestAwakeGuestCannotFloodAList(t *testing.T) {
	for name, want := range map[string]string{strings.Repeat("a/", 2000) + "a": "too long", "../up": "not a path inside"} {
		entry := wire.AppendJSON(nil, wire.KindEntry, wire.FileInfo{Path: []byte(name)})
		_, err := hostileAwake(t, wire.Reply{}, []byte(strings.Repeat(string(entry), 50)), true).List(t.Context(), "/", 1)
		require.ErrorContains(t, err, want)
	}
}

func TestAwakeGuestCannotFloodAWatcher(t *testing.T) {
	event := wire.AppendJSON(nil, wire.KindEvent, wire.FileEvent{Path: []byte(strings.Repeat("a", 200)), Kind: "write"})
	awake := hostileAwake(t, wire.Reply{}, event, true)
	watcher, err := awake.Watch(t.Context(), "/", true)
	require.NoError(t, err)
	require.Eventually(t, func() bool { return hasFailed(watcher) }, replyTimeout, replyTimeout/10_000)
	assert.GreaterOrEqual(t, awake.Buffers(), core.Size(maxUnread), "its unread events still take memory")
	events, err := watcher.Next(t.Context())
	require.NoError(t, err)
	assert.Len(t, events, maxUnread/(200+eventSize))
	_, err = watcher.Next(t.Context())
	require.ErrorContains(t, err, "left unread")
	watcher.Close()
	assert.Zero(t, awake.Buffers())
}

func hasFailed(of core.FileWatcher) bool {
	w, _ := of.(*watcher)
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.err != nil
}

func TestAwakeGuestGivesOnlyTheSizeThatItAnnounced(t *testing.T) {
	for announced, want := range map[int64]string{3: "xxx", -1: ""} {
		_, content, err := hostileAwake(t, wire.Reply{File: wire.FileInfo{Size: announced}}, []byte("xxxxx"), true).ReadFile(t.Context(), "/file")
		require.NoError(t, err)
		data, err := io.ReadAll(content)
		require.NoError(t, err)
		assert.Equal(t, want, string(data))
	}
}

func TestAwakeGuestCannotKeepStreamsWithoutEnd(t *testing.T) {
	awake := hostileAwake(t, wire.Reply{}, nil, false)
	var err error
	for i := 0; i < maxStreams && err == nil; i++ {
		_, err = awake.Stat(t.Context(), "/")
	}
	require.ErrorIs(t, err, core.ErrBusy)
	assert.Greater(t, awake.Buffers(), 100*core.MiB)
	_, err = awake.Do(t.Context(), wire.OpFreeze)
	require.NoError(t, err)
}

func TestAwakeGuestCannotForgeTextOrFrames(t *testing.T) {
	_, err := hostileAwake(t, wire.Reply{Problem: "\x1b[2J" + strings.Repeat("x", 10_000)}, nil, false).Stat(t.Context(), "/")
	require.ErrorContains(t, err, `\x1b`)
	assert.Less(t, len(err.Error()), 400)

	process, err := hostileAwake(t, wire.Reply{PID: 2}, []byte{byte(wire.KindStdout), 0x7f, 0, 0, 0}, false).Start(t.Context(), wire.Start{})
	require.NoError(t, err)
	_, err = process.Wait(io.Discard, io.Discard)
	require.ErrorIs(t, err, ErrLost)
}

// cancelling is content that ends a context once it is read.
type cancelling context.CancelFunc

func (c cancelling) Read(p []byte) (int, error) {
	c()
	return len(p), nil
}

func TestAwakeGuestCannotHoldACallerThatLeaves(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := hostileAwake(t, wire.Reply{}, nil, false).WriteFile(ctx, "/file", cancelling(cancel))
	require.ErrorIs(t, err, context.Canceled)
}
