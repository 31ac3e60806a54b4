package cgroup

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core/procfs"
)

func TestOnlyOtherProgramsAreUnrelated(t *testing.T) {
	shim := exec.Command("sh", "-c", "sh -c 'echo $$; read line'; true")
	stdin, err := shim.StdinPipe()
	require.NoError(t, err)
	stdout, err := shim.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, shim.Start())
	var grandchild string
	_, err = fmt.Fscan(stdout, &grandchild)
	require.NoError(t, err)

	for _, own := range []string{strconv.Itoa(os.Getpid()), strconv.Itoa(shim.Process.Pid), grandchild} {
		assert.False(t, isUnrelatedProcess(own))
	}
	assert.True(t, isUnrelatedProcess(strconv.Itoa(os.Getppid())))
	assert.True(t, isUnrelatedProcess("0"))

	require.NoError(t, stdin.Close())
	require.NoError(t, shim.Wait())
	assert.False(t, isUnrelatedProcess(grandchild), "one that has ended")
}

func TestVersion1DoesNotSwapWhereSwapIsNotCounted(t *testing.T) {
	g := &Group{version: 1, memory: t.TempDir()}
	swappiness := filepath.Join(g.memory, "memory.swappiness")
	require.NoError(t, os.WriteFile(swappiness, nil, 0o600))
	require.NoError(t, g.limitSwap("memory.memsw.limit_in_bytes", "4096"))
	assert.Equal(t, procfs.Words{"0"}, procfs.Read(swappiness))
}
