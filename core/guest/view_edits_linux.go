package guest

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"sandbox/core/guest/wire"
)

// listing is one walk of a view's edited folder.
type listing struct {
	*view
	out *bufio.Writer
	// summary has the paths that could not be listed. The host stores nothing if there are any.
	summary wire.Collected
	// unsent are the folders above the current entry that are sent only if something in them is.
	unsent []wire.Edit
}

func (v *view) listEdits(out *bufio.Writer) wire.Collected {
	v.collections++
	l := &listing{view: v, out: out}
	// Code may have closed the folder to its owner, and then even "." can't be looked up in it.
	if stat := (unix.Stat_t{}); unix.Fstat(fdOf(v.root), &stat) == nil && stat.Mode&0o500 != 0o500 {
		_ = unix.Fchmod(fdOf(v.root), stat.Mode&permissionBits|0o500) // if this fails, so does the walk
	}
	if inFolder(v.edited, ".", func(dir *os.File) error { return l.walk(dir, ".", 0) }) != nil {
		l.summary.Skip(".", errUnreadable.Error())
	}
	maps.DeleteFunc(v.known, func(_ string, entry *knownEntry) bool { return entry.seenIn != v.collections })
	v.settle()
	return l.summary
}

func (l *listing) walk(dir *os.File, dirPath string, depth int) error {
	names, err := sortedNames(dir)
	if err != nil {
		return err
	}
	for _, name := range l.copied[dirPath] {
		if _, found := slices.BinarySearch(names, name); !found {
			l.send(deletion(path.Join(dirPath, name)))
		}
	}
	for _, name := range names {
		if err := l.visit(dir, name, path.Join(dirPath, name), depth); err != nil {
			l.summary.Skip(path.Join(dirPath, name), err.Error())
		}
	}
	return nil
}

func deletion(name string) wire.Edit {
	return wire.Edit{FileHeader: wire.FileHeader{Path: []byte(name)}}
}

func (l *listing) send(edit wire.Edit) {
	for _, edit := range append(l.unsent, edit) {
		_, _ = l.out.Write(wire.AppendJSON(nil, wire.KindEdit, edit))
	}
	l.unsent = nil
}

func (l *listing) visit(dir *os.File, name, fullPath string, depth int) error {
	if len(fullPath) > wire.MaxPathLength {
		return errTooLong
	}
	stat, err := statAt(dir, name)
	if err != nil {
		return errUnreadable
	}
	known := l.known[fullPath]
	if known != nil && known.stat.Mode != stat.Mode {
		known = nil
	}
	edit := wire.Edit{FileHeader: headerOf(fullPath, &stat, 0, wire.Attributes{})}
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
		return l.visitFolder(dir, name, edit, l.keep(known), depth+1)
	case unix.S_IFREG:
		known = l.recheck(dir, name, fullPath, &stat, known)
		edit.Size, edit.Unchanged = stat.Size, known != nil
	case unix.S_IFLNK:
		if edit.Attributes.Target, err = readLink(dir, name, &stat); err != nil {
			return err
		}
		if known != nil && known.target != string(edit.Attributes.Target) {
			known = nil
		}
	default:
		// An overlay marks a deletion with a device. A socket or a FIFO is not kept, but what it replaced is gone too.
		edit = deletion(fullPath)
		edit.Special = stat.Mode&unix.S_IFMT != unix.S_IFCHR
	}
	if !l.keep(known) {
		l.send(edit)
	}
	return nil
}

// keep notes that an entry, which may be nil, is still true. It reports whether that is part of the original copy.
func (l *listing) keep(known *knownEntry) (original bool) {
	if known == nil {
		return false
	}
	known.seenIn = l.collections
	return known.supplied
}

// recheck returns what is known of a file, or nil if its content is no longer that.
func (l *listing) recheck(dir *os.File, name, fullPath string, stat *unix.Stat_t, known *knownEntry) *knownEntry {
	if known == nil || known.stat.Size != stat.Size {
		return nil
	}
	if l.isUnchanged(known, stat) {
		return known
	}
	now, err := l.examine(dir, name, func(*unix.Stat_t) io.Writer { return io.Discard })
	if err != nil || now.hash != known.hash {
		return nil
	}
	now.supplied = known.supplied
	l.recordFile(fullPath, now)
	return now
}

func (l *listing) visitFolder(parent *os.File, name string, edit wire.Edit, original bool, depth int) error {
	if depth > wire.MaxViewDepth {
		return fmt.Errorf("is more than %d folders deep", wire.MaxViewDepth)
	}
	err := inFolder(parent, name, func(dir *os.File) error {
		if edit.Opaque = l.copied == nil && isOpaque(dir); original {
			l.unsent = append(l.unsent, edit)
		} else {
			l.send(edit)
		}
		defer func() { l.unsent = l.unsent[:max(len(l.unsent)-1, 0)] }()
		return l.walk(dir, string(edit.Path), depth)
	})
	if err != nil {
		return errUnreadable
	}
	return nil
}

// isOpaque reports whether a folder of an upper layer replaces the host's. Only the overlay can set the attribute.
func isOpaque(dir *os.File) bool {
	value := make([]byte, 1)
	n, _ := unix.Fgetxattr(fdOf(dir), "user.overlay.opaque", value)
	return n == 1 && value[0] == 'y'
}
