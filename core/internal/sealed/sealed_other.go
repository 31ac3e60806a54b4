//go:build !linux

package sealed

import (
	"errors"
	"os"
)

// New needs Linux.
func New([]byte) (*os.File, error) { return nil, errors.ErrUnsupported }
