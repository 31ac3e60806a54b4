package guest

import (
	"cmp"
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"sandbox/core/guest/wire"
)

// removal is one deletion of a tree. Code chooses the depth, so a removal holds only one folder open, and returns by "..".
type removal struct {
	*workspace
	dir *os.File
	// entered are the folders that lead to dir, and then dir itself.
	entered []enteredFolder
}

type enteredFolder struct {
	name, path    string
	device, inode uint64
	// left are the entries that have not been deleted yet.
	left []string
}

// removeAll deletes an entry, whatever the modes of the folders in it. The path is the entry's, from the box's root.
func (f *workspace) removeAll(parent *os.File, name, path string) error {
	r := removal{workspace: f, dir: parent}
	failure := r.removeOrEnter(name, path)
	for len(r.entered) > 0 {
		folder := &r.entered[len(r.entered)-1]
		if len(folder.left) > 0 {
			child, childPath := folder.left[0], folder.path
			if folder.left = folder.left[1:]; len(childPath) <= wire.MaxPathLength { // nothing is known of a longer one
				childPath += "/" + child
			}
			failure = cmp.Or(failure, r.removeOrEnter(child, childPath))
			continue
		}
		if err := r.leave(parent); err != nil {
			return err
		}
		failure = cmp.Or(failure, unix.Unlinkat(fdOf(r.dir), folder.name, unix.AT_REMOVEDIR))
	}
	return failure
}

func (r *removal) removeOrEnter(name, path string) error {
	delete(r.known, path)
	err := unix.Unlinkat(fdOf(r.dir), name, 0)
	if errors.Is(err, unix.ENOENT) {
		return nil
	}
	if !errors.Is(err, unix.EISDIR) {
		return err
	}
	delete(r.incoming.folders, path)
	dir, stat, err := openFolder(r.dir, name, unix.S_IRWXU)
	if err != nil {
		return err
	}
	if len(r.entered) > 0 {
		_ = r.dir.Close()
	}
	names, err := dir.Readdirnames(-1)
	r.dir, r.entered = dir, append(r.entered, enteredFolder{name, path, stat.Dev, stat.Ino, names})
	return err
}

// leave closes the current folder, and returns to the one that it was entered from. The first was entered from top.
func (r *removal) leave(top *os.File) error {
	defer r.dir.Close()
	if r.entered = r.entered[:len(r.entered)-1]; len(r.entered) == 0 {
		r.dir = top
		return nil
	}
	dir, err := openAt(r.dir, "..", unix.O_PATH|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	var stat unix.Stat_t
	if from := r.entered[len(r.entered)-1]; unix.Fstat(fdOf(dir), &stat) != nil || stat.Dev != from.device || stat.Ino != from.inode {
		return errors.Join(errors.New("a folder was moved while it was being deleted"), dir.Close())
	}
	r.dir = dir
	return nil
}
