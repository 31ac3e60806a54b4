package sealed

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestAHolderCannotChangeTheFile(t *testing.T) {
	file, err := New([]byte("program"))
	require.NoError(t, err)
	defer file.Close()
	_, err = file.WriteAt([]byte("x"), 0)
	require.ErrorIs(t, err, unix.EPERM)
	require.ErrorIs(t, file.Truncate(1), unix.EPERM)
	require.ErrorIs(t, file.Truncate(100), unix.EPERM)
	data, err := os.ReadFile(fmt.Sprint("/proc/self/fd/", file.Fd()))
	require.NoError(t, err)
	assert.Equal(t, "program", string(data))
}
