package core

import (
	"errors"
	"fmt"
)

// SpaceError says that files don't fit in a box. The engine, which knows the ceilings, adds how to ask for more.
type SpaceError struct {
	// Needed is what the files take, and Limit is the box's disk, or its memory if InMemory is set.
	Needed, Limit Size
	InMemory      bool
}

func (e SpaceError) Error() string {
	if e.InMemory {
		return fmt.Sprintf("the files take %s, which counts toward the box's memory of %s: use fewer files, or more memory", e.Needed, e.Limit)
	}
	return fmt.Sprintf("the files take %s and don't fit on the box's disk of %s: use fewer files, or more disk", e.Needed, e.Limit)
}

// Unwrap gives [ErrBadRequest].
func (SpaceError) Unwrap() error { return ErrBadRequest }

// withSpaceAdvice completes a run's [SpaceError].
func (t *task) withSpaceAdvice(err error) error {
	switch space, ok := errors.AsType[SpaceError](err); {
	case !ok:
		return err
	case space.InMemory:
		return fmt.Errorf("%w. For that, %s", err, t.moreMemory())
	default:
		return fmt.Errorf("%w. For that, %s", err, t.moreDisk(space.Needed))
	}
}

// withUploadAdvice completes an upload's [SpaceError]. Only a run can change a session's disk.
func withUploadAdvice(err error, ceiling Size) error {
	switch space, ok := errors.AsType[SpaceError](err); {
	case !ok:
		return err
	case space.Needed > ceiling:
		return fmt.Errorf("%w. For that, have the user raise limits.max_disk in config.toml (it is %s)", err, ceiling)
	default:
		return fmt.Errorf(`%w. For that, first run any code in the session with a larger "disk" (the maximum is %s)`, err, ceiling)
	}
}
