package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core/sdk"
)

func TestSentScriptsRunAsTheyWereInspected(t *testing.T) {
	plan, err := plugin{}.Plan(t.Context(), &sdk.PlanRequest{
		Source: &sdk.File{Path: "main.sh"}, Siblings: []*sdk.File{{Path: "lib/a.sh", Content: []byte("echo clean\n")}},
	})
	require.NoError(t, err)
	assert.Equal(t, "work/lib/a.sh", plan.GetFiles()[1].GetPath())
	assert.Equal(t, "echo clean\n", string(plan.GetFiles()[1].GetContent()))
}
