package guest

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path"
	"strconv"

	"golang.org/x/sys/unix"

	"sandbox/core/guest/wire"
)

// The functions here that take a path are called through asCode. That leaves one way to have more rights than code:
// /proc, where the guest's own thread would see the guest's memory and descriptors. So openPath keeps out of it.

var (
	errProc       = fmt.Errorf("only a command can use /proc (%w)", unix.EACCES)
	errNotRegular = fmt.Errorf("it is not a regular file (%w)", unix.EINVAL)
)

func openPath(name string, flags int) (*os.File, error) {
	how := &unix.OpenHow{Flags: uint64(flags | unix.O_CLOEXEC), Resolve: unix.RESOLVE_NO_MAGICLINKS}
	if flags&unix.O_CREAT != 0 || flags&unix.O_TMPFILE == unix.O_TMPFILE {
		how.Mode = 0o666
	}
	fd, err := unix.Openat2(unix.AT_FDCWD, name, how)
	if err != nil {
		return nil, err
	}
	if isProc(fd) {
		_ = unix.Close(fd)
		return nil, errProc
	}
	return os.NewFile(uintptr(fd), name), nil
}

func isProc(fd int) bool {
	var disk unix.Statfs_t
	return unix.Fstatfs(fd, &disk) != nil || disk.Type == unix.PROC_SUPER_MAGIC
}

func pathOf(file *os.File) string { return "/proc/self/fd/" + strconv.Itoa(fdOf(file)) }

