package system_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
	"sandbox/core/system"
)

func TestACallWithATerminalGetsOneAmongLaunchedBoxes(t *testing.T) {
	programs, err := filepath.Abs("../../bin")
	require.NoError(t, err)
	warm, err := system.Open(system.Options{Home: newServer(t, "").home, InstallDir: programs, KeepWarm: true})
	require.NoError(t, err)
	defer warm.Close()
	for _, terminal := range []*core.WindowSize{nil, {}, nil, {}} {
		result, err := warm.Service().Run(t.Context(), core.Call{Request: core.Request{Language: "bash", Code: "[ -t 1 ]"}, Terminal: terminal})
		require.NoError(t, err)
		assert.Equal(t, terminal != nil, result.Status == core.StatusOK, result.Message)
	}
}
