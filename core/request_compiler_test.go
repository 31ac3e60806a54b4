package core

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCompilerOptionsMustBeOnTheSafeList(t *testing.T) {
	c := &Description{Name: "c", CompilerOptions: &CompilerOptions{Pattern: `-O\d+|-g`, Example: "-O2"}}
	require.NoError(t, c.CheckCompilerOptions([]string{"-O2", "-g"}))
	for _, option := range []string{"", "-O2 -g", "-O2\n", "x-g", "-O" + strings.Repeat("1", maxCompilerOption)} {
		err := c.CheckCompilerOptions([]string{"-g", option})
		require.ErrorIs(t, err, ErrBadRequest, option)
		assert.ErrorContains(t, err, "such as -O2")
	}
	assert.ErrorContains(t, c.CheckCompilerOptions(slices.Repeat([]string{"-g"}, maxCompilerOptions+1)), "give fewer")

	python := &Description{Name: "python"}
	assert.NoError(t, python.CheckCompilerOptions(nil))
	assert.ErrorContains(t, python.CheckCompilerOptions([]string{"-g"}), "python takes no compiler options")
}

func TestAnApprovalIsBoundToCompilerOptions(t *testing.T) {
	bindings := map[string]bool{}
	for _, options := range [][]string{nil, {"-O0"}, {"-O2"}, {"-O0", "-O2"}, {"-O2", "-O0"}} {
		compiling := task{Call: Call{Request: Request{CompilerOptions: options}}, language: describedLanguage{}}
		bindings[compiling.binding()] = true
	}
	assert.Len(t, bindings, 5)
	assert.Contains(t, Approval{Scope: Scope{CompilerOptions: []string{"-O0", "-g"}}}.Describe(), "Compiler options: -O0, -g\n")
}
