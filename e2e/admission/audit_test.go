package admission

import (
	"crypto/sha256"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func hash(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func TestRunsAndDenialsAreRecorded(t *testing.T) {
	rig.Each(t, rig.NativeTargets(), func(t *testing.T, s *rig.Sandbox) {
		s.Setenv("SANDBOX_MODE", "restrictive")
		const code = "print('private text')"
		ran, denied := s.Run(t, rig.Python(code)), s.Run(t, rig.Python("import os"))

		log := s.Audit(t)
		require.Len(t, log, 3)
		for i, want := range []struct {
			event, id string
			allowed   bool
		}{{"decision", ran.ID, true}, {"outcome", ran.ID, true}, {"decision", denied.ID, false}} {
			record := log[i]
			assert.Equal(t, want.event, record.Event)
			assert.Equal(t, want.id, record.RunID)
			assert.Equal(t, want.allowed, record.Allowed)
			assert.Equal(t, "restrictive", record.Mode)
			assert.Equal(t, s.Target.Frontend.Name, record.Frontend)
			assert.NotEmpty(t, record.Tool)
			assert.NotContains(t, record.Line, "private text")
			_, err := time.Parse(time.RFC3339, record.Timestamp)
			assert.NoError(t, err)
		}
		assert.Equal(t, "sha256:"+hash(code), log[0].Digest)
		assert.Equal(t, "ok", log[1].Outcome)
		assert.Contains(t, log[2].Reason, "os")

		for _, path := range []string{s.State, s.State + "/audit.jsonl"} {
			info, err := os.Stat(path)
			require.NoError(t, err)
			assert.Zero(t, info.Mode()&0o077, "%s is open to others", path)
		}
	})
}

func TestDecisionIsOnRecordWhileTheCodeRuns(t *testing.T) {
	rig.Each(t, rig.NativeTargets(), func(t *testing.T, s *rig.Sandbox) {
		s.Configure(t, "[audit]\nkeep_code = true")
		sleeper := rig.NewSleeper()
		cancel := s.Start(t, rig.Bash(string(sleeper)).Within(300))
		sleeper.Await(t)
		log := s.Audit(t)
		require.Len(t, log, 1)
		assert.Equal(t, string(sleeper), log[0].Code)

		cancel()
		require.Eventually(t, func() bool { return len(s.Audit(t)) == 2 }, rig.Patience, 10*time.Millisecond)
		assert.Equal(t, "cancelled", s.Audit(t)[1].Outcome)
	})
}

func TestCodeDoesNotRunUnrecorded(t *testing.T) {
	rig.Each(t, rig.NativeTargets(), func(t *testing.T, s *rig.Sandbox) {
		s.Stdout(t, rig.Bash("true"))
		// A folder in the log's place stops root too.
		log := s.State + "/audit.jsonl"
		require.NoError(t, os.Remove(log))
		require.NoError(t, os.Mkdir(log, 0o700))

		assert.Contains(t, s.Refusal(t, rig.Bash("echo ran")), "audit")
		// Only streamed output can show that the code did not run before the refusal.
		out := s.CLI(t, "run", "-l", "bash", "-c", "echo ran")
		assert.Equal(t, 125, out.ExitCode)
		assert.Empty(t, out.Stdout)

		require.NoError(t, os.Remove(log))
		assert.Equal(t, "ran\n", s.Stdout(t, rig.Bash("echo ran")))
	})
}

func TestConcurrentRunsFormOneChain(t *testing.T) {
	rig.Each(t, rig.NativeTargets(), func(t *testing.T, s *rig.Sandbox) {
		var requests []rig.Request
		for i := range 24 {
			requests = append(requests, rig.Bash(fmt.Sprint("echo ", i)))
		}
		want := map[string][]string{}
		for i, result := range s.RunAll(t, 12, requests) {
			assert.Equal(t, fmt.Sprintln(i), result.Stdout)
			want[result.ID] = []string{"decision", "outcome"}
		}
		require.Len(t, want, len(requests), "ids repeat")

		log, got := s.Audit(t), map[string][]string{}
		for i, record := range log {
			got[record.RunID] = append(got[record.RunID], record.Event)
			if i > 0 {
				assert.Equal(t, hash(log[i-1].Line), record.Prev, "record %d", i)
			}
		}
		assert.Equal(t, want, got)
	})
}
