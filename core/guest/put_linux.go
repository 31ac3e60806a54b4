package guest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"sandbox/core/guest/wire"
)

// incomingTree is the state of the entries that the host is sending.
type incomingTree struct {
	// folders get their modes and times last, because writing in a folder needs access to it and changes its time.
	folders map[string]folderAttributes
	// failure is the first one. The rest of the tree is skipped after it.
	failure error
}

type folderAttributes struct {
	permissions uint32
	modTime     unix.Timespec
}

var keepTime = unix.Timespec{Nsec: unix.UTIME_OMIT}

func (t *incomingTree) setFolder(path string, attributes folderAttributes) {
	if t.folders == nil {
		t.folders = map[string]folderAttributes{}
	}
	t.folders[path] = attributes
}

// put writes an entry. The failure of one that is part of a tree is kept for endTree, and the box lives on.
func (f *workspace) put(header wire.FileHeader, stream io.Reader) error {
	name := string(header.Path)
	if header.Attributes == nil {
		return f.putWhole(name, io.LimitReader(stream, header.Size))
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	content := &contentReader{frames: wire.Reader{Reader: stream}, left: header.Size}
	if f.incoming.failure == nil {
		f.incoming.failure = describePut(name, f.write(name, header.Attributes, unix.NsecToTimespec(header.Attributes.ModTime), content))
	}
	_, err := io.Copy(io.Discard, content)
	return err
}

// putWhole writes a file that is not part of a tree.
func (f *workspace) putWhole(name string, content io.Reader) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	// A script that was sent without a mode should be able to run.
	err := errors.Join(f.write(name, &wire.Attributes{Mode: 0o755}, keepTime, content), f.finishFolders())
	if err == nil {
		f.known[name].supplied = true
	}
	if errors.Is(err, unix.ENOSPC) {
		return errors.New(`the files don't fit on the box's disk: send less, or send a larger "disk" (--disk on the command line)`)
	}
	return describePut(name, err)
}

func describePut(name string, err error) error {
	if err != nil {
		return fmt.Errorf("put %.100q in the box: %w", name, err)
	}
	return nil
}

// contentReader reads a file's content frames. It ends early if the host abandons the file.
type contentReader struct {
	frames wire.Reader
	left   int64
	part   []byte
}

func (r *contentReader) Read(p []byte) (n int, err error) {
	if len(r.part) == 0 && r.left > 0 {
		if _, r.part, err = r.frames.Next(); err != nil {
			return 0, err
		}
		r.left -= int64(len(r.part))
	}
	if len(r.part) == 0 {
		r.left = 0
		return 0, io.EOF
	}
	n = copy(p, r.part)
	r.part = r.part[n:]
	return n, nil
}

func (f *workspace) write(name string, attributes *wire.Attributes, modTime unix.Timespec, content io.Reader) error {
	if attributes.Mode.IsDir() {
		dir, err := f.makeFolders(name)
		if err != nil {
			return err
		}
		f.incoming.setFolder(name, folderAttributes{unixPermissions(attributes.Mode), modTime})
		return dir.Close()
	}
	dir, err := f.makeFolders(path.Dir(name))
	if err != nil {
		return err
	}
	defer dir.Close()
	base, entry := path.Base(name), &knownEntry{target: string(attributes.Target)}
	switch {
	case attributes.Mode&fs.ModeSymlink != 0:
		if err = f.removeAll(dir, base, name); err == nil {
			err = unix.Symlinkat(entry.target, fdOf(dir), base)
		}
	case attributes.SameAs != nil:
		err = f.hardLink(dir, name, string(attributes.SameAs), entry)
	default:
		entry.hash, err = f.writeFile(dir, name, unixPermissions(attributes.Mode), content)
	}
	if err == nil {
		err = unix.UtimesNanoAt(fdOf(dir), base, []unix.Timespec{keepTime, modTime}, unix.AT_SYMLINK_NOFOLLOW)
	}
	if err == nil {
		entry.stat, err = statAt(dir, base)
	}
	if err != nil {
		_ = f.removeAll(dir, base, name) // part of a file must not keep the disk full
		return err
	}
	// A file that was overwritten in place may still be mapped.
	entry.inUse = f.known[name] != nil && f.known[name].inUse
	f.recordFile(name, entry)
	return nil
}

