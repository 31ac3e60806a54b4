package core

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"syscall"
)

// shortage is something that a machine can run out of.
type shortage struct {
	// signs are the C library's words for it, and then those of Go's runtime. Errors are matched by their text, because
	// many come from another process: a guest, a plugin, a toolchain or a Docker engine.
	signs []string
	fix   string
}

var shortages = []shortage{
	{[]string{"too many open files in system"}, "close other programs, or raise the kernel's fs.file-max"},
	{[]string{"too many open files", "failed with 24"}, "raise the limit on open files (ulimit -n), or run less at once"},
	{[]string{"no space left on device", "disk quota exceeded"}, "free some disk space"},
	{[]string{"cannot allocate memory", "runtime: out of memory"}, "free some memory, or run less at once"},
	{[]string{"resource temporarily unavailable", "failed to create new os thread"}, "raise the limit on processes (ulimit -u, or the cgroup's pids.max), or run less at once"},
}

func findShortage(err error) (shortage, bool) {
	text := strings.ToLower(err.Error())
	for _, s := range shortages {
		if slices.ContainsFunc(s.signs, func(sign string) bool { return strings.Contains(text, sign) }) {
			return s, true
		}
	}
	return shortage{}, false
}

// AsShortage gives an [ErrTransient] with the right fix if err says that the machine ran out of files, disk, memory or
// processes, and otherwise nil. What starts the message, as in "can't make a box".
func AsShortage(what string, err error) error {
	if err == nil || errors.Is(err, ErrTransient) {
		return err
	}
	s, found := findShortage(err)
	if !found {
		return nil
	}
	// The text of the first kind suggests a fix for another cause, and that of the second is a runtime's crash report.
	if errors.Is(err, ErrUnavailable) || strings.Contains(err.Error(), "runtime: ") {
		err = errors.New(s.signs[0])
	}
	return Errorf(ErrTransient, "%s (%w): %s", what, err, s.fix)
}

// FileError explains a failure to use the files in a folder. It suggests a fix only if it knows the cause.
func FileError(what, dir string, err error) error {
	if short := AsShortage(what, err); short != nil {
		return short
	}
	fix := ""
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
		fix = fmt.Sprintf(": make %s readable and writable", dir)
	}
	return Errorf(ErrUnavailable, "%s (%w)%s", what, err, fix)
}

// TempDirError explains a failure to make something in the temporary folder.
func TempDirError(what string, err error) error {
	if short := AsShortage(what, err); short != nil {
		return short
	}
	return Errorf(ErrTransient, "%s (%w): set TMPDIR to a folder that exists and is writable", what, err)
}
