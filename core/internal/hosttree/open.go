// Package hosttree reads a host folder as a box may see it: without hidden files, sockets, FIFOs, devices or other mounts,
// and without following a link. It imports nothing else of this project, so that the core's root package can use it.
package hosttree

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// Reasons why a path can't be read. Each is a sentence about the path.
var (
	ErrOutside = errors.New("it is outside the shared folder")
	ErrHidden  = errors.New("it is hidden from boxes")
	ErrMount   = errors.New("it is a separate mount")
	ErrSpecial = errors.New("it is a socket, a FIFO or a device")
	ErrChanged = errors.New("it changed while it was being read")
)

// Tree is a file or a folder on the host.
type Tree struct {
	// Root is absolute, with its links resolved. Source is Root or lies beneath it, and may have links that stay there.
	Root, Source string
	Hidden       *Filter
	// Exclude, if set, leaves an entry out of a walk, with all beneath it. It gets the entry's relative path.
	Exclude func(path string, isDir bool) bool
	// Skipped, if set, is told of each entry that a walk leaves out for any other reason.
	Skipped func(path string, why error)
}

// Open opens Source, which must be a folder. The result's Name, once cleaned, is the path with its links resolved.
func (t Tree) Open() (*os.Root, error) {
	names, err := t.resolve()
	if err != nil {
		return nil, err
	}
	return t.descend(names)
}

// OpenFile opens Source, which must be a regular file beneath Root.
func (t Tree) OpenFile() (*os.File, error) {
	names, err := t.resolve()
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		return nil, syscall.EISDIR
	}
	last := len(names) - 1
	dir, err := t.descend(names[:last])
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	info, err := dir.Lstat(names[last])
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, syscall.EISDIR
	case !info.Mode().IsRegular():
		return nil, ErrSpecial
	}
	return openEntry(dir, names[last], info)
}

// resolve lists the names that lead from Root to Source without a link.
func (t Tree) resolve() ([]string, error) {
	source, err := filepath.EvalSymlinks(t.Source)
	if err != nil {
		return nil, err
	}
	inside, err := filepath.Rel(t.Root, source)
	switch {
	case err != nil || !filepath.IsLocal(inside):
		return nil, ErrOutside
	case t.Hidden.Hides(source) || t.Hidden.Hides(filepath.Clean(t.Source)):
		return nil, ErrHidden
	case inside == ".":
		return nil, nil
	}
	return strings.Split(inside, string(filepath.Separator)), nil
}

func (t Tree) descend(names []string) (*os.Root, error) {
	dir, err := os.OpenRoot(t.Root)
	if err != nil {
		return nil, err
	}
	if err := t.verifyRoot(dir); err != nil {
		_ = dir.Close()
		return nil, err
	}
	for _, name := range names {
		parent := dir
		info, err := parent.Lstat(name)
		if err == nil {
			dir, err = t.openFolder(parent, name, info)
		}
		_ = parent.Close()
		if err != nil {
			return nil, err
		}
	}
	return dir, nil
}

// verifyRoot checks that no link has taken Root's place since Source was resolved.
func (t Tree) verifyRoot(dir *os.Root) error {
	opened, err := dir.Stat(".")
	if err != nil {
		return err
	}
	named, err := os.Lstat(t.Root)
	switch {
	case err != nil:
		return err
	case !os.SameFile(opened, named):
		return ErrChanged
	case t.Hidden.HidesFolder(opened):
		return ErrHidden
	}
	return nil
}

// openFolder opens the folder that Lstat described.
func (t Tree) openFolder(parent *os.Root, name string, info fs.FileInfo) (*os.Root, error) {
	if !info.IsDir() {
		return nil, syscall.ENOTDIR
	}
	if t.Hidden.HidesFolder(info) {
		return nil, ErrHidden
	}
	// The final dot makes the call fail at once if a FIFO has taken the folder's place.
	dir, err := parent.OpenRoot(name + string(filepath.Separator) + ".")
	if err != nil {
		return nil, err
	}
	self, err := dir.Open(".")
	if err == nil {
		err = errors.Join(verify(parent, self, info), self.Close())
	}
	if err != nil {
		_ = dir.Close()
		return nil, err
	}
	return dir, nil
}

// openEntry opens the file that Lstat described. It does not wait if a FIFO has taken the file's place.
func openEntry(parent *os.Root, name string, info fs.FileInfo) (*os.File, error) {
	file, err := parent.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if err := verify(parent, file, info); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

// verify checks that what was opened is what was examined. An [os.Root] follows links that stay inside it, and a link that
// has just replaced the entry could lead to a hidden file.
func verify(parent *os.Root, opened *os.File, examined fs.FileInfo) error {
	info, err := opened.Stat()
	if err != nil {
		return err
	}
	if !os.SameFile(info, examined) || info.Mode().Type() != examined.Mode().Type() {
		return ErrChanged
	}
	mounted, err := isMount(parent, opened, info)
	if err != nil {
		return fmt.Errorf("look for a mount: %w", err)
	}
	if mounted {
		return ErrMount
	}
	return nil
}
