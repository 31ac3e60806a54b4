package guest

import (
	"errors"
	"hash/maphash"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"

	"sandbox/core/guest/wire"
)

// workspace is the box's own files. Each path is opened one name at a time and no link is followed, so nothing that
// code made can lead outside.
type workspace struct {
	// mu is held for each operation: the host puts files from one goroutine, and steps report from others.
	mu   sync.Mutex
	root *os.File
	changeTracker
	incoming incomingTree
	buffer   []byte
	// foldersReplaceFiles is set in a view, where the host's folder may have a file or a link at a restored folder's path.
	foldersReplaceFiles bool
}

func openWorkspace(dir string) (*workspace, error) {
	root, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	f := &workspace{root: root, changeTracker: newChangeTracker(fdOf(root))}
	for _, name := range []string{wire.WorkDir, wire.HomeDir, wire.SupportDir, wire.OutputsDir, wire.BuildDir} {
		if err := unix.Mkdirat(fdOf(root), name, 0o755); err != nil && !errors.Is(err, unix.EEXIST) {
			return nil, err
		}
	}
	return f, nil
}

// copyAndHash copies content to its end.
func (f *workspace) copyAndHash(to io.Writer, content io.Reader) (uint64, error) {
	if f.buffer == nil {
		f.buffer = make([]byte, 128<<10)
	}
	var hash maphash.Hash
	hash.SetSeed(f.seed)
	_, err := io.CopyBuffer(io.MultiWriter(to, &hash), content, f.buffer)
	return hash.Sum64(), err
}

func fdOf(file *os.File) int { return int(file.Fd()) }

func openAt(dir *os.File, name string, flags int, mode uint32) (*os.File, error) {
	fd, err := unix.Openat(fdOf(dir), name, flags|unix.O_NOFOLLOW|unix.O_CLOEXEC, mode)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}

func statAt(dir *os.File, name string) (stat unix.Stat_t, err error) {
	err = unix.Fstatat(fdOf(dir), name, &stat, unix.AT_SYMLINK_NOFOLLOW)
	return stat, err
}

// chmodAt goes by way of a descriptor, because fchmodat would follow a link.
func chmodAt(dir *os.File, name string, mode uint32) error {
	file, err := openAt(dir, name, unix.O_PATH, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	return unix.Chmod("/proc/self/fd/"+strconv.Itoa(fdOf(file)), mode&permissionBits)
}

// openFolder opens a folder, and first gives its owner the access that it lacks. It returns the folder's earlier state.
func openFolder(parent *os.File, name string, access uint32) (*os.File, unix.Stat_t, error) {
	stat, err := statAt(parent, name)
	if err == nil && stat.Mode&unix.S_IFMT == unix.S_IFDIR && stat.Mode&access != access {
		err = chmodAt(parent, name, stat.Mode|access)
	}
	if err != nil {
		return nil, stat, err
	}
	dir, err := openAt(parent, name, unix.O_RDONLY|unix.O_DIRECTORY, 0)
	return dir, stat, err
}

func sortedNames(dir *os.File) ([]string, error) {
	names, err := dir.Readdirnames(-1)
	slices.Sort(names)
	return names, err
}

const permissionBits = 0o7777

var specialBits = [...]struct {
	mode fs.FileMode
	unix uint32
}{{fs.ModeSetuid, unix.S_ISUID}, {fs.ModeSetgid, unix.S_ISGID}, {fs.ModeSticky, unix.S_ISVTX}}

func unixPermissions(mode fs.FileMode) uint32 {
	bits := uint32(mode.Perm())
	for _, special := range specialBits {
		if mode&special.mode != 0 {
			bits |= special.unix
		}
	}
	return bits
}

func fileMode(bits uint32) fs.FileMode {
	mode := fs.FileMode(bits).Perm()
	for _, special := range specialBits {
		if bits&special.unix != 0 {
			mode |= special.mode
		}
	}
	switch bits & unix.S_IFMT {
	case unix.S_IFREG:
	case unix.S_IFDIR:
		mode |= fs.ModeDir
	case unix.S_IFLNK:
		mode |= fs.ModeSymlink
	default:
		mode |= fs.ModeIrregular
	}
	return mode
}
