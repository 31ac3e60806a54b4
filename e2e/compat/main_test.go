// Package compat tests the APIs of Judge0, Piston and SandboxFusion that sandbox serve --compat adds.
package compat

import (
	"encoding/base64"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

type object = map[string]any

const (
	submit  = "POST /judge0/submissions"
	execute = "POST /piston/api/v2/execute"
	runCode = "POST /sandboxfusion/run_code"
)

// Judge0's ids of languages.
const bashID, cID, cppID, javaID, pythonID = 46, 50, 54, 62, 71

func newAccount(t *testing.T, config string) *rig.Account {
	t.Helper()
	t.Parallel()
	a := rig.NewSandbox(t, rig.Target{Backend: "native", User: rig.Ordinary()}).Account
	a.Configure(t, config)
	return a
}

func serve(t *testing.T, a *rig.Account, flags ...string) *rig.Server {
	t.Helper()
	return a.Serve(t, append([]string{"--compat", "judge0,Piston", "--compat", "sandboxfusion,judge0"}, flags...)...)
}

// call sends a request that must get the given status, and JSON.
func call[T any](t *testing.T, api rig.API, status int, route string, body any) T {
	t.Helper()
	reply, err := api.Try(t.Context(), route, body)
	require.NoError(t, err, route)
	require.Equal(t, status, reply.Status, "%s: %.1000s", route, reply.Body)
	assert.Equal(t, "application/json", reply.Header.Get("Content-Type"), route)
	return rig.Decode[T](t, reply.Body)
}

// assertHas compares the fields that want names. A dot leads into an object, and a text that starts with ~ need only be contained.
func assertHas(t *testing.T, got, want object, name string) {
	t.Helper()
	for path, expected := range want {
		value, found := any(got), false
		for key := range strings.SplitSeq(path, ".") {
			inner, _ := value.(object)
			value, found = inner[key]
		}
		assert.True(t, found, "%s: no %s in %.1000v", name, path, got)
		if text, _ := expected.(string); strings.HasPrefix(text, "~") {
			assert.Contains(t, value, text[1:], "%s: %s", name, path)
		} else {
			assert.EqualValues(t, expected, value, "%s: %s of %.1000v", name, path, got)
		}
	}
}

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func bash(code string) object { return object{"language_id": bashID, "source_code": code} }

func python(code string) object { return object{"language_id": pythonID, "source_code": code} }

// with adds fields, given as pairs.
func with(o object, pairs ...any) object {
	for i := 0; i < len(pairs); i += 2 {
		o[pairs[i].(string)] = pairs[i+1]
	}
	return o
}

func piston(language, code string) object {
	return object{"language": language, "version": "*", "files": []object{{"content": code}}}
}

func fusion(language, code string) object { return object{"language": language, "code": code} }

// accept gives the tokens of a batch of Judge0 submissions.
func accept(t *testing.T, api rig.API, submissions ...object) (tokens []string) {
	t.Helper()
	for _, answer := range call[[]object](t, api, 201, submit+"/batch", object{"submissions": submissions}) {
		require.Contains(t, answer, "token", answer)
		tokens = append(tokens, answer["token"].(string))
	}
	return tokens
}

func read(t *testing.T, api rig.API, token string) object {
	t.Helper()
	return call[object](t, api, 200, "GET /judge0/submissions/"+token+"?fields=*", nil)
}

// poll reads a submission until it is as the test wants.
func poll(t *testing.T, api rig.API, token string, ready func(object) bool) object {
	t.Helper()
	for deadline := time.Now().Add(rig.CallLimit); ; time.Sleep(50 * time.Millisecond) {
		got := read(t, api, token)
		if ready(got) {
			return got
		}
		require.True(t, time.Now().Before(deadline), got)
	}
}

func verdict(t *testing.T, api rig.API, token string) object {
	t.Helper()
	return poll(t, api, token, func(got object) bool { return got["status_id"].(float64) > 2 })
}

// example is a request, with some fields of its answer.
type example struct{ request, want object }

func tryExamples(t *testing.T, api rig.API, status int, route string, examples map[string]example) {
	t.Helper()
	for name, e := range examples {
		assertHas(t, call[object](t, api, status, route, e.request), e.want, name)
	}
}
