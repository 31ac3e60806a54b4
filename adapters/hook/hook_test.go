package hook_test

import (
	"context"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"sandbox/adapters/hook"
	"sandbox/core"
)

const call = `{"tool_name": "Bash"}`

// gate stands in for faults that the real engine can't be made to have.
type gate func() core.Decision

func (g gate) AdmitTool(context.Context, core.ToolCall) (core.Decision, error) { return g(), nil }

func (gate) RefuseTool(_ core.ToolCall, cause error) error { return cause }

type panickingReader struct{}

func (panickingReader) Read([]byte) (int, error) { panic("oops") }

func TestAPanicIsAFailure(t *testing.T) {
	for _, in := range []io.Reader{strings.NewReader(call), panickingReader{}} {
		var out strings.Builder
		err := hook.Answer(t.Context(), gate(func() core.Decision { panic("oops") }), in, &out)
		assert.ErrorContains(t, err, "crashed (oops)")
		assert.Empty(t, out.String())
	}
}

func TestAStuckHookFailsBeforeItsClientGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		silent, end := io.Pipe()
		defer end.Close()
		stuck := gate(func() core.Decision {
			<-t.Context().Done()
			return core.Decision{Verdict: core.Allow}
		})
		for _, in := range []io.Reader{strings.NewReader(call), silent} {
			start := time.Now()
			assert.ErrorContains(t, hook.Answer(t.Context(), stuck, in, io.Discard), "6s passed")
			assert.Less(t, time.Since(start), 7*time.Second)
		}
	})
}

func TestAnUnknownVerdictDenies(t *testing.T) {
	var out strings.Builder
	assert.NoError(t, hook.Answer(t.Context(), gate(func() core.Decision { return core.Decision{} }), strings.NewReader(call), &out))
	assert.Contains(t, out.String(), `"permissionDecision":"deny"`)
}
