package watchdog

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"sandbox/core"
)

// minFileSize is what any file counts for, so that empty ones are bounded too.
const minFileSize = 2 * core.KiB

// overDisk adds up a folder and the deleted files that processes hold open. Code that hides a part from the count,
// by making it unreadable or too deep for a path, is over the limit.
func overDisk(dir string, processes []string, limit core.Size) bool {
	var used core.Size
	seen := map[uint64]bool{}
	count := func(info fs.FileInfo) {
		if stat := info.Sys().(*syscall.Stat_t); !seen[stat.Ino] {
			seen[stat.Ino] = true
			used += core.Size(stat.Blocks) * 512
		}
	}
	files := core.Size(0)
	over := func() bool { return used > limit || files*minFileSize > limit }
	err := filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		switch {
		case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
			return nil // removed meanwhile
		case err != nil:
			return err
		case over():
			return fs.SkipAll
		}
		files++
		count(info)
		return nil
	})
	for _, process := range processes {
		descriptors, _ := os.ReadDir(process + "/fd")
		for _, descriptor := range descriptors {
			path := process + "/fd/" + descriptor.Name()
			if target, _ := os.Readlink(path); strings.HasSuffix(target, " (deleted)") {
				if info, err := os.Stat(path); err == nil {
					count(info)
				}
			}
		}
	}
	// A shortage on the host is not the code's doing. If it lasts, the watchdog stops the box for that.
	return (err != nil && core.AsShortage("", err) == nil) || over()
}
