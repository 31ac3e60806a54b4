package system_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
)

func TestAwakePauseClosesTheNetwork(t *testing.T) {
	arrived, cut := make(chan string, 8), make(chan struct{})
	service := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if arrived <- r.URL.Path; r.URL.Path == "/open" {
			select {
			case <-r.Context().Done():
				close(cut)
			case <-time.After(patience / 3):
			}
		}
	}))
	t.Cleanup(service.Close)
	server := newServer(t, fmt.Sprintf("[environments.net.services.api]\nurl = %q\nallow = [\"GET /\"]\nvariable = \"API\"", service.URL))
	s := create(t, server.admin, core.AwakeSpec{Environment: "net"})
	// A timer continues the program, which asks again once it has been stopped.
	program := s.start(core.Command{Args: []string{"python3", "-uc", `
import ctypes, os, signal, struct, urllib.request
def get(path):
    try: return urllib.request.urlopen(os.environ["API"] + path).status
    except OSError as error: return getattr(error, "code", 0)
libc, timer = ctypes.CDLL(None), ctypes.c_void_p()
assert libc.timer_create(1, struct.pack("Pii48x", 0, signal.SIGCONT, 0), ctypes.byref(timer)) == 0
assert libc.timer_settime(timer, 0, struct.pack("4l", 0, 300_000_000, 0, 300_000_000), None) == 0
get("/open")
print("status", get("/paused"), end=".")`}})
	assert.Equal(t, "/open", <-arrived)
	require.NoError(t, s.Pause(s.ctx))
	out, _ := s.read(program, ".")
	assert.Equal(t, "status 403.", out)
	select {
	case <-cut:
	case path := <-arrived:
		t.Fatal("a paused session reached", path)
	}
	_, err := s.Resume(s.ctx, time.Hour)
	require.NoError(t, err)
	s.eval("python", "import os, urllib.request; urllib.request.urlopen(os.environ['API'] + '/resumed')")
	assert.Equal(t, "/resumed", <-arrived)
}

// Each program takes 60 MB.
func TestAwakeMemoryCannotBeHidden(t *testing.T) {
	for name, code := range map[string]string{
		"in a shared mapping": "import mmap, time\nm = mmap.mmap(-1, 60_000_000); m[::4000] = b'x' * 15_000; time.sleep(100)",
		"behind an ended first thread": `
import ctypes, threading, time
def keep(): time.sleep(0.2); ballast = b'x' * 60_000_000; time.sleep(100)
threading.Thread(target=keep).start(); ctypes.CDLL(None).pthread_exit(None)`,
	} {
		t.Run(name, func(t *testing.T) {
			server := newServer(t, "[awake]\nmemory = \"48MiB\"")
			s := create(t, server.admin, core.AwakeSpec{})
			s.start(core.Command{Args: []string{"python3", "-c", code}})
			require.Eventually(t, func() bool { return s.Info().Paused }, patience/3, 20*time.Millisecond)
		})
	}
}

func TestAwakeCallsAreBounded(t *testing.T) {
	server := newServer(t, "")
	s := create(t, server.admin, core.AwakeSpec{})
	// The server keeps these for as long as the command runs.
	_, err := s.StartCommand(s.ctx, core.Command{Args: slices.Concat([]string{"bash"}, slices.Repeat([]string{"-l"}, 100_000), []string{"-c", "true"})})
	assert.ErrorContains(t, err, "longer than the limit")
	_, err = s.StartCommand(s.ctx, core.Command{Args: script("true"), Dir: "/tmp" + strings.Repeat("/", 5000)})
	assert.ErrorContains(t, err, "is not a path")

	// The guest is outside the box's memory limit, so it must not gather these names without end.
	s.eval("python", `
import os
os.mkdir("watched"); deep = "/".join(["tree"] + ["d" * 250] * 15); os.makedirs(deep)
for i in range(5000): open(f"{deep}/{i}", "w").close()`)
	_, err = s.List(s.ctx, "tree", 20)
	assert.ErrorContains(t, err, "its names are too long")
	watcher, err := s.Watch(s.ctx, "watched", true)
	require.NoError(t, err)
	defer watcher.Close()
	require.NoError(t, second(s.Move(s.ctx, "tree", "watched/tree")))
	for seen := 0; err == nil && seen < 5000; {
		var events []core.FileEvent
		events, err = watcher.Next(s.ctx)
		seen += len(events)
	}
	assert.ErrorContains(t, err, "too much changed at once")
}

func TestAwakeEndUserLeavesSessionsForOthers(t *testing.T) {
	server := newServer(t, "[awake]\nmax = 2")
	for _, user := range []string{"ann", "bob"} {
		client, err := server.manager.Authenticate(t.Context(), "the admin's secret", "http", user)
		require.NoError(t, err)
		create(t, client, core.AwakeSpec{})
		_, err = client.CreateAwake(t.Context(), core.AwakeSpec{Timeout: time.Hour})
		require.ErrorContains(t, err, "awake.max")
	}
}
