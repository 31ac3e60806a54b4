package native

import (
	"context"
	"errors"

	"sandbox/core"
	"sandbox/core/guestproc"
)

var _ core.Forker = (*Backend)(nil)

// Fork implements [core.Forker].
func (b *Backend) Fork(_ context.Context, parent core.Box, spare bool) (core.Box, error) {
	unmounted, ok := parent.(*guestproc.Box)
	if !ok {
		return nil, errors.New("a box with mounts can't be forked")
	}
	box, err := b.Launcher.Fork(unmounted, spare)
	if err != nil {
		return nil, err
	}
	return box, nil
}
