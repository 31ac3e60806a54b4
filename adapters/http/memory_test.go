package httpapi

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
)

func TestFinishedRunsAreBounded(t *testing.T) {
	g := newRegistry(newHub(), 1)
	finish := func(stdout string) *run {
		r, err := g.add(core.Caller{}, Run{ID: core.NewID()}, nil)
		require.NoError(t, err)
		_, err = g.add(core.Caller{}, Run{ID: core.NewID()}, nil)
		require.ErrorIs(t, err, core.ErrBusy)
		g.finish(r, outcome{result: core.Result{Stdout: stdout}})
		return r
	}
	first := finish("")
	for range maxFinishedRuns {
		finish("")
	}
	assert.Len(t, g.runs, maxFinishedRuns)
	assert.Nil(t, first.snapshot().Result)

	large := strings.Repeat("x", maxFinishedBytes/8)
	for range 9 {
		finish(large)
	}
	assert.Len(t, g.runs, 8)
	g.trim(time.Now().Add(maxFinishedAge))
	assert.Empty(t, g.runs)
}

func TestATranscriptOfTinyWritesIsBounded(t *testing.T) {
	var output transcript
	for range transcriptWindow / 8 {
		output.add("stdout", []byte("o"))
		output.add("stderr", []byte("e"))
	}
	assert.LessOrEqual(t, len(output.pieces), transcriptWindow/pieceCost)
	stream, text, next := output.read(output.end - 1)
	assert.Equal(t, []any{"stderr", "e", output.end}, []any{stream, text, next})
}

func TestLargeAnswersShareABudget(t *testing.T) {
	budget := newAnswerBudget()
	stalled, other := budget.room(), budget.room()
	stalled.await(t.Context(), int(2*maxAnswers))
	assert.NoError(t, other.take(int(freeBytes)))
	assert.ErrorIs(t, other.take(int(core.MiB)), core.ErrBusy)

	gone, leave := context.WithCancel(t.Context())
	leave()
	other.await(gone, int(core.MiB))
	stalled.release()
	stalled.await(t.Context(), int(core.MiB)) // a run that outlived its request
	assert.NoError(t, other.take(int(2*maxAnswers)))
}
