package core

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"

	"sandbox/core/internal/hosttree"
)

// hostCopy is a file or folder of the host that a request names in from.
type hostCopy struct {
	from   string
	source location
	// target is its path in the working folder.
	target string
	// Either folder is set, or open is for a single file.
	folder *hosttree.Tree
	open   func() (*os.File, error)
	// inputs are its entries as they were at validation, by their paths in the working folder.
	inputs map[string]*input
}

func (t *task) newCopy(from, target string) (*hostCopy, error) {
	source, err := t.locate(from)
	if err != nil {
		return nil, err
	}
	c := &hostCopy{from: from, source: source, target: target, inputs: map[string]*input{}}
	hidden := t.hidden()
	if t.LocalUser {
		hidden.Names = nil // --file has always copied what its user names.
	}
	tree := source.tree(hidden.filter())
	if info, err := os.Stat(source.resolved()); err != nil || !info.IsDir() {
		if c.open = tree.OpenFile; t.LocalUser {
			c.open = func() (*os.File, error) { return os.OpenFile(tree.Source, os.O_RDONLY|syscall.O_NONBLOCK, 0) } // a FIFO must not block
		}
		return c, nil //nolint:nilerr // opening the file reports it
	}
	c.folder = &tree
	if c.folder.Hidden.Hides(source.resolved()) {
		return nil, hiddenFolderError(from)
	}
	if exclude := t.Exclude; exclude != nil {
		c.folder.Exclude = func(name string, _ bool) bool { return exclude(path.Join(target, name)) }
	}
	return c, nil
}

// walk visits the entries as they are now, and tells skipped of those that it leaves out.
func (c *hostCopy) walk(ctx context.Context, skipped func(name string, why error), visit func(Entry, io.Reader) error) error {
	if c.folder == nil {
		return c.visitFile(visit)
	}
	folder := *c.folder
	folder.Skipped = func(name string, why error) { skipped(path.Join(c.target, name), why) }
	folder.Exclude = func(name string, isDir bool) bool {
		if c.folder.Exclude != nil && c.folder.Exclude(name, isDir) {
			return true
		}
		err := CheckPath(path.Join(c.target, name))
		if err != nil {
			folder.Skipped(name, fmt.Errorf("its path %w", err))
		}
		return err != nil
	}
	return folder.Walk(ctx, func(e hosttree.Entry, content io.Reader) error {
		return visit(Entry{Path: path.Join(c.target, e.Path), Mode: e.Mode, ModTime: e.ModTime, Size: Size(e.Size), Target: e.Target}, content)
	})
}

func (c *hostCopy) visitFile(visit func(Entry, io.Reader) error) error {
	file, err := c.open()
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return hosttree.ErrSpecial
	}
	return visit(Entry{Path: c.target, Mode: 0o644, ModTime: info.ModTime(), Size: Size(info.Size())}, io.LimitReader(file, info.Size()))
}

// revisit visits the entries that are streamed, or those that are not. Whatever has appeared since validation is passed
// over, because no policy has seen it.
func (c *hostCopy) revisit(ctx context.Context, streamed bool, visit func(*input, io.Reader) error) error {
	wanted := 0
	for _, in := range c.inputs {
		if in.streamed == streamed {
			wanted++
		}
	}
	if wanted == 0 {
		return nil
	}
	changed := Errorf(ErrBadRequest, "%.200q changed while it was being copied: send the request again, or mount the folder", c.from)
	err := c.walk(ctx, func(string, error) {}, func(now Entry, content io.Reader) error {
		in := c.inputs[now.Path]
		if in == nil || in.streamed != streamed {
			return nil
		}
		// What is not streamed is inspected and approved as it is read here, so it may have changed.
		if now.Mode.Type() != in.Mode.Type() || streamed && !now.Mode.IsDir() && (now.Size != in.Size || !now.ModTime.Equal(in.ModTime) || now.Target != in.Target) {
			return changed
		}
		wanted--
		return visit(in, content)
	})
	if err == nil && wanted > 0 || errors.Is(err, hosttree.ErrChanged) || errors.Is(err, fs.ErrNotExist) {
		return changed
	}
	return err
}

// unreadable words a failure to read the host's files.
func (c *hostCopy) unreadable(err error) error {
	switch {
	case err == nil || errors.Is(err, ErrBadRequest) || errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, hosttree.ErrSpecial):
		return Errorf(ErrBadRequest, "%.200q is not a regular file or a folder: name one of those", c.from)
	case errors.Is(err, hosttree.ErrHidden):
		return Errorf(ErrBadRequest, "%.200q is hidden, because it is sandbox's own or may contain credentials: do without it, or have the user change hidden_files in config.toml", c.from)
	case errors.Is(err, hosttree.ErrMount):
		return Errorf(ErrBadRequest, "%.200q is on a separate mount beneath the shared folder: have the user add that mount to shares in config.toml", c.from)
	}
	return Errorf(ErrBadRequest, "%.200q can't be copied (%w): check the path and its permissions", c.from, err)
}
