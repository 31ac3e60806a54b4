//go:build unix

package pluginhost

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
)

func lookup(t *testing.T, host *Host, name string) core.Language {
	t.Helper()
	language, err := host.Lookup(t.Context(), name)
	require.NoError(t, err)
	return language
}

func refusal(t *testing.T, host *Host, name string) string {
	t.Helper()
	_, err := host.Lookup(t.Context(), name)
	require.Error(t, err)
	return err.Error()
}

func order(t *testing.T, language core.Language, source string) ([]string, error) {
	facts, err := language.Inspect(t.Context(), core.Blob{Data: []byte(source)}, nil)
	return facts.Imports, err
}

func TestBrokenPluginFailsAlone(t *testing.T) {
	for body, want := range map[string]string{
		"echo no luck >&2; exit 3":     `before its handshake: exit status 3), saying "no luck"`,
		"yes rubbish":                  "rubbish",
		"echo '1|2|unix|none|grpc'":    "version: 2",
		"echo '1|1|unix|none|netrpc'":  `"netrpc"`,
		`echo "1|1|unix|$0.none|grpc"`: "no gRPC server answers",
		"SERVE Upper":                  `the name "Upper"`,
	} {
		t.Run("", func(t *testing.T) {
			h := newHome(t)
			path := h.script("a", strings.Replace(body, "SERVE", h.serving(), 1))
			h.script("good", h.serving("good"))
			host := h.host()
			lookup(t, host, "good")
			said := refusal(t, host, "a")
			assert.Contains(t, said, path)
			assert.Contains(t, said, want)

			before := starts(path)
			languages, broken := host.List(t.Context())
			assert.Len(t, languages, 1)
			assert.Len(t, broken, 1)
			assert.Equal(t, before, starts(path), "its failure was not remembered")
		})
	}
}

func TestHangingPluginIsNotWaitedFor(t *testing.T) {
	h := newHome(t)
	path := h.script("a", "sleep 100")
	h.script("good", h.serving("good", "alias"))
	for range 2 {
		host := h.host()
		lookup(t, host, "alias")
		hanging := host.plugins[path]
		assert.False(t, hanging.describeCall.finished())
		assert.True(t, hanging.cache.Load("slow plugin "+hanging.revision, new(bool)), "the next process would wait for it too")
		host.Close()
		assert.ErrorContains(t, hanging.describeCall.err, "replaced or removed", "closing waited for its timeout")
	}
}

func TestTakenNameStaysWithTheOlderPlugin(t *testing.T) {
	h := newHome(t)
	// It is slower than its grace, and sorts last by name.
	older := h.script("real", "sleep 0.5; "+h.serving("real"))
	require.NoError(t, os.Chtimes(older, time.Time{}, time.Now().Add(-time.Hour)))
	h.script("a", h.serving("a", "real"))
	host := h.host()
	assert.Equal(t, "real", lookup(t, host, "real").Describe().Plugin)
	assert.Contains(t, refusal(t, host, "a"), `claims "real", which `+older+" has")
}

func TestWatchSeesEachChange(t *testing.T) {
	h := newHome(t)
	host := h.host()
	ctx, cancel := context.WithTimeout(t.Context(), 40*time.Second)
	defer cancel()
	offers := make(chan string)
	go host.Watch(ctx, time.Millisecond, func() {
		languages, broken := host.List(ctx)
		offer := fmt.Sprint(broken)
		for _, l := range languages {
			offer += " has " + l.Describe().Name
		}
		select {
		case offers <- offer:
		case <-ctx.Done():
		}
	})
	await := func(want string) {
		for offer := "-"; !strings.HasSuffix(offer, want); {
			select {
			case offer = <-offers:
			case <-ctx.Done():
				t.Fatalf("want %q, last had %q", want, offer)
			}
		}
	}
	require.Eventually(t, func() bool { // the watcher may not have had its first look yet
		h.script("a", h.serving("one"))
		return receives(offers)
	}, 30*time.Second, time.Millisecond)
	path := h.script("a", h.serving("second"))
	await("has second")
	require.NoError(t, os.Chmod(h.dir, 0o777))
	refusal(t, host, "second")
	await("`]")
	require.NoError(t, os.Chmod(h.dir, 0o755))
	await("has second")
	require.NoError(t, os.Remove(path))
	await("[]")
}

func receives(offers <-chan string) bool {
	select {
	case <-offers:
		return true
	case <-time.After(time.Second):
		return false
	}
}

func TestPluginWorksOnceItsCopyEnds(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux refuses to run a file that is open for writing")
	}
	h := newHome(t)
	copying, err := os.OpenFile(h.script("a", h.serving("a")), os.O_WRONLY, 0)
	require.NoError(t, err)
	host := h.host()
	assert.Contains(t, refusal(t, host, "a"), "still being written")
	require.NoError(t, copying.Close())
	lookup(t, host, "a")
}

