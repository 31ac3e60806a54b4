package core

import (
	"context"
	"io"
	"io/fs"
	"time"
)

// Entry describes a file, a folder or a symbolic link in a tree. Trees are streamed, each folder before what is in it.
type Entry struct {
	// Path is relative, with forward slashes.
	Path string
	// Mode has the permission bits, and [fs.ModeDir] or [fs.ModeSymlink] for what is not a regular file.
	Mode    fs.FileMode
	ModTime time.Time
	// Size is that of a regular file, and Target is where a link points.
	Size   Size
	Target string
	// ContentID, if set, is the same for the regular files of one tree that are hard links to each other.
	ContentID string
}

// Tree streams entries. The content of a regular file can be read only until visit returns, and is nil for other entries.
type Tree func(ctx context.Context, visit func(entry Entry, content io.Reader) error) error

// FileSink takes the files that a run made, as they leave its box. It is used for one run.
type FileSink interface {
	// Save gives the entry's place on the host. The path is checked, but the code chose it, and a link's target too.
	// An error leaves this entry out, and the run's other entries still follow.
	Save(entry Entry, content io.Reader) (savedAt string, err error)
}

// SavedFile is a regular file that a [FileSink] took.
type SavedFile struct {
	Path, SavedAt string
	Size          Size
}

// HostMount is a validated request for a host folder in a box.
type HostMount struct {
	// Root is the shared folder, with its links resolved, and Source is Root or a folder beneath it. A backend opens Source
	// by way of Root, so that a link which has changed since validation can't lead outside.
	Root, Source string
	// Path is where the box sees the folder.
	Path string
	// Edit lets code change its view of the folder. The folder itself is never written.
	Edit bool `json:",omitempty"`
}

// Hidden says what no box may see of the host's folders.
type Hidden struct {
	// Names are [path.Match] patterns for the last element of a path, or the last few, in any letter case.
	Names []string
	// Paths are absolute, with their links resolved.
	Paths []string
}

// SessionFiles is implemented by [Sessions] whose folders can be used without a run. Each method waits for the session's
// current call. A path is resolved inside the session's folder and follows no link.
type SessionFiles interface {
	// ReadSessionFiles streams the entry at a path and all beneath it. An empty path is the whole folder.
	ReadSessionFiles(id SessionID, path string) Tree
	// WriteSessionFile makes the session if there is none. The file is stored whole or not at all, within the disk limit.
	// The entry's Size may be -1 for content of unknown length.
	WriteSessionFile(ctx context.Context, id SessionID, entry Entry, content io.Reader, disk Size) error
	// RemoveSessionFile deletes the entry at a path and all beneath it.
	RemoveSessionFile(ctx context.Context, id SessionID, path string) error
}
