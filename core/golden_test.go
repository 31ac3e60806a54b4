package core

import (
	"encoding/json"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type describedLanguage struct{ Language }

func (describedLanguage) Describe() *Description { return &Description{Name: "python"} }

// Stored approvals have this digest, which is made from Go's formatting of structs. A new field in one of those changes
// it, and an approval that was given before an upgrade would then be asked for again.
func TestTheBindingIsThatOfTheFirstRelease(t *testing.T) {
	whole := task{
		Call: Call{
			Caller: Caller{Frontend: "http", Name: "shop", User: "ada"}, Title: "title", Origin: "origin",
			Request: Request{Stdin: "in", Args: []string{"a"}, Session: "s"},
		},
		settings: Settings{Mode: Restrictive}, limits: DefaultLimits(), language: describedLanguage{}, packages: []string{"six"},
		source: Blob{"main.py", []byte("print(1)")}, files: []Blob{{"f", []byte("f")}}, modules: []Blob{{"m", []byte("m")}},
		environment: Environment{Name: "e", Grants: Grants{Hosts: []string{"example.com"}, Services: []HostService{{Name: "api", URL: &url.URL{Host: "h"}}}}},
	}
	assert.Equal(t, "971a6793d396ce12c40a93b3dc14b3519230f448789840d9b6f048379674108d", whole.binding())

	timed := whole
	timed.cpuTime = time.Second
	assert.NotEqual(t, whole.binding(), timed.binding())

	bindings := map[string]bool{whole.binding(): true}
	for _, one := range []Case{{}, {Stdin: "a"}, {Args: []string{"a"}}, {ExpectedOutput: new("a")}, {ExpectedOutput: new("")}} {
		whole.Cases = []Case{one}
		bindings[whole.binding()] = true
	}
	assert.Len(t, bindings, 6)
}

// The log's readers, and its hash chain, depend on these names and their order.
func TestARecordIsWrittenAsInTheFirstRelease(t *testing.T) {
	line, err := json.Marshal(Record{
		Timestamp: time.Unix(0, 0).UTC(), Tool: "t", Allowed: true, Reason: "r", Mode: CodeOnly, Event: EventOutcome, Verdict: Allow, Flagged: true,
		Frontend: "f", Caller: "c", User: "u", RunID: "i", Language: "l", Subject: "s", Digest: "d", Code: "x", ApprovalID: "a", Approver: "b",
		Outcome: "ok", ExitCode: new(0), Backend: "n", DurationMS: 1, Prev: "p",
	})
	require.NoError(t, err)
	assert.Equal(t, `{"timestamp":"1970-01-01T00:00:00Z","tool":"t","allowed":true,"reason":"r","mode":"code_only","event":"outcome",`+ //nolint:testifylint // the order counts
		`"verdict":"allow","flagged":true,"frontend":"f","caller":"c","user":"u","run_id":"i","language":"l","subject":"s","digest":"d","code":"x",`+
		`"approval_id":"a","approver":"b","outcome":"ok","exit_code":0,"backend":"n","duration_ms":1,"prev":"p"}`, string(line))
}
