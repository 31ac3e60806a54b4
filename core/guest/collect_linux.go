package guest

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"sandbox/core/guest/wire"
)

var (
	errUnreadable = errors.New("can't be read")
	errIrregular  = errors.New("is not a regular file")
	errTooMany    = errors.New("is past the limit on the number of files")
	errTooLarge   = errors.New("is past the limit on the size of files")
	errTooLong    = fmt.Errorf("has a path longer than %d bytes", wire.MaxPathLength)
)

// maxIrregular bounds the entries that a collection remembers without sending them. Any others are reported again by the next.
const maxIrregular = 1000

// collection is one walk of a folder. The request's limits are reduced by what it sends.
type collection struct {
	*workspace
	request wire.Collect
	out     *bufio.Writer
	summary wire.Collected
	device  uint64
	// found counts the entries in the folder, and irregular those that are remembered only so as to be reported once.
	found, irregular int
	// knownPaths are sorted. They are listed when the first folder is skipped.
	knownPaths []string
	// above are the folders that lead to the current entry, and sentAbove says how many of them were sent.
	above     []foundFolder
	sentAbove int
	// linked has the first path of each file with several.
	linked   map[uint64]linkedFile
	mappings func() func(inode uint64) bool
}

type foundFolder struct {
	path string
	stat unix.Stat_t
}

type linkedFile struct {
	path string
	sent bool
}

// collect sends the new and changed entries of a folder beneath the box's root, in order of name.
func (f *workspace) collect(request wire.Collect, out *bufio.Writer) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.collections++
	c := &collection{workspace: f, request: request, out: out, linked: map[uint64]linkedFile{}, mappings: sync.OnceValue(sharedMappings)}
	if dir, stat, err := openFolder(f.root, request.Dir, unix.S_IRWXU); err == nil {
		c.device = stat.Dev
		err = c.walk(dir, request.Dir)
		if err = errors.Join(err, dir.Close()); err != nil {
			c.skipFolder(request.Dir, c.unreadable(err))
		}
	} else if errors.Is(err, unix.ENOENT) {
		_ = unix.Mkdirat(fdOf(f.root), request.Dir, 0o755) // a program that needs the folder will say so
	} else {
		c.skipFolder(request.Dir, c.unreadable(err))
	}
	prefix := request.Dir + "/"
	for path, entry := range f.known {
		if entry.seenIn != f.collections && c.summary.Failure == "" && strings.HasPrefix(path, prefix) {
			c.forget(path)
		}
	}
	if request.Empty && c.found > 0 {
		_ = f.removeAll(f.root, request.Dir, request.Dir)
		_ = unix.Mkdirat(fdOf(f.root), request.Dir, 0o755)
	}
	if request.Mirror {
		f.settle()
	}
	_, _ = out.Write(wire.AppendJSON(nil, wire.KindCollected, c.summary))
}

func (c *collection) relative(path string) string {
	return strings.TrimPrefix(path, c.request.Dir+"/")
}

func (c *collection) forget(path string) {
	if delete(c.known, path); c.request.Removals {
		_, _ = c.out.Write(wire.Append(nil, wire.KindRemove, []byte(c.relative(path))))
	}
}

// unreadable gives the reason for skipping an entry. If the guest is short of something, the entry is not to blame, and the
// whole collection fails.
func (c *collection) unreadable(err error) error {
	var errno unix.Errno
	if errors.As(err, &errno) && (errno == unix.EMFILE || errno == unix.ENFILE || errno == unix.ENOMEM) {
		c.summary.Failure = errno.Error()
	}
	return errUnreadable
}

// skipFolder leaves the host's copy of a folder as it is.
func (c *collection) skipFolder(path string, why error) {
	c.summary.Skip(c.relative(path), why.Error())
	if c.knownPaths == nil {
		c.knownPaths = slices.Sorted(maps.Keys(c.known))
	}
	first, _ := slices.BinarySearch(c.knownPaths, path+"/")
	end, _ := slices.BinarySearch(c.knownPaths, path+"0") // which is the next byte
	for _, known := range c.knownPaths[first:end] {
		if entry := c.known[known]; entry != nil {
			entry.seenIn = c.collections
		}
	}
}

