//go:build unix

package auditlog

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
)

func TestQueriesAgreeWithDecodingEverything(t *testing.T) {
	eachSeed(t, 5, func(t *testing.T, random *rand.Rand) {
		log, _ := history(t, random, 100)
		all := entries(t, log, Query{})
		for range 100 {
			q := Query{Limit: random.IntN(6), Filter: pick(random,
				Filter{Tool: pick(random, "bash", "MCP__*", "語", "x*")}, Filter{Frontend: "Hook", Verdict: core.Deny},
				Filter{Flagged: true, Mode: core.CodeOnly}, Filter{RunID: "r1"}, Filter{Since: pick(random, all...).Timestamp})}
			want := slices.DeleteFunc(slices.Clone(all), func(e Entry) bool { return !q.matches(&e.Record) })
			if q.Limit > 0 {
				want = want[max(0, len(want)-q.Limit):]
			}
			assert.Equal(t, want, append([]Entry{}, entries(t, log, q)...), "%+v", q)
		}
	})
}

func TestFollowCrossesRotationsAndDeletion(t *testing.T) {
	log := New(newLog(t).path, Options{MaxSize: 500, Keep: 100})
	write := func(from, to int) {
		for n := from; n < to; n++ {
			require.NoError(t, log.Append(core.Record{RunID: fmt.Sprint(n)}))
		}
	}
	write(-2, 1)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	next := 0
	err := log.Read(ctx, Query{Limit: 1, Follow: true}, func(e *Entry) error {
		require.Equal(t, fmt.Sprint(next), e.RunID)
		switch next++; next {
		case 1:
			write(1, 30)
		case 30:
			require.NoError(t, os.RemoveAll(filepath.Dir(log.path)))
			write(30, 32)
		case 32:
			cancel()
		}
		return nil
	})
	require.ErrorIs(t, err, context.Canceled)
}

func BenchmarkRead(b *testing.B) {
	log := New(filepath.Join(b.TempDir(), "audit.jsonl"), Options{})
	require.NoError(b, log.Append(core.Record{Tool: "Bash", Reason: "Allowed in permissive mode.", Digest: hashOf("")}))
	line, err := os.ReadFile(log.path)
	require.NoError(b, err)
	require.NoError(b, os.WriteFile(log.path, bytes.Repeat(line, 1_000_000), 0o600))
	for name, filter := range map[string]Filter{"latest": {}, "no_match": {Tool: "Read"}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				require.NoError(b, log.Read(b.Context(), Query{Filter: filter, Limit: 50}, func(*Entry) error { return nil }))
			}
		})
	}
}
