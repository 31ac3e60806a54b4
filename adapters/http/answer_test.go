package httpapi

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/core"
)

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
