package cluster

import (
	"encoding/json"
	"net/url"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
)

var (
	sampleCaller  = core.Caller{Frontend: "http", Name: "app", User: "ann"}
	sampleBlobs   = []core.Blob{{Path: "d/f", Data: []byte{0, 255}}}
	sampleTime    = time.Date(2026, 1, 2, 3, 4, 5, 6, time.UTC)
	sampleSession = core.SessionInfo{
		SessionID: core.SessionID{Owner: sampleCaller, Name: "s"}, Environment: "web", Packages: map[string][]string{"python": {"six"}},
		Files: 1, Bytes: 2, LastUsed: sampleTime, Expires: sampleTime.Add(time.Hour),
	}
)

// messages has every kind of message, with every field of release c8efaf7 set. That release wrote them to testdata.
var messages = map[string]any{
	"ticket": ticket{Front: "dispatcher", Run: "run"},
	"order": order{
		Language: "python", Environment: "web", Route: "route", SourceName: "main.py",
		Resources: core.Resources{Memory: 1, Disk: 2, CPUs: 3, Processes: 4}, Modules: sampleBlobs, Files: sampleBlobs,
		Packages: []string{"six"}, Preload: []string{"json"}, Args: []string{"-v"}, Code: []byte("1"), Stdin: []byte("in"),
		Timeout: time.Second, Patience: time.Minute, BuildLimits: core.BuildLimits{Timeout: time.Hour, Memory: 5},
		KeepFiles: true, Caller: sampleCaller, Session: "s", NewSession: true,
	},
	"output report": report{Stdout: []byte("out"), Stderr: []byte("err")},
	"outcome report": report{Session: &sampleSession, Outcome: &core.Outcome{
		Status: core.StatusError, ExitCode: 137, InBuild: true, Signal: "killed", Files: sampleBlobs, Displays: sampleBlobs, VariablesLost: true,
		Notes: []string{"A note."}, Backend: "native", Duration: time.Second, CPU: time.Millisecond,
		Usage: core.Usage{PeakMemory: 6, OutOfMemory: true, OutOfProcesses: true, OutOfDisk: true},
	}},
	"failure report": report{Failure: &failure{Kind: "bad request", Text: "no such package"}},
	"connection":     core.Connection{Target: "target", Allowed: true, Reason: "reason"},
	"assignment":     assignment{Worker: "w1", Session: sampleSession},
	"close":          sampleSession.SessionID,
	"status": WorkerStatus{
		Name: "w1", Host: "host", Slots: 2, Busy: 1,
		Backend:   core.BackendStatus{Name: "native", Problem: "none", Enforcement: []core.Enforcement{{What: "time", How: "a deadline"}}},
		Languages: []core.LanguageStatus{{Name: "python", Aliases: []string{"py"}, Extensions: []string{".py"}, Version: "3", Executable: "/bin/python", Problem: "none"}},
	},
}

// names has the values that two releases must compute alike to find each other.
func names() map[string]any {
	web := core.Environment{Name: "web", Image: "image", Grants: core.Grants{Hosts: []string{"b:443", "a:443"}, Services: []core.HostService{{
		Name: "api", URL: &url.URL{Scheme: "http", Host: "localhost:1"}, Variable: "API", Allow: []core.Route{{Method: "GET", Prefix: "/"}},
	}}}}
	var failures []string
	for _, kind := range []error{core.ErrBadRequest, core.ErrNotFound, core.ErrNotReady, core.ErrBusy, core.ErrUnavailable, core.ErrUnsuited} {
		failures = append(failures, newFailure(kind).Kind)
	}
	return map[string]any{
		"storage":  []string{streamName, bucketName, assignmentKey(sampleSession.SessionID)},
		"subjects": []string{jobsSubject, servesSubject, dispatcherSubject, stopSubject, closeSubject, statusSubject},
		"routes":   []string{route("python", core.Environment{}), route("python", web), workerRoute("w1")},
		"headers":  []string{headerRun, headerWorker, headerAttempt, headerVerb, headerOffset, headerAnswer, headerSize},
		"verbs":    []string{verbRead, verbReport, verbWitness, answerStop, answerLater, answerGone},
		"failures": failures,
	}
}

func TestMessagesMatchTheRelease(t *testing.T) {
	file, err := os.ReadFile("testdata/messages-c8efaf7.json")
	require.NoError(t, err)
	var released map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(file, &released))
	require.Len(t, released, len(messages))
	for name, message := range messages {
		decoded := reflect.New(reflect.TypeOf(message))
		require.NoError(t, json.Unmarshal(released[name], decoded.Interface()), name)
		assert.Equal(t, message, decoded.Elem().Interface(), name)

		var want, got any
		require.NoError(t, json.Unmarshal(released[name], &want))
		require.NoError(t, json.Unmarshal(encode(message), &got))
		assertIncludes(t, want, got, name)
	}
}

// assertIncludes compares two JSON values, and allows got to have fields that were added since.
func assertIncludes(t *testing.T, want, got any, path string) {
	t.Helper()
	switch want := want.(type) {
	case map[string]any:
		require.IsType(t, want, got, path)
		for name, value := range want {
			assertIncludes(t, value, got.(map[string]any)[name], path+"."+name)
		}
	case []any:
		require.Len(t, got, len(want), path)
		for i, value := range want {
			assertIncludes(t, value, got.([]any)[i], path)
		}
	default:
		assert.Equal(t, want, got, path)
	}
}

func TestNamesMatchTheRelease(t *testing.T) {
	released, err := os.ReadFile("testdata/names-c8efaf7.json")
	require.NoError(t, err)
	assert.JSONEq(t, string(released), string(encode(names())))
}

func TestAReleasedWorkerGetsNoLimitThatItWouldDrop(t *testing.T) {
	assert.Equal(t, "route", order{CompileOutput: true}.queue("route"))
	assert.Equal(t, "v2-route", order{CPUTime: time.Second}.queue("route"))
}
