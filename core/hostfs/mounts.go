package hostfs

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"sandbox/core"
	"sandbox/core/internal/hosttree"
)

var (
	// reservedPaths can have no mount at them, above them or beneath them.
	reservedPaths = []string{"/sandbox", "/.sandbox", "/proc", "/sys", "/dev"}
	// neededPaths can have a mount beneath them, but must not be covered.
	neededPaths = strings.Fields("/tmp /var/tmp /etc/passwd /etc/group /etc/hosts /bin /sbin /lib /lib64 /usr/bin /usr/lib /usr/local/bin /usr/local/lib")
)

// CheckMountPaths refuses mounts that would cover a part of the box, or each other.
func CheckMountPaths(mounts []core.HostMount) error {
	for i, mount := range mounts {
		at := mount.Path
		overlaps := func(other string) bool { return covers(at, other) || covers(other, at) }
		reserved := slices.ContainsFunc(reservedPaths, overlaps) && !strings.HasPrefix(at, "/dev/shm/")
		switch {
		case !path.IsAbs(at) || path.Clean(at) != at:
			return core.Errorf(core.ErrBadRequest, "a folder can't be mounted at %.200q: give a plain absolute path, such as /data", at)
		case reserved || slices.ContainsFunc(neededPaths, func(needed string) bool { return covers(at, needed) }):
			return core.Errorf(core.ErrBadRequest, "a folder can't be mounted at %.200q, which the box needs for itself: give the mount another path, such as /data", at)
		case slices.ContainsFunc(mounts[:i], func(other core.HostMount) bool { return overlaps(other.Path) }):
			return core.Errorf(core.ErrBadRequest, "the mount at %.200q overlaps another one: give each mount a path of its own", at)
		}
	}
	return nil
}

// covers is [Within] for paths in a box, which have forward slashes on every host.
func covers(dir, inner string) bool {
	return strings.HasPrefix(inner+"/", strings.TrimSuffix(dir, "/")+"/")
}

// MountError explains why a backend can't give a box a folder. The backend still works for other boxes.
func MountError(backend string, mount core.HostMount, cause error, fix string) error {
	if errors.Is(cause, context.Canceled) || errors.Is(cause, context.DeadlineExceeded) {
		return cause
	}
	// Every backend refuses these, so none other should be tried.
	if errors.Is(cause, hosttree.ErrMount) || errors.Is(cause, hosttree.ErrHidden) || errors.Is(cause, hosttree.ErrOutside) {
		return core.Errorf(core.ErrBadRequest, "%s can't be mounted (%s): mount another folder", core.Printable(mount.Source), core.Printable(cause.Error()))
	}
	what := "the " + backend + " backend can't mount " + core.Printable(mount.Source)
	return cmp.Or(core.AsShortage(what, cause), core.Errorf(core.ErrUnsuited, "%s (%s): %s", what, core.Printable(cause.Error()), fix))
}