func (c *collection) walk(dir *os.File, dirPath string) error {
	names, err := sortedNames(dir)
	c.found += len(names)
	for _, name := range names {
		if c.summary.Failure != "" {
			break
		}
		if c.request.NoCaches && wire.IsCache(name) {
			continue
		}
		path := dirPath + "/" + name
		if err := c.visit(dir, name, path); err != nil {
			c.summary.Skip(c.relative(path), err.Error())
		}
		if entry := c.known[path]; entry != nil {
			entry.seenIn = c.collections
		}
	}
	return err
}

func (c *collection) visit(dir *os.File, name, path string) error {
	stat, err := statAt(dir, name)
	if err != nil {
		return c.unreadable(err)
	}
	if len(path) > wire.MaxPathLength {
		return errTooLong
	}
	known := c.known[path]
	if known != nil && known.stat.Mode&unix.S_IFMT != stat.Mode&unix.S_IFMT {
		c.forget(path)
		known = nil
	}
	switch kind := stat.Mode & unix.S_IFMT; {
	case kind == unix.S_IFDIR:
		return c.visitFolder(dir, name, path, &stat, known)
	case kind == unix.S_IFREG:
		return c.visitFile(dir, name, path, &stat, known)
	case kind == unix.S_IFLNK && c.request.Tree:
		return c.visitLink(dir, name, path, &stat, known)
	case known != nil:
		return nil // the host sent it, or has been told of it
	}
	if c.irregular++; c.irregular <= maxIrregular {
		c.known[path] = &knownEntry{stat: stat}
	}
	return errIrregular
}

// attributesDiffer compares the attributes that the host asked about.
func (c *collection) attributesDiffer(known *knownEntry, stat *unix.Stat_t) bool {
	return known == nil || c.request.Tree && known.stat.Mode != stat.Mode || c.request.Mirror && known.stat.Mtim != stat.Mtim
}

func (c *collection) visitFolder(parent *os.File, name, path string, stat *unix.Stat_t, known *knownEntry) error {
	if stat.Dev != c.device {
		return nil // a mounted folder is the host's
	}
	if len(c.above) >= c.request.MaxDepth {
		return fmt.Errorf("is more than %d folders deep", c.request.MaxDepth)
	}
	c.above = append(c.above, foundFolder{path, *stat})
	defer func() {
		c.above = c.above[:len(c.above)-1]
		c.sentAbove = min(c.sentAbove, len(c.above))
	}()
	if c.attributesDiffer(known, stat) {
		if err := c.sendFolders(); err != nil {
			c.skipFolder(path, err)
			return nil
		}
	}
	if err := inFolder(parent, name, func(dir *os.File) error { return c.walk(dir, path) }); err != nil {
		c.skipFolder(path, c.unreadable(err))
	}
	return nil
}

// sendFolders sends the folders above the current entry, so that each comes before what is in it.
func (c *collection) sendFolders() error {
	for ; c.request.Tree && c.sentAbove < len(c.above); c.sentAbove++ {
		folder := &c.above[c.sentAbove]
		if err := c.sendHeader(folder.path, &folder.stat, 0, wire.Attributes{}); err != nil {
			return err
		}
		c.known[folder.path] = &knownEntry{stat: folder.stat}
	}
	return nil
}

func (c *collection) send(path string, stat *unix.Stat_t, size int64, attributes wire.Attributes) error {
	if size > c.request.MaxBytes {
		return errTooLarge
	}
	if err := c.sendFolders(); err != nil {
		return err
	}
	return c.sendHeader(path, stat, size, attributes)
}

func (c *collection) sendHeader(path string, stat *unix.Stat_t, size int64, attributes wire.Attributes) error {
	if c.request.MaxFiles == 0 {
		return errTooMany
	}
	c.request.MaxFiles--
	c.request.MaxBytes -= size
	_, err := c.out.Write(wire.AppendJSON(nil, wire.KindFile, headerOf(c.relative(path), stat, size, attributes)))
	if err != nil {
		c.summary.Failure = err.Error() // the host is gone, so the rest of the walk would be wasted
	}
	return err
}

func headerOf(path string, stat *unix.Stat_t, size int64, attributes wire.Attributes) wire.FileHeader {
	const limit = math.MaxInt64/int64(time.Second) - 1
	attributes.Mode, attributes.ModTime = fileMode(stat.Mode), min(max(stat.Mtim.Sec, -limit), limit)*int64(time.Second)+stat.Mtim.Nsec
	return wire.FileHeader{Path: []byte(path), Size: size, Executable: stat.Mode&unix.S_IXUSR != 0, Attributes: &attributes}
}

