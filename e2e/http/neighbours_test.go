package http

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// shared is a server with default settings, a heavy user, and two neighbours: one in the same app and one in another.
type shared struct {
	*rig.Server
	heavy, sameApp, otherApp rig.API
}

func newShared(t *testing.T) shared {
	t.Helper()
	a := newAccount(t, "")
	a.Setenv("GOMAXPROCS", "2") // so that the number of slots is small on any machine
	s := a.Serve(t)
	shop := s.As(a.AddToken(t, "shop"))
	return shared{s, shop.For("heavy"), shop.For("light"), s.As(a.AddToken(t, "blog")).For("light")}
}

// isServed sends each neighbour's usual requests, on new connections.
func isServed(t *testing.T, neighbours ...rig.API) {
	t.Helper()
	for _, api := range neighbours {
		api.HTTP = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: rig.Patience}
		api.As("").Want(t, 200, "GET /healthz", nil)
		api.Want(t, 200, "GET /api/me", nil)
		assert.Equal(t, "1\n", rig.Decode[rig.Result](t, api.Want(t, 200, "POST /api/execute", rig.Python("print(1)")).Body).Stdout)
	}
}

func dial(t *testing.T, api rig.API) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(api.URL, "http://"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// send writes a request on a connection of its own, and reads nothing.
func send(t *testing.T, api rig.API, route, user string, body any) net.Conn {
	t.Helper()
	var content []byte
	if body != nil {
		var err error
		content, err = json.Marshal(body)
		require.NoError(t, err)
	}
	conn := dial(t, api)
	_, err := fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nX-Sandbox-User: %s\r\nContent-Length: %d\r\n\r\n%s",
		route, api.Token, user, len(content), content)
	require.NoError(t, err)
	return conn
}

func statusOf(t *testing.T, conn net.Conn) string {
	t.Helper()
	require.NoError(t, conn.SetReadDeadline(time.Now().Add(rig.Patience)))
	line, err := bufio.NewReaderSize(conn, 64).ReadString('\n')
	require.NoError(t, err)
	return strings.Fields(line)[1]
}

func countStates(t *testing.T, api rig.API) map[string]int {
	t.Helper()
	states := map[string]int{}
	for _, r := range get[[]run](t, api, "/api/runs") {
		states[r.State]++
	}
	return states
}

func awaitStates(t *testing.T, api rig.API, reached func(map[string]int) bool) map[string]int {
	t.Helper()
	for deadline := time.Now().Add(2 * rig.Patience); ; time.Sleep(20 * time.Millisecond) {
		states := countStates(t, api)
		if reached(states) {
			return states
		}
		require.True(t, time.Now().Before(deadline), "the runs stayed at %v", states)
	}
}

func TestNeighbourOfSleepingAndWaitingRuns(t *testing.T) {
	s := newShared(t)
	for range 300 {
		send(t, s.heavy, "POST /api/execute", "heavy", rig.Bash("sleep 200").Within(200))
	}
	before := awaitStates(t, s.heavy, func(states map[string]int) bool { return states["queued"] == 256 && states["running"] > 0 })
	isServed(t, s.sameApp, s.otherApp)
	after := countStates(t, s.heavy)
	assert.Zero(t, after["finished"])
	assert.GreaterOrEqual(t, after["running"], before["running"])
}

func TestNeighbourKeepsItsHistory(t *testing.T) {
	s := newShared(t)
	isServed(t, s.sameApp, s.otherApp)
	// A refused request is a finished run too, and is quick.
	for range 1100 {
		s.heavy.Want(t, 400, "POST /api/execute", rig.Bash(""))
	}
	assert.Equal(t, map[string]int{"finished": 998}, countStates(t, s.heavy))
	for _, api := range []rig.API{s.sameApp, s.otherApp} {
		history := get[[]run](t, api, "/api/runs")
		require.Len(t, history, 1)
		assert.Equal(t, "1\n", get[run](t, api, "/api/runs/"+history[0].ID).Result.Stdout)
	}
}

