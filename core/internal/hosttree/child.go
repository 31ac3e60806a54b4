package hosttree

import (
	"io/fs"
	"os"
)

// ChildFolder opens the folder in parent that Lstat described, unless it is a mount, is hidden or has been replaced.
func (t Tree) ChildFolder(parent *os.Root, name string, info fs.FileInfo) (*os.Root, error) {
	return t.openFolder(parent, name, info)
}

// ChildFile opens the regular file in parent that Lstat described, unless it is a mount or has been replaced.
func ChildFile(parent *os.Root, name string, info fs.FileInfo) (*os.File, error) {
	return openEntry(parent, name, info)
}
