package hook

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestHooksAtOnceWithSomeKilled(t *testing.T) {
	const crowd, killEvery = 200, 4
	a := rig.NewAccount(t, rig.Ordinary())
	hooks, inputs := make([]*exec.Cmd, crowd), make([]io.WriteCloser, crowd)
	for i := range hooks {
		var err error
		hooks[i] = a.Command(t.Context(), "hook", "--mode", "restrictive")
		inputs[i], err = hooks[i].StdinPipe()
		require.NoError(t, err)
		require.NoError(t, hooks[i].Start())
		_, err = io.WriteString(inputs[i], rig.Payload(t, fmt.Sprint(i), []string{"Read", "Bash", "Write"}[i%3], map[string]any{}))
		require.NoError(t, err)
	}
	// Each waits for the end of its input, so all 200 are alive when they are let go.
	for _, input := range inputs {
		require.NoError(t, input.Close())
	}
	for i := crowd - 1; i >= 0; i -= killEvery {
		require.NoError(t, hooks[i].Process.Kill())
		time.Sleep(2 * time.Millisecond)
	}
	ends := map[int]int{}
	for _, hook := range hooks {
		_ = hook.Wait() // the exit code is looked at below
		ends[hook.ProcessState.ExitCode()]++
	}

	log, err := os.ReadFile(a.State + "/audit.jsonl")
	require.NoError(t, err)
	recorded := map[string]int{}
	for line := range strings.Lines(string(log)) {
		// A kill can tear a line, which is then nobody's record.
		var r record
		if json.Unmarshal([]byte(line), &r) == nil {
			recorded[r.Caller]++
		}
	}
	t.Logf("hooks by exit code: %v; records: %d", ends, len(recorded))
	for i, hook := range hooks {
		switch code := hook.ProcessState.ExitCode(); {
		case code == 0:
			assert.Equal(t, 1, recorded[fmt.Sprint(i)], "hook %d answered", i)
		case code == 2, (crowd-1-i)%killEvery == 0:
			assert.LessOrEqual(t, recorded[fmt.Sprint(i)], 1)
		default:
			t.Errorf("hook %d ended with %s", i, hook.ProcessState)
		}
	}
	assert.Positive(t, ends[0], "none answered")

	assert.Equal(t, "pass", a.Hook(t, harmless).Verdict)
	verified := a.CLI(t, "audit", "verify")
	assert.Zero(t, verified.ExitCode, verified.Stdout+verified.Stderr)
}
