package changes

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"sandbox/core/internal/hosttree"
)

var (
	// errNoFolder says that a folder on the way to a path is missing, or is a file or a link.
	errNoFolder    = errors.New("its folder is gone, or is no folder any more")
	errOtherFolder = errors.New("it is not the folder that the run saw")
)

// host reaches the paths in a mounted folder one element at a time. It follows no link, enters no other mount, and finds a
// name only by its exact spelling, also where the file system takes others.
type host struct {
	tree     hosttree.Tree
	path     string
	identity string
	// open has the folders from the top to the one that was last used.
	open []*hostDir
}

// hostDir is valid until its host is asked for a folder that is not beneath it.
type hostDir struct {
	*os.Root
	name  string
	info  fs.FileInfo
	names map[string]bool
}

func openHost(tree hosttree.Tree) (*host, error) {
	root, err := tree.Open()
	if err != nil {
		return nil, err
	}
	top := &hostDir{Root: root}
	h := &host{tree: tree, path: filepath.Clean(root.Name()), open: []*hostDir{top}}
	err = top.withFile(func(self *os.File) (err error) {
		if top.info, err = self.Stat(); err == nil {
			h.identity, err = identity(self)
		}
		return err
	})
	if err != nil {
		h.close()
		return nil, err
	}
	return h, nil
}

// reopen opens the folder that a run saw.
func reopen(f folder) (*host, error) {
	h, err := openHost(hosttree.Tree{Root: f.Root, Source: f.Path})
	if err == nil && (h.path != f.Path || h.identity != f.Identity) {
		h.close()
		return nil, errOtherFolder
	}
	return h, err
}

func (h *host) close() { h.closeFrom(0) }

func (h *host) closeFrom(depth int) {
	for _, dir := range h.open[depth:] {
		_ = dir.Close()
	}
	h.open = h.open[:depth]
}

func (h *host) dir(name string) (*hostDir, error) {
	depth := 1
	for element := range strings.SplitSeq(name, "/") {
		if element == "." {
			break
		}
		if depth == len(h.open) || h.open[depth].name != element {
			h.closeFrom(depth)
			parent := h.open[depth-1]
			info, err := parent.lookup(element)
			if err != nil {
				return nil, err
			}
			if info == nil || info.Mode().Type() != fs.ModeDir {
				return nil, errNoFolder
			}
			root, err := h.tree.ChildFolder(parent.Root, element, info)
			if err != nil {
				return nil, err
			}
			h.open = append(h.open, &hostDir{Root: root, name: element, info: info})
		}
		depth++
	}
	h.closeFrom(depth)
	return h.open[depth-1], nil
}

// parent opens the folder that a path is in, and gives the path's last element.
func (h *host) parent(name string) (*hostDir, string, error) {
	dir, err := h.dir(path.Dir(name))
	return dir, path.Base(name), err
}

// lookup gives nil if there is nothing at the path.
func (h *host) lookup(name string) (fs.FileInfo, error) {
	dir, base, err := h.parent(name)
	if errors.Is(err, errNoFolder) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return dir.lookup(base)
}

// state also copies a regular file's content to w.
func (h *host) state(name string, w io.Writer) (state, error) {
	dir, base, err := h.parent(name)
	if errors.Is(err, errNoFolder) {
		return state{}, nil
	} else if err != nil {
		return state{}, err
	}
	s, err := dir.state(base, w)
	if err == nil && s.Type == subdir {
		_, err = h.dir(name) // It may be a mount.
	}
	return s, err
}

func (d *hostDir) withFile(use func(self *os.File) error) error {
	self, err := d.Open(".")
	if err != nil {
		return err
	}
	defer self.Close()
	return use(self)
}

// list reads the folder's names anew.
func (d *hostDir) list() (names []string, err error) {
	err = d.withFile(func(self *os.File) error {
		names, err = self.Readdirnames(0)
		return err
	})
	d.names = make(map[string]bool, len(names))
	for _, name := range names {
		d.names[name] = true
	}
	return names, err
}

// created spares lookup from reading the folder again.
func (d *hostDir) created(name string) {
	if d.names != nil {
		d.names[name] = true
	}
}

func (d *hostDir) lookup(name string) (fs.FileInfo, error) {
	info, err := d.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil && !d.names[name] {
		_, err = d.list()
	}
	if err != nil || !d.names[name] {
		return nil, err
	}
	return info, nil
}

// has reports whether the file system finds anything by this name, in whatever spelling.
func (d *hostDir) has(name string) (bool, error) {
	_, err := d.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

func (d *hostDir) state(name string, w io.Writer) (state, error) {
	info, err := d.lookup(name)
	if info == nil {
		return state{}, err
	}
	switch info.Mode().Type() {
	case fs.ModeDir:
		return state{Type: subdir, Mode: permissions(info.Mode())}, nil
	case fs.ModeSymlink:
		target, err := d.Readlink(name)
		return state{Type: symlink, Target: filepath.ToSlash(target)}, err
	case 0:
		file, err := hosttree.ChildFile(d.Root, name, info)
		if err != nil {
			return state{}, err
		}
		defer file.Close()
		c, err := copyContent(w, file, info.Size())
		return state{Type: regular, Mode: permissions(info.Mode()), content: c}, err
	}
	return state{}, hosttree.ErrSpecial
}

// offLimits gives the reason why a path can't be part of a change, or nil if err is of another kind.
func offLimits(err error) error {
	for _, reason := range []error{hosttree.ErrHidden, hosttree.ErrMount, hosttree.ErrSpecial, fs.ErrPermission} {
		if errors.Is(err, reason) {
			return reason
		}
	}
	return nil
}

// inFlux reports whether reading failed because the host was writing the path.
func inFlux(err error) bool {
	return errors.Is(err, errWrongSize) || errors.Is(err, hosttree.ErrChanged) || errors.Is(err, fs.ErrNotExist)
}
