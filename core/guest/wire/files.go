package wire

import (
	"io/fs"
	"slices"
	"strings"
)

// Frames of a tree that the host streams. They are [KindFile] and [KindRemove] frames, and then one [KindTreeEnd].
const (
	KindContent  Kind = iota + 8 // part of the content of a file with Attributes; an empty part abandons the file
	KindTreeEnd                  // empty from the host, and a TreeResult from the guest
	KindSentFile                 // from the host, the path for a copy of the next file on [Setup.FilesFD]
)

// FileHeader names an entry, relative to the box's root on the way in and to the collected folder on the way out.
type FileHeader struct {
	// Path is bytes, so that a name that is not UTF-8 arrives as it is.
	Path []byte
	// Size is the length of the content that follows.
	Size       int64
	Executable bool `json:",omitempty"`
	// Attributes are nil for a regular file that has none of its own.
	Attributes *Attributes `json:",omitempty"`
}

// Attributes describe a file, a folder or a symbolic link.
type Attributes struct {
	// Mode has no other bits than [ModeBits].
	Mode fs.FileMode
	// ModTime is in nanoseconds since 1970.
	ModTime int64
	Target  []byte `json:",omitempty"`
	// SameAs makes the entry a hard link to an earlier file. Its own path means that the file's content is unchanged.
	SameAs []byte `json:",omitempty"`
}

// ModeBits are the bits of a mode that pass between host and box.
const ModeBits = fs.ModePerm | fs.ModeDir | fs.ModeSymlink | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

// TreeResult says whether the guest could write a tree. It skips what follows the first failure.
type TreeResult struct {
	Failure  string `json:",omitempty"`
	DiskFull bool   `json:",omitempty"`
}

// Collect asks for the files in a folder that differ from what the host last sent or got.
type Collect struct {
	Dir      string
	MaxFiles int
	MaxBytes int64
	MaxDepth int
	// Removals asks also for the paths of entries that are gone, and Empty for the folder to be emptied afterwards.
	Removals, Empty bool
	// Tree asks also for folders, symbolic links and changes of mode.
	Tree bool `json:",omitempty"`
	// Mirror, with Tree, asks for all that an exact copy needs: changes of time, and hard links.
	Mirror bool `json:",omitempty"`
	// NoCaches leaves out the entries for which [IsCache] is true.
	NoCaches bool `json:",omitempty"`
}

// caches are the names under which tools keep what they can make again.
var caches = strings.Fields(`__pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .nox .coverage .ipynb_checkpoints
	.cache .npm .eslintcache .nyc_output .parcel-cache .turbo .vite .gradle .sass-cache`)

// IsCache reports whether a file or folder of this name is a tool's cache, and so no result.
func IsCache(name string) bool { return slices.Contains(caches, name) }

// Survey names files in a box, for the advice that goes with a result.
type Survey struct {
	// Listed is set after a failure. Files are then those in the working folder, and Partial says that there are more.
	Listed, Partial bool     `json:",omitempty"`
	Files           []string `json:",omitempty"`
	// Strays are new or changed files in the temporary and home folders that look like results.
	Strays []string `json:",omitempty"`
}

// MaxSurveyed bounds each list of a [Survey].
const MaxSurveyed = 100

// MaxSkipped bounds the paths that a [Collected] names.
const MaxSkipped = 10

// Collected ends the answer to a [Collect].
type Collected struct {
	Skipped      []Skipped `json:",omitempty"`
	SkippedCount int       `json:",omitempty"`
	// Failure says why the guest gave up, through no fault of the files.
	Failure string `json:",omitempty"`
}

// Skipped is a path that was not returned.
type Skipped struct {
	Path string
	// Why completes "it ...".
	Why string
}

// Skip notes a path that is left out.
func (c *Collected) Skip(path, why string) {
	c.SkippedCount++
	if len(c.Skipped) < MaxSkipped {
		c.Skipped = append(c.Skipped, Skipped{Path: path, Why: why})
	}
}

// MaxPathLength bounds the path of an entry, and the target of a link.
const MaxPathLength = 4096
