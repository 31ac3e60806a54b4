package queue

import (
	"bufio"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

type object = map[string]any

func runCode(language, code, session string) object {
	return object{"name": "run_code", "arguments": object{"language": language, "code": code, "session": session}}
}

// backToBack sends all calls to a stdio server without waiting for an answer, and gives their results in the same order.
func backToBack(t *testing.T, a *rig.Account, calls []object) []rig.Result {
	cmd := a.Command(t.Context(), "mcp")
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	requests, answers := json.NewEncoder(stdin), json.NewDecoder(bufio.NewReader(stdout))
	require.NoError(t, requests.Encode(object{"jsonrpc": "2.0", "id": -1, "method": "initialize", "params": object{
		"protocolVersion": "2025-06-18", "capabilities": object{}, "clientInfo": object{"name": "e2e", "version": "1"},
	}}))
	require.NoError(t, answers.Decode(&object{}))
	go func() {
		assert.NoError(t, requests.Encode(object{"jsonrpc": "2.0", "method": "notifications/initialized"}))
		for id, call := range calls {
			assert.NoError(t, requests.Encode(object{"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": call}))
		}
	}()

	results := make([]rig.Result, len(calls))
	for answered := 0; answered < len(calls); {
		var answer struct {
			ID     *int
			Result struct {
				StructuredContent rig.Result
				Content           []struct{ Text string }
			}
		}
		require.NoError(t, answers.Decode(&answer))
		if answer.ID != nil {
			results[*answer.ID] = answer.Result.StructuredContent
			results[*answer.ID].Message = fmt.Sprint(answer.Result.Content)
			answered++
		}
	}
	require.NoError(t, stdin.Close())
	require.NoError(t, cmd.Wait())
	return results
}

func TestACrowdOfCallsFitsInFewDescriptors(t *testing.T) {
	rig.EachUser(t, func(t *testing.T, a *rig.Account) {
		a.NeedNative(t)
		a.Wrapper = []string{"prlimit", "--nofile=256"}
		var calls []object
		for i := range 200 {
			calls = append(calls, runCode("bash", fmt.Sprint("sleep .2; echo ", i), ""))
			if i%4 == 0 {
				calls[i] = runCode("python", fmt.Sprintf("print(%d)", i), "")
			}
		}
		for i, result := range backToBack(t, a, calls) {
			require.Equal(t, fmt.Sprintln(i), result.Stdout, result.Message)
		}
		outcomes := 0
		for _, record := range a.Audit(t) {
			if record.Outcome == "ok" {
				outcomes++
			}
		}
		assert.Equal(t, len(calls), outcomes)
	})
}

func TestCallsToASessionRunInTheirOrderOfArrival(t *testing.T) {
	t.Parallel()
	a := rig.NewAccount(t, rig.Ordinary())
	a.NeedNative(t)
	calls, want := []object{runCode("python", "seen = []", "s")}, []int{}
	for i := range 40 {
		// Calls that are refused or don't queue must not hold up the rest, and a long one must not be overtaken.
		calls = append(calls, runCode("python", fmt.Sprintf("seen.append(%d)%*s", i, 20_000*(i%2), ""), "s"), object{"name": []string{"run_code", "unknown", "check_code"}[i%3]})
		want = append(want, i)
	}
	calls = append(calls, runCode("python", "print(seen)", "s"),
		object{"name": "close_session", "arguments": object{"session": "s"}}, runCode("python", "print('seen' in dir())", "s"))
	results := backToBack(t, a, calls)
	assert.Equal(t, want, rig.Decode[[]int](t, results[len(calls)-3].Stdout))
	assert.Equal(t, "False\n", results[len(calls)-1].Stdout)
}