// inParent calls use with the folder that holds the path, and the path's last name.
func inParent(name string, use func(dir *os.File, base string) error) error {
	dir, err := openPath(path.Dir(name), unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer dir.Close()
	return use(dir, path.Base(name))
}

// openRegular does not wait for the other end of a FIFO.
func openRegular(name string, flags int) (*os.File, error) {
	file, err := openPath(name, flags|unix.O_NONBLOCK|unix.O_NOCTTY)
	if err != nil {
		return nil, err
	}
	switch mode := describeOpen(file).Mode; {
	case mode.IsRegular():
		return file, nil
	case mode.IsDir():
		err = unix.EISDIR
	default:
		err = errNotRegular
	}
	_ = file.Close()
	return nil, err
}

func describeStat(stat unix.Stat_t) wire.FileInfo {
	return wire.FileInfo{Mode: fileMode(stat.Mode), Size: stat.Size, ModTime: stat.Mtim.Nano(), Owned: int(stat.Uid) == os.Getuid()}
}

func describeOpen(file *os.File) wire.FileInfo {
	var stat unix.Stat_t
	_ = unix.Fstat(fdOf(file), &stat) // without it, the file is of no known kind
	return describeStat(stat)
}

// describeAt describes the entry of a folder that has the given path.
func describeAt(dir *os.File, name string) (wire.FileInfo, error) {
	stat, err := statAt(dir, path.Base(name))
	info := describeStat(stat)
	if err != nil || stat.Mode&unix.S_IFMT != unix.S_IFLNK {
		return info, err
	}
	target, err := os.Readlink(pathOf(dir) + "/" + path.Base(name))
	info.Target = []byte(target)
	if file, err := openPath(name, unix.O_PATH); err == nil {
		info.Mode = describeOpen(file).Mode
		_ = file.Close()
	}
	return info, err
}

// makeDirs makes a folder and those above it. It gives EEXIST for one that is there.
func makeDirs(name string) error {
	makeOne := func(dir *os.File, base string) error { return unix.Mkdirat(fdOf(dir), base, 0o777) }
	err := inParent(name, makeOne)
	if errors.Is(err, unix.ENOENT) {
		if err = makeParents(name); err == nil {
			err = inParent(name, makeOne)
		}
	}
	return err
}

func makeParents(name string) error {
	if err := makeDirs(path.Dir(name)); !errors.Is(err, unix.EEXIST) {
		return err
	}
	return nil
}

func removePath(name string) error {
	err := inParent(name, func(dir *os.File, base string) error {
		if base == "/" {
			return unix.EACCES
		}
		return os.RemoveAll(pathOf(dir) + "/" + base)
	})
	if errors.Is(err, unix.ENOENT) {
		return nil
	}
	return err
}

func movePath(from, to string) error {
	return inParent(from, func(fromDir *os.File, fromBase string) error {
		_, err := statAt(fromDir, fromBase)
		if err == nil {
			err = makeParents(to)
		}
		if err != nil {
			return err
		}
		return inParent(to, func(toDir *os.File, toBase string) error {
			err := unix.Renameat(fdOf(fromDir), fromBase, fdOf(toDir), toBase)
			if !errors.Is(err, unix.EXDEV) {
				return err
			}
			// The home and /tmp are separate mounts. No folder that code can write to has /proc beneath it.
			if err := unix.Access(pathOf(fromDir), unix.W_OK); err != nil {
				return err
			}
			if err := copyOver(fromDir, fromBase, toDir, toBase); err != nil {
				return err
			}
			return removePath(from)
		})
	})
}

// copyOver makes the copy under another name first, so that a failure leaves what was at the destination.
func copyOver(fromDir *os.File, fromBase string, toDir *os.File, toBase string) error {
	staged := fmt.Sprint(".move", rand.Uint64())
	err := copyEntry(fromDir, fromBase, toDir, staged, maxCopyDepth)
	if err == nil {
		err = unix.Renameat(fdOf(toDir), staged, fdOf(toDir), toBase)
	}
	if err != nil {
		_ = os.RemoveAll(pathOf(toDir) + "/" + staged) // the first error says more
	}
	return err
}

// maxCopyDepth bounds the folders that a copy has open.
const maxCopyDepth = 128

// copyEntry keeps modes and times, and follows no link.
func copyEntry(fromDir *os.File, fromBase string, toDir *os.File, toBase string, depth int) error {
	stat, err := statAt(fromDir, fromBase)
	if err != nil {
		return err
	}
	flags := unix.O_WRONLY | unix.O_CREAT | unix.O_EXCL
	switch kind := stat.Mode & unix.S_IFMT; {
	case kind == unix.S_IFLNK:
		target, err := os.Readlink(pathOf(fromDir) + "/" + fromBase)
		return cmp.Or(err, unix.Symlinkat(target, fdOf(toDir), toBase))
	case depth == 0:
		return unix.ENAMETOOLONG
	case kind == unix.S_IFDIR:
		flags, err = unix.O_RDONLY|unix.O_DIRECTORY, unix.Mkdirat(fdOf(toDir), toBase, 0o700)
	case kind != unix.S_IFREG:
		return errNotRegular
	}
	if err != nil {
		return err
	}
	from, err := openAt(fromDir, fromBase, unix.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := openAt(toDir, toBase, flags, 0o600)
	if err != nil {
		return err
	}
	defer to.Close()
	var names []string
	if flags&unix.O_DIRECTORY != 0 {
		names, err = sortedNames(from)
	} else {
		_, err = io.CopyN(to, from, stat.Size)
	}
	for i := 0; i < len(names) && err == nil; i++ {
		err = copyEntry(from, names[i], to, names[i], depth-1)
	}
	if err != nil {
		return err
	}
	return cmp.Or(to.Chmod(fileMode(stat.Mode).Perm()), unix.UtimesNanoAt(fdOf(toDir), toBase, []unix.Timespec{keepTime, stat.Mtim}, unix.AT_SYMLINK_NOFOLLOW))
}

// onPath does an operation that needs only its reply, and describes the entry that is then there.
func (a *awake) onPath(request wire.Request) (reply wire.Reply, err error) {
	err = a.asCode(func() (err error) {
		name := string(request.Path)
		switch request.Op {
		case wire.OpRemove:
			return removePath(name)
		case wire.OpMakeDir:
			err = makeDirs(name)
		case wire.OpMove:
			name, err = string(request.To), movePath(name, string(request.To))
		case wire.OpStat:
		default:
			err = fmt.Errorf("unknown operation %q", request.Op)
		}
		if err != nil {
			return err
		}
		return inParent(name, func(dir *os.File, _ string) (err error) {
			reply.File, err = describeAt(dir, name)
			return err
		})
	})
	return reply, err
}

func (a *awake) read(x *exchange) {
	var file *os.File
	err := a.asCode(func() (err error) {
		file, err = openRegular(string(x.Path), unix.O_RDONLY)
		return err
	})
	if err != nil {
		x.reply(wire.Reply{}, err)
		return
	}
	defer file.Close()
	info := describeOpen(file)
	x.reply(wire.Reply{File: info}, nil)
	x.whenHostLeaves(func() {})
	_, _ = io.CopyBuffer(x.Conn, io.LimitReader(file, info.Size), make([]byte, max(min(info.Size, 128<<10), 1))) // the host counts the bytes
}

// write leaves a file as it was unless all of the new content arrives. It then overwrites it in place, as a program would.
func (a *awake) write(x *exchange) {
	var file, staged *os.File
	name, isNew := string(x.Path), false
	err := a.asCode(func() (err error) {
		if err = makeParents(name); err != nil {
			return err
		}
		if file, err = openRegular(name, unix.O_WRONLY); errors.Is(err, unix.ENOENT) {
			file, err = openRegular(name, unix.O_WRONLY|unix.O_CREAT)
			staged, isNew = file, true
		} else if err == nil {
			staged, err = openPath(path.Dir(name), unix.O_RDWR|unix.O_TMPFILE)
		}
		return err
	})
	closeFiles := func() { _, _ = file.Close(), staged.Close() } // they may be nil, or the same
	defer closeFiles()
	if x.reply(wire.Reply{}, err); err != nil {
		return
	}
	for kind := wire.KindContent; kind == wire.KindContent && err == nil; {
		var part []byte
		if kind, part, err = x.frames.Next(); err == nil {
			_, err = staged.Write(part)
		}
	}
	if err == nil && !isNew {
		err = moveContent(file, staged)
	} else if err != nil && isNew {
		_ = a.asCode(func() error { return errors.Join(file.Truncate(0), removePath(name)) })
	}
	info := describeOpen(file)
	closeFiles()
	x.reply(wire.Reply{File: info}, err)
	_, _ = io.Copy(io.Discard, x.Conn) // the host may still be writing
}

// moveContent frees each part that it has copied, so that the disk needs no more room than it has already.
func moveContent(to, from *os.File) error {
	const partSize = 128 << 10
	size := describeOpen(from).Size
	part := make([]byte, min(size, partSize))
	err := to.Truncate(0)
	for at := int64(0); at < size && err == nil; at += partSize {
		part = part[:min(size-at, partSize)]
		if _, err = from.ReadAt(part, at); err == nil {
			_ = unix.Fallocate(fdOf(from), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, at, partSize) // the write tells if it mattered
			_, err = to.Write(part)
		}
	}
	return err
}

// maxGathered bounds the names of one list, or of one batch of events. The guest's memory is not in the box's limit.
const maxGathered = 16 << 20

func (a *awake) list(x *exchange) {
	var entries []wire.FileInfo
	top, gathered := string(x.Path), 0
	err := a.asCode(func() error {
		return walk(top, "", x.Depth, func(dir *os.File, name string) error {
			if len(entries) == wire.MaxListed {
				return fmt.Errorf("it has more than %d entries, so list fewer levels (%w)", wire.MaxListed, unix.E2BIG)
			}
			if info, err := describeAt(dir, path.Join(top, name)); err == nil {
				info.Path = []byte(name)
				entries, gathered = append(entries, info), gathered+len(top)+len(name)+len(info.Target)
			}
			if gathered > maxGathered {
				return fmt.Errorf("its names are too long, so list fewer levels (%w)", unix.E2BIG)
			}
			return nil
		})
	})
	if x.reply(wire.Reply{}, err); err != nil {
		return
	}
	x.whenHostLeaves(func() {})
	out := bufio.NewWriterSize(x.Conn, 32<<10)
	for _, entry := range entries {
		_, _ = out.Write(wire.AppendJSON(nil, wire.KindEntry, entry))
	}
	_ = out.Flush()
	x.reply(wire.Reply{}, nil)
}

// walk visits the entries of the folder that is at below in top, and goes depth levels down. It enters no link, and
// passes over the inner folders that it can't read.
func walk(top, below string, depth int, visit func(dir *os.File, name string) error) error {
	dir, err := openPath(path.Join(top, below), unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		if below != "" {
			return nil
		}
		return err
	}
	defer dir.Close()
	names, err := sortedNames(dir)
	for _, base := range names {
		if err == nil {
			err = visit(dir, path.Join(below, base))
		}
		if stat, _ := statAt(dir, base); err == nil && depth > 1 && stat.Mode&unix.S_IFMT == unix.S_IFDIR {
			err = walk(top, path.Join(below, base), depth-1, visit)
		}
	}
	return err
}
