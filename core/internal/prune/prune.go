// Package prune keeps a folder within limits on size, count and age, by removing its oldest entries.
package prune

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sandbox/core"
)

// blockSize is the least that a file or folder counts for, so that empty ones can't fill the disk unnoticed.
const blockSize = 4 * core.KiB

// Policy says which entries of a folder to remove. Every limit applies, so use [math.MaxInt] for one that is not wanted.
type Policy struct {
	MaxSize    core.Size
	MaxEntries int
	MaxAge     time.Duration
	// OnlyDirs leaves plain files, such as locks, out of the count and in place.
	OnlyDirs bool
	// PartialSuffix, if set, ends the names of incomplete entries, which are removed whatever the limits.
	PartialSuffix string
	// Protect, if set, reports whether an entry must stay in any case. It still counts towards the limits.
	Protect func(name string, age time.Duration) bool
	// Measure replaces [Size], and Remove replaces [os.RemoveAll], if they are set.
	Measure func(path string) core.Size
	Remove  func(path string) error
}

// Apply prunes dir, in which an entry's age is the time since it was modified. Errors are ignored, because another
// process may be pruning too, and the next call tries again.
func (p Policy) Apply(dir string) {
	if p.Measure == nil {
		p.Measure = Size
	}
	if p.Remove == nil {
		p.Remove = os.RemoveAll
	}
	var total core.Size
	for i, entry := range p.newestFirst(dir) {
		path, age := filepath.Join(dir, entry.Name()), time.Since(entry.ModTime())
		total += p.Measure(path)
		if p.Protect != nil && p.Protect(entry.Name(), age) {
			continue
		}
		partial := p.PartialSuffix != "" && strings.HasSuffix(path, p.PartialSuffix)
		if partial || total > p.MaxSize || i >= p.MaxEntries || age > p.MaxAge {
			_ = p.Remove(path)
		}
	}
}

func (p Policy) newestFirst(dir string) (infos []fs.FileInfo) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && (info.IsDir() || !p.OnlyDirs) {
			infos = append(infos, info)
		}
	}
	slices.SortFunc(infos, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	return infos
}

// Size estimates the disk space that a file or a tree takes. It does not follow links.
func Size(path string) (total core.Size) {
	_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil {
				total += max(blockSize, core.Size(info.Size()))
			}
		}
		return nil
	})
	return total
}
