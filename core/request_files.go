package core

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Bounds on a file's path.
const (
	MaxPathDepth  = 32
	maxPathLength = 1024
	maxNameLength = 255
)

// CheckPath says why a path can't name a file in a working folder. A path that passes stays inside any folder that
// it is joined to, and is safe to print.
func CheckPath(name string) error {
	parts := strings.Split(name, "/")
	switch {
	case !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control) }):
		return errors.New("has characters that are not printable text")
	case strings.Contains(name, `\`):
		return errors.New("has a backslash")
	case path.IsAbs(name):
		return errors.New("is absolute")
	case len(name) > maxPathLength:
		return fmt.Errorf("is longer than %d bytes", maxPathLength)
	case len(parts) > MaxPathDepth+1:
		return fmt.Errorf("is more than %d folders deep", MaxPathDepth)
	}
	for _, part := range parts {
		switch {
		case part == "..":
			return errors.New(`has ".." in it`)
		case part == "" || part == ".":
			return errors.New("has an empty name in it")
		case len(part) > maxNameLength:
			return fmt.Errorf("has a name longer than %d bytes", maxNameLength)
		}
	}
	return nil
}

// Front ends give these too, so that they can stop reading at the limit.
var (
	ErrInputTooLarge = Errorf(ErrBadRequest, "stdin and files together are larger than the limit of %d MiB: put the data in a shared folder, and read it with mounts", MaxInputSize/MiB)
	ErrTooManyFiles  = Errorf(ErrBadRequest, "there are more files than the limit of %d: send an archive, or put them in a shared folder and read it with mounts", MaxFiles)
)

// CheckClashes refuses paths that can't all be files of one folder.
func CheckClashes(paths []string) error {
	names := map[string]bool{}
	for _, name := range paths {
		if names[name] {
			return Errorf(ErrBadRequest, "two files have the path %q: rename one", name)
		}
		names[name] = true
	}
	for _, name := range paths {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if names[dir] {
				return Errorf(ErrBadRequest, "%q is both a file and a folder: rename one", dir)
			}
		}
	}
	return nil
}