// writeFile overwrites a file in place where it can, so that a program which has it open sees the new content.
func (f *workspace) writeFile(dir *os.File, name string, permissions uint32, content io.Reader) (uint64, error) {
	var file *os.File
	base := path.Base(name)
	if stat, err := statAt(dir, base); err == nil && stat.Mode&unix.S_IFMT == unix.S_IFREG && stat.Nlink == 1 {
		file, _ = openAt(dir, base, unix.O_WRONLY|unix.O_TRUNC|unix.O_NONBLOCK, 0) // one that is read-only or running is replaced
	}
	if file == nil {
		err := f.removeAll(dir, base, name)
		if err == nil {
			file, err = openAt(dir, base, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, 0o600)
		}
		if err != nil {
			return 0, err
		}
	}
	var hash uint64
	var err error
	if sent, ok := content.(sentFile); ok {
		err = sent.copyTo(file) // a build is never collected, so it needs no hash
	} else {
		hash, err = f.copyAndHash(file, content)
	}
	return hash, errors.Join(err, unix.Fchmod(fdOf(file), permissions), file.Close())
}

func (f *workspace) hardLink(dir *os.File, name, original string, entry *knownEntry) error {
	from, err := f.makeFolders(path.Dir(original))
	if err != nil {
		return err
	}
	defer from.Close()
	if known := f.known[original]; known != nil {
		entry.hash = known.hash
	}
	if err := f.removeAll(dir, path.Base(name), name); err != nil {
		return err
	}
	return unix.Linkat(fdOf(from), path.Base(original), fdOf(dir), path.Base(name), 0)
}

func (f *workspace) makeFolders(name string) (*os.File, error) { return f.openForWriting(name, true) }

// openForWriting opens a folder, and makes it and those above it writable until finishFolders.
func (f *workspace) openForWriting(name string, create bool) (*os.File, error) {
	dir, err := openAt(f.root, ".", unix.O_PATH, 0)
	if err != nil {
		return nil, err
	}
	var walked string
	for part := range strings.SplitSeq(name, "/") {
		walked = path.Join(walked, part)
		next, stat, err := openFolder(dir, part, unix.S_IRWXU)
		if create && f.foldersReplaceFiles && errors.Is(err, unix.ENOTDIR) && f.removeAll(dir, part, walked) == nil {
			err = unix.ENOENT
		}
		made := create && errors.Is(err, unix.ENOENT)
		if made {
			if err = unix.Mkdirat(fdOf(dir), part, 0o755); err == nil {
				next, stat, err = openFolder(dir, part, unix.S_IRWXU)
			}
		}
		_ = dir.Close()
		if dir = next; err != nil {
			return nil, err
		}
		if _, pending := f.incoming.folders[walked]; !pending && (made || stat.Mode&unix.S_IRWXU != unix.S_IRWXU) {
			f.incoming.setFolder(walked, folderAttributes{stat.Mode, keepTime})
		}
	}
	return dir, nil
}

// finishFolders gives the folders their modes and times, each before the one that it is in.
func (f *workspace) finishFolders() (failure error) {
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(f.incoming.folders))) {
		failure = errors.Join(failure, f.finishFolder(name, f.incoming.folders[name]))
	}
	f.incoming.folders = nil
	return failure
}

func (f *workspace) finishFolder(name string, attributes folderAttributes) error {
	parent, err := f.openForWriting(path.Dir(name), false)
	if err != nil {
		return err
	}
	defer parent.Close()
	base, entry := path.Base(name), &knownEntry{}
	err = errors.Join(chmodAt(parent, base, attributes.permissions),
		unix.UtimesNanoAt(fdOf(parent), base, []unix.Timespec{keepTime, attributes.modTime}, unix.AT_SYMLINK_NOFOLLOW))
	if err == nil {
		entry.stat, err = statAt(parent, base)
		f.known[name] = entry
	}
	return err
}

// remove deletes an entry and all beneath it.
func (f *workspace) remove(name string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	dir, err := f.openForWriting(path.Dir(name), false)
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) {
		return nil
	}
	if err != nil {
		return err
	}
	defer dir.Close()
	return f.removeAll(dir, path.Base(name), name)
}

// endTree completes the entries that the host has sent, and returns the frame that answers it.
func (f *workspace) endTree() []byte {
	f.mu.Lock()
	defer f.mu.Unlock()
	var result wire.TreeResult
	if err := errors.Join(f.incoming.failure, f.finishFolders()); err != nil {
		result = wire.TreeResult{Failure: err.Error(), DiskFull: errors.Is(err, unix.ENOSPC)}
	}
	f.incoming.failure = nil
	f.settle()
	return wire.AppendJSON(nil, wire.KindTreeEnd, result)
}
