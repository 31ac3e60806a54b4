package cluster

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func inSession(t *testing.T, api rig.API, session, code string) rig.Result {
	t.Helper()
	result := rig.Decode[rig.Result](t, api.Want(t, http.StatusOK, execute, call{rig.Python(code), session}).Body)
	rig.RequireStatus(t, "ok", result)
	return result
}

func TestVariablesOnAWorkerSurviveANeighbourAndARefusal(t *testing.T) {
	c := newCluster(t, "[limits]\ndisk = '2MiB'")
	c.work(t, machine(t, ""), 2)
	ann, bob := c.For("ann"), c.For("bob")
	inSession(t, ann, "s", "x = 42")
	for i := range 9 {
		inSession(t, bob, fmt.Sprint(i), "x = 1")
	}
	upload := call{rig.Python("1").With(rig.File{Path: "f", Content: strings.Repeat("x", 3<<20)}), "s"}
	assert.Contains(t, ann.Want(t, http.StatusBadRequest, execute, upload).Body, "don't fit")

	assert.Equal(t, "42\n", inSession(t, ann, "s", "print(x)").Stdout)
	assert.Contains(t, inSession(t, bob, "0", "1").Message, "evicted")
}

func TestOneAppsSessionsDoNotLockOutAnother(t *testing.T) {
	const limit = 10_000
	c := newCluster(t, "")
	w := c.work(t, machine(t, ""), 2)
	greedy, modest := c.As(c.dispatcher.AddToken(t, "greedy")), c.As(c.dispatcher.AddToken(t, "modest"))
	inSession(t, greedy.For("first"), "s", "1")

	// Copies of that session, on the worker and in NATS, stand in for those of 9,999 more end users.
	original := filepath.Dir(w.sessions(t)[0])
	conn, err := nats.Connect(c.nats.URL, nats.Timeout(rig.Patience))
	require.NoError(t, err)
	defer conn.Close()
	assignment := fmt.Appendf(nil, `{"Worker":%q,"Session":{"owner":{"frontend":"http","name":"greedy","user":"u"},"name":"s","expires":%q}}`,
		w.name, time.Now().Add(time.Hour).Format(time.RFC3339))
	for i := 1; i < limit; i++ {
		require.NoError(t, os.Symlink(original, fmt.Sprintf("%s/%020x-copy", filepath.Dir(original), i)))
		require.NoError(t, conn.Publish(fmt.Sprintf("$KV.SANDBOX_V1_SESSIONS.%024x.73", i), assignment))
	}
	require.NoError(t, conn.Flush())

	refusal := greedy.For("one more").Want(t, http.StatusServiceUnavailable, execute, call{rig.Python("1"), "s"})
	assert.Contains(t, refusal.Body, "greedy and its end users have the most sessions allowed")
	for _, api := range []rig.API{modest, modest.For("ann")} {
		assert.Equal(t, "1\n", inSession(t, api, "s", "print(1)").Stdout)
		assert.Len(t, rig.Decode[[]any](t, api.Want(t, http.StatusOK, "GET /api/sessions", nil).Body), 1)
	}
}
