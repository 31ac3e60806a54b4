package hook

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

var crowdTools = []string{"Read", "Bash", "Write"}

// In small groups no hook comes near its deadline, so every one that is not killed must answer.
func TestHooksInGroupsAllAnswer(t *testing.T) {
	c := newCrowd(t)
	for range 8 {
		assert.Zero(t, c.release(t, 8), "hooks that ran out of time")
	}
	c.checkLog(t)
}

// On a busy machine, some of 200 hooks can reach their deadline. No other failure is allowed.
func TestHooksAtOnceWithSomeKilled(t *testing.T) {
	c := newCrowd(t)
	t.Log("hooks that ran out of time:", c.release(t, 200))
	c.checkLog(t)
}

// crowd runs hooks that share one audit log.
type crowd struct {
	*rig.Account
	// verdicts has the answer that a lone hook gives for each tool.
	verdicts map[string]string
	// answered says of each hook so far whether it gave a verdict. A hook's index is its name in the log.
	answered []bool
}

func newCrowd(t *testing.T) *crowd {
	c := &crowd{Account: rig.NewAccount(t, rig.Ordinary()), verdicts: map[string]string{}}
	for _, tool := range crowdTools {
		c.verdicts[tool] = c.Hook(t, rig.Payload(t, "alone", tool, map[string]any{}), "--mode", "restrictive").Verdict
		require.NotEqual(t, "blocked", c.verdicts[tool])
	}
	require.NotEqual(t, c.verdicts["Read"], c.verdicts["Bash"])
	return c
}

type runningHook struct {
	*exec.Cmd
	tool           string
	input          io.WriteCloser
	stdout, stderr strings.Builder
	lifetime       time.Duration
}

// release runs hooks at once, kills every fourth, and checks the answers of the others.
func (c *crowd) release(t *testing.T, size int) (timedOut int) {
	// shortestWait is how long a hook waits for the audit log's lock before it may give up.
	const killEvery, shortestWait = 4, 5 * time.Second
	hooks := make([]*runningHook, size)
	var ended sync.WaitGroup
	for i := range hooks {
		h := &runningHook{Cmd: c.Command(t.Context(), "hook", "--mode", "restrictive"), tool: crowdTools[i%len(crowdTools)]}
		hooks[i], h.Stdout, h.Stderr = h, &h.stdout, &h.stderr
		var err error
		h.input, err = h.StdinPipe()
		require.NoError(t, err)
		began := time.Now()
		require.NoError(t, h.Start())
		_, err = io.WriteString(h.input, rig.Payload(t, fmt.Sprint(len(c.answered)+i), h.tool, map[string]any{}))
		require.NoError(t, err)
		ended.Go(func() {
			_ = h.Wait() // the exit code is checked below
			h.lifetime = time.Since(began)
		})
	}
	// Each waits for the end of its input, so they all go on together. One that has ended already has no input to close.
	for _, h := range hooks {
		_ = h.input.Close()
	}
	for i := size - 1; i >= 0; i -= killEvery {
		_ = hooks[i].Process.Kill() // it may have answered already
		time.Sleep(2 * time.Millisecond)
	}
	ended.Wait()

	for i, h := range hooks {
		code := h.ProcessState.ExitCode()
		c.answered = append(c.answered, code == 0)
		if code == -1 && (size-1-i)%killEvery == 0 {
			continue
		}
		answer := rig.ReadHookAnswer(t, rig.Output{ExitCode: code, Stdout: h.stdout.String(), Stderr: h.stderr.String()})
		if answer.Verdict != "blocked" {
			assert.Equal(t, c.verdicts[h.tool], answer.Verdict, "hook %d, for %s", i, h.tool)
			continue
		}
		timedOut++
		assert.Regexp(t, `6s passed|the lock for too long`, answer.Reason)
		assert.GreaterOrEqual(t, h.lifetime, shortestWait, "hook %d gave up early: %s", i, answer.Reason)
	}
	return timedOut
}

// checkLog requires one record of each hook that answered, at most one of any other, and a log that still works.
func (c *crowd) checkLog(t *testing.T) {
	log, err := os.ReadFile(c.State + "/audit.jsonl")
	require.NoError(t, err)
	recorded := map[string]int{}
	for line := range strings.Lines(string(log)) {
		// A kill can leave a partial line, which is no hook's record.
		var r record
		if json.Unmarshal([]byte(line), &r) == nil {
			recorded[r.Caller]++
		}
	}
	for i, answered := range c.answered {
		if answered {
			assert.Equal(t, 1, recorded[fmt.Sprint(i)], "records of hook %d", i)
		} else {
			assert.LessOrEqual(t, recorded[fmt.Sprint(i)], 1, "records of hook %d", i)
		}
	}
	assert.Equal(t, "pass", c.Hook(t, harmless).Verdict)
	verified := c.CLI(t, "audit", "verify")
	assert.Zero(t, verified.ExitCode, verified.Stdout+verified.Stderr)
}
