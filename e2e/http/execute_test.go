package http

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestExecute(t *testing.T) {
	rig.Each(t, []rig.Target{{Backend: "native", User: rig.Root, Frontend: rig.OverHTTP}, {Backend: "native", User: rig.Ordinary(), Frontend: rig.OverHTTP}},
		func(t *testing.T, s *rig.Sandbox) {
			result := s.Run(t, rig.Bash("cat - in.txt | tee out.txt; exit 3").Reading("a").With(rig.File{Path: "in.txt", Content: "b"}))
			assert.Equal(t, []any{"error", 3, "ab", []string{"out.txt"}}, []any{result.Status, result.ExitCode, result.Stdout, result.Paths()})
			assert.Contains(t, s.Refusal(t, rig.Request{Language: "cobol", Code: "x"}), "python")

			api := s.Client().(rig.API)
			assert.Equal(t, result, get[run](t, api, "/api/runs/"+result.ID).Result)
			records := get[[]rig.Record](t, api, "/api/audit?run="+result.ID)
			require.Len(t, records, 2)
			assert.Equal(t, []string{"http", "error"}, []string{records[1].Frontend, records[1].Outcome})
			assert.Empty(t, get[[]rig.Record](t, api, "/api/audit?denied=true"))
			metrics := api.Want(t, 200, "GET /metrics", nil).Body
			for _, line := range []string{
				`sandbox_runs_total{language="bash",status="error"} 1`, `sandbox_refusals_total{code="400"} 1`, "sandbox_queue_depth 0",
				`sandbox_run_duration_seconds_bucket{language="bash",le="600"} 1`, `sandbox_run_duration_seconds_count{language="bash"} 1`,
			} {
				assert.Contains(t, metrics, line+"\n")
			}
		})
}

func TestBadRequests(t *testing.T) {
	s := newAccount(t, "").Serve(t)
	for body, want := range map[string]string{
		``: "code is empty", `{`: "JSON object", `[]`: "array", `{"code":1}`: `\"code\"`, `{} {}`: "more follows",
		`{"language":"bash","code":"true","backend":"landlock"}`: `unknown field \"backend\"`, `{"files":[{"mode":1}]}`: "unknown field",
	} {
		assert.Contains(t, s.Want(t, 400, "POST /api/execute", strings.NewReader(body)).Body, want)
	}
	s.Want(t, 400, "GET /api/artifacts?limit=0", nil)
	s.Want(t, 400, "GET /api/artifacts?search=x", nil)
	s.Want(t, 404, "GET /api/nothing", nil)
	assert.Equal(t, "POST", s.Want(t, 405, "GET /api/execute", nil).Header.Get("Allow"))
	// This is short as text, and vast once decoded.
	s.Want(t, 413, "POST /api/execute", strings.NewReader(`{"files":[`+strings.Repeat("{},", 515_000)+`{}]}`))
}

// declare sends the head of a request and none of its body, and gives the first status that comes back.
func declare(t *testing.T, api rig.API, path, user string, size int) string {
	conn, err := net.Dial("tcp", strings.TrimPrefix(api.URL, "http://"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(rig.Patience)))
	fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nX-Sandbox-User: %s\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n",
		path, api.Token, user, size)
	line, err := bufio.NewReader(conn).ReadString('\n')
	require.NoError(t, err)
	return strings.Fields(line)[1]
}

func TestLargeBodiesAreRefusedBeforeTheyAreSent(t *testing.T) {
	s := newAccount(t, "").Serve(t)
	const limit = 64 << 20
	assert.Equal(t, "413", declare(t, s.API, "/api/execute", "a", limit+1))
	assert.Equal(t, "413", declare(t, s.API, "/mcp", "a", limit+1))
	t.Run("stalled", func(t *testing.T) {
		var statuses []string
		for _, user := range []string{"a", "a", "b", "c"} {
			statuses = append(statuses, declare(t, s.API, "/api/execute", user, limit))
		}
		assert.Equal(t, []string{"100", "429", "100", "429"}, statuses)
		s.For("a").Want(t, 200, "POST /api/execute", rig.Bash("true"))
	})
	require.Eventually(t, func() bool { return declare(t, s.API, "/api/execute", "a", limit) == "100" }, rig.Patience, 10*time.Millisecond)
	unsized := io.MultiReader(strings.NewReader(`{"language":"bash","code":"wc -c","stdin":"`), strings.NewReader(strings.Repeat(",", 1<<20)+`"}`))
	assert.Contains(t, s.For("d").Want(t, 200, "POST /api/execute", unsized).Body, "1048576")
}