func TestPluginGetsNothingOfTheHostAndRestarts(t *testing.T) {
	h := newHome(t)
	sockets, err := os.MkdirTemp("", "s") //nolint:usetesting // A test's own folder is too long for a socket's address.
	require.NoError(t, err)
	defer os.RemoveAll(sockets)
	t.Setenv("TMPDIR", sockets)
	t.Setenv("CANARY", "secret")
	h.script("a", h.serving("a"))
	host := h.host()
	language := lookup(t, host, "a")
	environment, err := order(t, language, "environment")
	require.NoError(t, err)
	assert.Contains(t, fmt.Sprint(environment), "PLUGIN_UNIX_SOCKET_DIR="+sockets)
	assert.NotContains(t, environment, "CANARY=secret")
	assert.NoError(t, os.Remove(sockets), "a running plugin keeps a socket's name")
	require.NoError(t, os.Mkdir(sockets, 0o700))

	_, err = order(t, language, "crash")
	assert.ErrorContains(t, err, Prefix+`a crashed, saying "panic: on purpose"`)
	said, err := order(t, language, "pid")
	require.NoError(t, err)
	pid, err := strconv.Atoi(said[0])
	require.NoError(t, err)
	host.Close()
	assert.ErrorIs(t, syscall.Kill(pid, 0), syscall.ESRCH)
}

func TestPlansStayInTheBox(t *testing.T) {
	h := newHome(t)
	h.script("a", h.serving("a"))
	language := lookup(t, h.host(), "a")
	for path, inside := range map[string]bool{
		"work/a": true, "support/a/b": true,
		"": false, "work": false, "work/": false, "/work/a": false, "../a": false, "work/../../a": false, "etc/a": false, `work/..\a`: false,
	} {
		_, err := language.Plan(t.Context(), core.Blob{Data: []byte(path)}, nil, 0)
		assert.Equal(t, inside, err == nil, "%q: %v", path, err)
	}
}

func TestPinIsCheckedBeforeTheFileOrTheCacheIsUsed(t *testing.T) {
	h := newHome(t)
	path := h.script("a", h.serving("a"))
	h.pins["a"] = strings.Repeat("0", 64)
	assert.Contains(t, refusal(t, h.host(), "a"), "is not the pinned one")
	assert.Zero(t, starts(path))

	content, err := os.ReadFile(path)
	require.NoError(t, err)
	h.pins["a"] = fmt.Sprintf("%x", sha256.Sum256(content))
	language := lookup(t, h.host(), "a")

	// The same size and time: only the checksum tells it from the first.
	info, err := os.Stat(path)
	require.NoError(t, err)
	h.script("a", h.serving("b"))
	require.NoError(t, os.Chtimes(path, time.Time{}, info.ModTime()))
	assert.Contains(t, refusal(t, h.host(), "a"), "is not the pinned one")
	_, err = order(t, language, "pid")
	assert.ErrorContains(t, err, "is not the pinned one")
	assert.Equal(t, 1, starts(path))
}

func TestPermissions(t *testing.T) {
	const stranger = 61234
	for name, c := range map[string]struct {
		path, want string
		mode       os.FileMode
		uid, gid   int
	}{
		"sound":                       {path: "far/real", mode: 0o755},
		"sticky folder":               {path: "far", mode: 0o777 | os.ModeSticky},
		"not executable":              {path: "far/real", mode: 0o644, want: "chmod +x "},
		"open file":                   {path: "far/real", mode: 0o757, want: "chmod go-w "},
		"open folder of the link":     {path: "near", mode: 0o757, want: "chmod go-w "},
		"open folder behind the link": {path: "far", mode: 0o757, want: "chmod go-w "},
		"open folder further up":      {path: ".", mode: 0o757, want: "chmod go-w "},
		"shared group":                {path: "far/real", mode: 0o775, gid: stranger, want: "chmod go-w "},
		"other owner":                 {path: "far/real", mode: 0o755, uid: stranger, want: "chown -h 0 "},
		"other's sticky folder":       {path: "far", mode: 0o777 | os.ModeSticky, uid: stranger, want: "chown -h 0 "},
	} {
		t.Run(name, func(t *testing.T) {
			root, err := filepath.EvalSymlinks(newHome(t).dir)
			require.NoError(t, err)
			require.NoError(t, os.Mkdir(root+"/near", 0o755))
			require.NoError(t, os.Mkdir(root+"/far", 0o755))
			require.NoError(t, os.WriteFile(root+"/far/real", nil, 0o755))
			require.NoError(t, os.Symlink("../far/real", root+"/near/link"))
			path := filepath.Join(root, c.path)
			require.NoError(t, os.Chmod(path, c.mode))
			if c.uid+c.gid != 0 && os.Chown(path, c.uid, c.gid) != nil {
				t.Skip("needs root")
			}
			if err := checkPermissions(root+"/near/link", seenFiles{}); c.want == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, c.want+quote(path)+"`")
			}
		})
	}
}

func TestAnIdlePluginEndsAndStartsAgain(t *testing.T) {
	defer func(usual time.Duration) { idleTimeout = usual }(idleTimeout)
	idleTimeout = time.Millisecond
	h := newHome(t)
	h.script("a", h.serving("a"))
	language := lookup(t, h.host(), "a")
	for range 2 {
		answer, err := order(t, language, "")
		require.NoError(t, err)
		pid, err := strconv.Atoi(answer[0])
		require.NoError(t, err)
		require.Eventually(t, func() bool { return syscall.Kill(pid, 0) != nil }, time.Minute, time.Millisecond)
	}
}
