package guest

import (
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"sandbox/core/guest/wire"
)

func TestAProgramIsHeldUpOnlyByAnEmptyInputOrAFullOutput(t *testing.T) {
	p := &process{guest: &guest{}}
	table := &processTable{byID: map[wire.ProcessID]*process{1: p}}
	own, err := p.connect(false)
	require.NoError(t, err)
	defer p.closePipes()
	for _, fd := range own {
		defer unix.Close(int(fd))
	}
	becomes := func(want bool, why string) {
		t.Helper()
		require.Eventually(t, func() bool { return table.holdsUp(true) == want }, time.Minute, time.Millisecond, why)
	}

	input, host := io.Pipe()
	require.NoError(t, p.stdin.feed(input))
	becomes(true, "the input has not come")
	assert.False(t, table.holdsUp(false), "a person may never type")
	_, _ = host.Write([]byte("1"))
	becomes(false, "the program has input")
	_, _ = unix.Read(int(own[0]), make([]byte, 1))
	becomes(true, "it has read all that came")
	_ = host.Close()
	becomes(false, "the input has ended")

	_, _ = unix.Write(int(own[2]), []byte("short"))
	becomes(false, "there is room for more output")
	_, _ = unix.Write(int(own[2]), make([]byte, pipeCapacity/2))
	becomes(true, "the output is not being taken")
}
