package hosttree

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"
)

// Entry describes a regular file, a folder or a symbolic link.
type Entry struct {
	// Path is relative to the tree's Source, with forward slashes.
	Path string
	// Mode has the permission bits, and [fs.ModeDir] or [fs.ModeSymlink] for what is not a regular file.
	Mode    fs.FileMode
	ModTime time.Time
	// Size is that of a regular file, and Target is where a link points.
	Size   int64
	Target string
}

// Walk visits what is beneath Source in the order of the names, each folder before its contents. A regular file's content
// has exactly Size bytes or ends in an error, and can be read only until visit returns. Other entries have none.
func (t Tree) Walk(ctx context.Context, visit func(entry Entry, content io.Reader) error) error {
	return walker{Tree: t, visit: visit, withContent: true}.start(ctx)
}

// List is [Tree.Walk] without opening files, so it also has the few files that can't be opened or are mounts.
func (t Tree) List(ctx context.Context, visit func(entry Entry) error) error {
	return walker{Tree: t, visit: func(entry Entry, _ io.Reader) error { return visit(entry) }}.start(ctx)
}

type walker struct {
	Tree
	visit       func(Entry, io.Reader) error
	withContent bool
}

func (w walker) start(ctx context.Context) error {
	dir, err := w.Open()
	if err != nil {
		return err
	}
	defer dir.Close()
	return w.folder(ctx, dir, ".")
}

func (w walker) folder(ctx context.Context, dir *os.Root, relative string) error {
	self, err := dir.Open(".")
	if err != nil {
		return err
	}
	names, err := self.Readdirnames(0)
	if err := errors.Join(err, self.Close()); err != nil {
		return err
	}
	slices.Sort(names)
	for _, name := range names {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := w.entry(ctx, dir, name, path.Join(relative, name)); err != nil {
			return err
		}
	}
	return nil
}

func (w walker) entry(ctx context.Context, dir *os.Root, name, relative string) error {
	info, err := dir.Lstat(name)
	switch {
	case err != nil:
		return w.skip(relative, err)
	case w.Exclude != nil && w.Exclude(relative, info.IsDir()):
		return nil
	case w.Hidden.HidesEntry(filepath.Join(dir.Name(), name)):
		return w.skip(relative, ErrHidden)
	}
	entry := Entry{Path: relative, Mode: info.Mode() & (fs.ModePerm | fs.ModeType), ModTime: info.ModTime()}
	switch info.Mode().Type() {
	case fs.ModeDir:
		inner, err := w.openFolder(dir, name, info)
		if err != nil {
			return w.skip(relative, err)
		}
		defer inner.Close()
		if err := w.visit(entry, nil); err != nil {
			return err
		}
		return w.folder(ctx, inner, relative)
	case fs.ModeSymlink:
		if entry.Target, err = dir.Readlink(name); err != nil {
			return w.skip(relative, err)
		}
		return w.visit(entry, nil)
	case 0:
		entry.Size = info.Size()
		if !w.withContent {
			return w.visit(entry, nil)
		}
		file, err := openEntry(dir, name, info)
		if err != nil {
			return w.skip(relative, err)
		}
		defer file.Close()
		return w.visit(entry, &exactReader{io.LimitedReader{R: file, N: entry.Size}, relative})
	}
	return w.skip(relative, ErrSpecial)
}

// skip leaves an entry out if the cause lies in the entry. Any other failure, such as a shortage of open files, ends the walk.
func (w walker) skip(relative string, why error) error {
	for _, cause := range []error{ErrHidden, ErrMount, ErrSpecial, ErrChanged, fs.ErrPermission, fs.ErrNotExist} {
		if errors.Is(why, cause) {
			if w.Skipped != nil {
				w.Skipped(relative, cause)
			}
			return nil
		}
	}
	return fmt.Errorf("%q: %w", relative, why)
}

// exactReader fails if a file has become shorter than the size that was announced for it.
type exactReader struct {
	rest io.LimitedReader
	path string
}

func (r *exactReader) Read(p []byte) (int, error) {
	n, err := r.rest.Read(p)
	if errors.Is(err, io.EOF) && r.rest.N > 0 {
		err = fmt.Errorf("%q: %w", r.path, ErrChanged)
	}
	return n, err
}
