// Package scratch removes folders that untrusted code could write to.
package scratch

import (
	"os"
)

// Remove deletes a folder, even where code made parts of it unreadable.
func Remove(dir string) {
	if os.RemoveAll(dir) == nil {
		return
	}
	if root, err := os.OpenRoot(dir); err == nil {
		makeAccessible(root)
	}
	_ = os.RemoveAll(dir)
}

// makeAccessible gives the owner all rights on every folder beneath root, and closes root.
func makeAccessible(root *os.Root) {
	defer root.Close()
	dir, err := root.Open(".")
	if err != nil {
		return
	}
	entries, _ := dir.ReadDir(-1)
	_ = dir.Close()
	for _, entry := range entries {
		if !entry.IsDir() || root.Chmod(entry.Name(), 0o700) != nil {
			continue
		}
		if inner, err := root.OpenRoot(entry.Name()); err == nil {
			makeAccessible(inner)
		}
	}
}
