package core

import (
	"errors"
	"io/fs"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAFixIsSuggestedOnlyForAKnownCause(t *testing.T) {
	for errno, fix := range map[syscall.Errno]string{
		syscall.EMFILE: "ulimit -n", syscall.ENOSPC: "disk space", syscall.ENOMEM: "some memory", syscall.EAGAIN: "ulimit -u",
	} {
		err := FileError("can't save", "/dir", &fs.PathError{Op: "open", Path: "f", Err: errno})
		assert.ErrorIs(t, err, ErrTransient)
		assert.ErrorContains(t, err, fix)

		misread := AsShortage("can't start", Errorf(ErrUnavailable, "it is broken (%w): install it", errno))
		assert.ErrorContains(t, misread, fix)
		assert.NotContains(t, misread.Error(), "install it")
	}
	assert.ErrorContains(t, FileError("can't save", "/dir", fs.ErrPermission), "make /dir readable and writable")
	assert.EqualError(t, FileError("can't save", "/dir", errors.New("odd")), "can't save (odd)")
	assert.NoError(t, AsShortage("can't start", errors.New("odd")))
}
