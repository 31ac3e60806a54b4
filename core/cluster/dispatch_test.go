package cluster

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
)

func TestNotStartedMustBeTrueOfEveryAttempt(t *testing.T) {
	refusal := core.Errorf(core.ErrBadRequest, "no such package")
	for name, c := range map[string]struct {
		delivered int
		// onWorker is the error of the last attempt, and own that of the dispatcher.
		onWorker, own error
		want          bool
	}{
		"no worker":                      {0, nil, refusal, true},
		"the worker was lost":            {1, nil, refusal, false},
		"the worker did not start":       {1, notStarted(refusal), nil, true},
		"the worker does not say":        {1, refusal, nil, false},
		"an earlier worker may have run": {2, notStarted(refusal), nil, false},
	} {
		var last report
		require.NoError(t, json.Unmarshal(encode(report{Failure: newFailure(c.onWorker)}), &last))
		_, err := (&run{delivered: c.delivered}).outcome(last, c.own)
		assert.Equal(t, c.want, errors.Is(err, core.ErrNotStarted), name)
		assert.ErrorIs(t, err, core.ErrBadRequest, name)
		assert.EqualError(t, err, "no such package", name)
	}

	_, err := (&run{delivered: 2}).outcome(report{Failure: newFailure(notStarted(core.ErrNotReady))}, nil)
	assert.ErrorIs(t, err, core.ErrUnavailable)
	assert.NotErrorIs(t, err, core.ErrNotReady, "the engine takes that to mean that nothing ran")
}