func TestNeighbourOfSearches(t *testing.T) {
	s := newShared(t)
	for range 24 {
		save(t, s.heavy, strings.Repeat("Ü", 500_000))
	}
	const searches = 200
	ctx, stop := context.WithCancel(t.Context())
	var answered atomic.Int32
	var searchers sync.WaitGroup
	defer searchers.Wait()
	defer stop()
	for range searches {
		searchers.Go(func() {
			if reply, err := s.heavy.Try(ctx, "GET /api/artifacts?q=absent", nil); err == nil {
				assert.Equal(t, 200, reply.Status)
				answered.Add(1)
			}
		})
	}
	require.Eventually(t, func() bool { return answered.Load() > 0 }, 2*rig.Patience, 10*time.Millisecond)
	isServed(t, s.sameApp, s.otherApp)
	save(t, s.sameApp, "echo found")
	assert.Equal(t, 1.0, get[object](t, s.sameApp, "/api/artifacts?q=FOUND")["total"])
	assert.Less(t, int(answered.Load()), searches/2, "the neighbours came after the searches")
}

func TestNeighbourOfUnreadResponses(t *testing.T) {
	s := newShared(t)
	makeFile := func(size int) rig.Request {
		return rig.Python(fmt.Sprintf(`open("f", "wb").write(b"\xff" * %d)`, size)).Within(100)
	}
	for range 6 {
		conn := send(t, s.heavy, "POST /api/execute", "heavy", makeFile(30e6))
		// Reading a little keeps the server from dropping the connection while a slow machine runs this test.
		go func() {
			for err := error(nil); err == nil; time.Sleep(time.Second) {
				_, err = io.CopyN(io.Discard, conn, 256<<10)
			}
		}()
	}
	require.Eventually(t, func() bool {
		reply, _ := s.Try(t.Context(), "GET /api/audit?event=outcome", nil)
		return strings.Count(reply.Body, `"outcome":"ok"`) == 6
	}, 2*rig.Patience, 20*time.Millisecond)
	// Three responses fit in the budget, and the other runs wait for memory.
	awaitStates(t, s.heavy, func(states map[string]int) bool { return states["running"] == 3 })
	isServed(t, s.sameApp, s.otherApp)
	for _, api := range []rig.API{s.sameApp, s.otherApp} {
		result := rig.Decode[rig.Result](t, api.Want(t, 200, "POST /api/execute", makeFile(15e6)).Body)
		require.Len(t, result.Files, 1)
		size := len(result.Files[0].Content) // a failure of assert.Len would print all of it
		assert.Equal(t, int(20e6), size)
	}
	assert.Equal(t, 3, countStates(t, s.heavy)["running"])
}

func TestNeighbourOfStalledUploads(t *testing.T) {
	s := newShared(t)
	uploads := func(api rig.API) {
		t.Helper()
		assert.Contains(t, api.Want(t, 200, "POST /api/execute", rig.Bash("wc -c").Reading(strings.Repeat("x", 2e6))).Body, "2000000")
	}
	for _, user := range []string{"heavy", "second", "third"} {
		require.Equal(t, "100", declare(t, s.heavy, "/api/execute", user, 42<<20))
	}
	isServed(t, s.sameApp, s.otherApp)
	uploads(s.sameApp)

	// An app that invents end users uses up only its own part.
	for size, user := 64<<20, 0; size > 64<<10; user++ {
		require.Less(t, user, 100, "the app has no limit")
		if declare(t, s.heavy, "/api/execute", fmt.Sprint(user), size) == "429" {
			size /= 2
		}
	}
	isServed(t, s.sameApp, s.otherApp)
	uploads(s.otherApp)
}

func TestNeighbourOfEventStreams(t *testing.T) {
	var files syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files))
	rig.Need(t, files.Cur >= 8192, "a limit of at least 8,192 open files")
	s := newShared(t)
	watcher := s.otherApp.Stream(t, "GET /api/events", nil)
	open := func(n int, user func(int) string) map[string]int {
		statuses := map[string]int{}
		for i := range n {
			statuses[statusOf(t, send(t, s.heavy, "GET /api/events", user(i), nil))]++
		}
		return statuses
	}
	statuses := open(2048, func(int) string { return "heavy" })
	assert.Greater(t, statuses["200"], 100)
	assert.Equal(t, 2048-statuses["200"], statuses["429"])
	isServed(t, s.sameApp, s.otherApp)

	assert.NotZero(t, open(1024, func(i int) string { return fmt.Sprint(i) })["429"])
	isServed(t, s.otherApp)

	// With these, which never send a request, there are more connections than the server keeps.
	for range 2048 {
		dial(t, s.API)
	}
	isServed(t, s.otherApp)
	save(t, s.otherApp, "true")
	watcher.Until(t, "artifacts", "")
}
