//go:build unix

package changes

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

func permissions(mode fs.FileMode) fs.FileMode { return mode.Perm() }

func hostAllowsName(string) bool { return true }

// inherit gives a new entry the owner of the file that it replaces, or else that of the top folder. Only root can give files
// away, so an ordinary user keeps just the group, where that is allowed.
func inherit(dir *hostDir, name string, replaced, top fs.FileInfo) error {
	if os.Geteuid() != 0 {
		if replaced != nil {
			_ = dir.Lchown(name, -1, int(replaced.Sys().(*syscall.Stat_t).Gid))
		}
		return nil
	}
	owner := top.Sys().(*syscall.Stat_t)
	if replaced != nil {
		owner = replaced.Sys().(*syscall.Stat_t)
	}
	// Some file systems refuse every change of owner, even one that changes nothing.
	if info, err := dir.Lstat(name); err == nil {
		if has := info.Sys().(*syscall.Stat_t); has.Uid == owner.Uid && has.Gid == owner.Gid {
			return nil
		}
	}
	return dir.Lchown(name, int(owner.Uid), int(owner.Gid))
}

// syncFolder makes a folder's entries survive a loss of power, on the file systems that can.
func syncFolder(self *os.File) error {
	if err := self.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

func chmodFolder(self *os.File, mode fs.FileMode) error { return self.Chmod(mode) }

// renameNew fails if the new name is taken.
func renameNew(dir *hostDir, from, to string) error {
	err := dir.withFile(func(self *os.File) error { return renameExclusive(int(self.Fd()), from, to) })
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		return checkAndRename(dir, from, to)
	}
	return err
}