func readLink(dir *os.File, name string, stat *unix.Stat_t) ([]byte, error) {
	target := make([]byte, min(stat.Size+1, wire.MaxPathLength))
	n, err := unix.Readlinkat(fdOf(dir), name, target)
	if err != nil {
		return nil, errUnreadable
	}
	return target[:n], nil
}

func (c *collection) visitLink(dir *os.File, name, path string, stat *unix.Stat_t, known *knownEntry) error {
	target, err := readLink(dir, name, stat)
	if err != nil {
		return err
	}
	if !c.attributesDiffer(known, stat) && known.target == string(target) {
		return nil
	}
	if err = c.send(path, stat, 0, wire.Attributes{Target: target}); err == nil {
		c.known[path] = &knownEntry{stat: *stat, target: string(target)}
	}
	return err
}

func (c *collection) visitFile(dir *os.File, name, path string, stat *unix.Stat_t, known *knownEntry) (err error) {
	if first, found := c.linked[stat.Ino]; found {
		if first.sent || known == nil || known.sameAs != first.path || known.stat.Ino != stat.Ino {
			err = c.send(path, stat, 0, wire.Attributes{SameAs: []byte(c.relative(first.path))})
		}
		if err == nil {
			c.known[path] = &knownEntry{stat: *stat, hash: c.known[first.path].hash, sameAs: first.path}
		}
		return err
	}
	room := c.request.MaxFiles
	if known == nil || !c.isUnchanged(known, stat) {
		err = c.readFile(dir, name, path, stat, known)
	}
	if err == nil && c.request.Mirror && stat.Nlink > 1 {
		c.linked[stat.Ino] = linkedFile{path: path, sent: c.request.MaxFiles < room}
	}
	return err
}

// readFile compares a file with what the host has, and sends what differs.
func (c *collection) readFile(dir *os.File, name, path string, stat *unix.Stat_t, known *knownEntry) error {
	file, err := openForReading(dir, name, stat)
	if err != nil {
		return c.unreadable(err)
	}
	defer file.Close()
	entry := &knownEntry{}
	if c.request.Mirror {
		entry.inUse = c.watchAccess(dir, name, stat) != nil
	}
	if stat = &entry.stat; unix.Fstat(fdOf(file), stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return errUnreadable
	}
	// A file that was replaced is no longer a hard link of any other, even if its content is the same.
	same := known != nil && known.stat.Size == stat.Size && (!c.request.Mirror || known.stat.Ino == stat.Ino)
	if same {
		entry.hash, err = c.copyAndHash(io.Discard, io.NewSectionReader(file, 0, stat.Size))
		same = err == nil && entry.hash == known.hash
	}
	switch {
	case same && !c.attributesDiffer(known, stat) && (!c.request.Mirror || !known.supplied || stat.Nlink == 1):
		entry.supplied = known.supplied
	case same && c.request.Mirror && !known.supplied:
		err = c.send(path, stat, 0, wire.Attributes{SameAs: []byte(c.relative(path))})
	default:
		if err = c.send(path, stat, stat.Size, wire.Attributes{}); err == nil {
			entry.hash, _ = c.copyAndHash(c.out, padded(file, stat.Size))
		}
	}
	if err != nil {
		return err
	}
	// A writer may have been stopped in the middle of a write, which has set the times already.
	if c.request.Mirror && mayHaveWriter(file) && (!same || c.mappings()(stat.Ino)) {
		entry.inUse = true
	}
	c.recordFile(path, entry)
	return nil
}

// openForReading opens a file whatever its mode, and leaves its access time alone.
func openForReading(dir *os.File, name string, stat *unix.Stat_t) (*os.File, error) {
	const flags = unix.O_RDONLY | unix.O_NONBLOCK | unix.O_NOATIME
	if stat.Mode&unix.S_IRUSR != 0 {
		return openAt(dir, name, flags, 0)
	}
	if err := chmodAt(dir, name, stat.Mode|unix.S_IRUSR); err != nil {
		return nil, err
	}
	file, err := openAt(dir, name, flags, 0)
	if restoreErr := chmodAt(dir, name, stat.Mode); err == nil && restoreErr != nil {
		return nil, errors.Join(restoreErr, file.Close())
	}
	return file, err
}

// padded has exactly size bytes. A background process may shrink a file while it is being stopped, and the stream must
// carry the announced size. The next call sends the file again.
func padded(file *os.File, size int64) io.Reader {
	return io.LimitReader(io.MultiReader(io.NewSectionReader(file, 0, size), zeros{}), size)
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}
