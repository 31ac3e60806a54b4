//go:build unix

package pluginhost

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

const maxLinks = 40

// checkPermissions refuses an absolute path whose content another user could choose, or that can't be run.
// It takes the path a name at a time, as the kernel does, since every folder and link on the way can change the result.
func checkPermissions(path string, seen seenFiles) error {
	at, ahead := "/", strings.Split(path, "/")
	var info fs.FileInfo
	for links := 0; len(ahead) > 0; {
		next := filepath.Join(at, ahead[0])
		ahead = ahead[1:]
		var err error
		if info, err = seen.lstat(next); err != nil {
			return fmt.Errorf("can't be read (%w): correct its path, or remove it", err)
		}
		if err := checkWriters(next, info); err != nil {
			return err
		}
		if info.Mode().Type() != fs.ModeSymlink {
			at = next
			continue
		}
		target, err := os.Readlink(next)
		if links++; err != nil || links > maxLinks {
			return errors.New("is a link that leads nowhere: correct it, or remove it")
		}
		if filepath.IsAbs(target) {
			at = "/"
		}
		ahead = append(strings.Split(target, "/"), ahead...)
	}
	const mayExecute = 1
	switch {
	case !info.Mode().IsRegular():
		return errors.New("is not a file: give the plugin's executable in its place")
	case syscall.Access(at, mayExecute) != nil:
		return fmt.Errorf("is not executable: run `chmod +x %s`", quote(at))
	}
	return nil
}

func (s seenFiles) lstat(path string) (info fs.FileInfo, err error) {
	if info = s[path]; info == nil {
		info, err = os.Lstat(path)
		s[path] = info
	}
	return info, err
}

func checkWriters(path string, info fs.FileInfo) error {
	stat, mode := info.Sys().(*syscall.Stat_t), info.Mode()
	switch {
	case stat.Uid != 0 && int(stat.Uid) != os.Geteuid() && stat.Uid != rootOwner():
		return fmt.Errorf("is refused, because %s belongs to another user: as root, run `chown -h %d %s`, or use a copy of your own", path, os.Geteuid(), quote(path))
	case mode.Type() == fs.ModeSymlink, mode.IsDir() && mode&fs.ModeSticky != 0:
		return nil
	case mode&0o002 != 0, mode&0o020 != 0 && !isPrivateGroup(stat.Gid):
		return fmt.Errorf("is refused, because other users can write to %s: run `chmod go-w %s`", path, quote(path))
	}
	return nil
}

// rootOwner is who owns /. In a user namespace, that is how root appears.
var rootOwner = sync.OnceValue(func() uint32 {
	var stat syscall.Stat_t
	_ = syscall.Stat("/", &stat) // a failure leaves root
	return stat.Uid
})

// privateGroup is the user's primary group if it has the user's name, as on systems whose umask is 002.
var privateGroup = sync.OnceValue(func() string {
	if me, err := user.LookupId(strconv.Itoa(os.Geteuid())); err == nil {
		if group, err := user.LookupGroupId(me.Gid); err == nil && group.Name == me.Username {
			return me.Gid
		}
	}
	return ""
})

func isPrivateGroup(gid uint32) bool { return fmt.Sprint(gid) == privateGroup() }

// quote makes a path one word for a shell.
func quote(path string) string {
	if strings.Trim(strings.ToLower(path), "abcdefghijklmnopqrstuvwxyz0123456789/._+-") == "" {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