func TestStreams(t *testing.T) {
	a := newAccount(t, "")
	s := a.Serve(t)
	watcher, stranger := s.Stream(t, "GET /api/events", nil), s.For("other").Stream(t, "GET /api/events", nil)
	audit := s.Stream(t, "GET /api/audit", nil)
	sleeper := rig.NewSleeper()
	events := s.Stream(t, "POST /api/execute", rig.Bash(`printf '\xe8\xaa'; sleep .1; printf '\x9e'; echo oh >&2; `+string(sleeper)).Within(100))
	name, first := events.Next(t)
	require.Equal(t, "run", name)
	id := rig.Decode[run](t, first).ID
	assert.JSONEq(t, `{"text":"語"}`, events.Until(t, "stdout", ""))
	sleeper.Await(t)

	late := s.Stream(t, "GET /api/runs/"+id, nil)
	late.Until(t, "stdout", "語")
	assert.Equal(t, "cancelled", rig.Decode[run](t, s.Want(t, 200, "POST /api/runs/"+id+"/cancel", nil).Body).Status)
	for _, stream := range []rig.Events{events, late} {
		assert.Contains(t, stream.Until(t, "result", `"status":"cancelled"`), `"stderr":"oh\n"`)
		name, _ = stream.Next(t)
		assert.Empty(t, name)
	}
	assert.NotContains(t, watcher.Until(t, "run", "cancelled"), "result")
	audit.Until(t, "record", `"outcome":"cancelled"`)
	save(t, s.For("other"), "true")
	name, _ = stranger.Next(t)
	assert.Equal(t, "artifacts", name, "the first event is the stranger's own")
	s.Stream(t, "POST /api/execute", rig.Bash("")).Until(t, "error", `"status":400`)
}

func TestAnUnreadStreamDoesNotDelayItsRun(t *testing.T) {
	s := newAccount(t, "").Serve(t)
	watcher := s.Stream(t, "GET /api/events", nil)
	unread := s.Stream(t, "POST /api/execute", rig.Bash("yes line | head -c 30000000; echo end"))
	watcher.Until(t, "run", `"status":"ok"`)
	unread.Until(t, "stdout", "bytes omitted")
	unread.Until(t, "stdout", "end")
	unread.Until(t, "result", `"truncated":true`)
}

func TestADroppedConnectionKillsTheRun(t *testing.T) {
	s := newAccount(t, "").Serve(t)
	for _, client := range []rig.Client{s.API, s.With("Accept", "text/event-stream"), connect(t, s.API, nil)} {
		sleeper := rig.NewSleeper()
		ctx, drop := context.WithCancel(t.Context())
		go func() { _, _ = client.Run(ctx, rig.Bash(string(sleeper)).Within(200)) }()
		sleeper.Await(t)
		drop()
		rig.Vanishes(t, "the run", sleeper.Processes)
	}
}

func TestTwoHundredClients(t *testing.T) {
	s := newAccount(t, "").Serve(t, "--concurrency", "4", "--queue", "60")
	// With every slot taken, the queue alone decides who is refused.
	var blockers []rig.Events
	for range 4 {
		blockers = append(blockers, s.Stream(t, "POST /api/execute", rig.Bash(string(rig.NewSleeper())).Within(100)))
	}
	replies, errs := make([]rig.Reply, 200), make([]error, 200)
	var clients sync.WaitGroup
	for i := range replies {
		clients.Go(func() {
			replies[i], errs[i] = s.For(fmt.Sprint(i%7)).Try(t.Context(), "POST /api/execute", rig.Bash(fmt.Sprint("echo ", i)))
		})
	}
	require.Eventually(t, func() bool {
		metrics, _ := s.Try(t.Context(), "GET /metrics", nil)
		return strings.Contains(metrics.Body, "sandbox_refusals_total{code=\"429\"} 140\n")
	}, rig.Patience, 20*time.Millisecond)
	for _, blocker := range blockers {
		require.NoError(t, blocker.Close())
	}
	clients.Wait()
	served := map[int]int{}
	for i, reply := range replies {
		require.NoError(t, errs[i])
		if reply.Status == 429 {
			assert.NotEmpty(t, reply.Header.Get("Retry-After"))
			continue
		}
		assert.Equal(t, fmt.Sprintln(i), rig.Decode[rig.Result](t, reply.Body).Stdout, reply.Body)
		served[i%7]++
	}
	for user := range 7 {
		assert.InDelta(t, 60.0/7, served[user], 1, "user %d", user)
	}
}
