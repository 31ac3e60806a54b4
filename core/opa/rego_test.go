package opa_test

import (
	"testing"

	"github.com/open-policy-agent/opa/v1/tester"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestRego is `opa test policies`, with the version of OPA that sandbox is built on.
func TestRego(t *testing.T) {
	results, err := tester.Run(t.Context(), "../../policies")
	require.NoError(t, err)
	require.NotEmpty(t, results)
	for _, result := range results {
		assert.True(t, result.Pass(), "%s: %s %v", result.Location, result, result.Error)
	}
	t.Log(len(results), "Rego tests")
}
