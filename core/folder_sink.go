package core

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// FolderOptions say how a [FolderSink] saves. By default it replaces nothing and makes nothing executable.
type FolderOptions struct {
	// Replace overwrites a file of the same name. Otherwise the new file gets a free name, such as "report (1).csv".
	Replace bool
	// KeepExecutable keeps a file's executable bit.
	KeepExecutable bool
	// KeepMetadata keeps a file's permissions, within the umask, and its modification time.
	KeepMetadata bool
}

// FolderSink is a [FileSink] for a folder on the host. It never writes outside the folder, makes no link that leads out of
// it, and gives a file its name only once it is complete. It is not safe for concurrent use.
type FolderSink struct {
	root    *os.Root
	options FolderOptions
	// names has the name under which each entry was saved, unless the sink replaces files.
	names map[string]string
	// originals has the name of a saved file for each [Entry.ContentID].
	originals map[string]string
}

// OpenFolderSink makes the folder if it does not exist.
func OpenFolderSink(dir string, options FolderOptions) (*FolderSink, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	return &FolderSink{root: root, options: options, names: map[string]string{}, originals: map[string]string{}}, nil
}

// Dir is the folder's absolute path.
func (s *FolderSink) Dir() string { return s.root.Name() }

// Close releases the folder.
func (s *FolderSink) Close() error { return s.root.Close() }

// Save implements [FileSink].
func (s *FolderSink) Save(entry Entry, content io.Reader) (savedAt string, err error) {
	if err := CheckPath(entry.Path); err != nil {
		return "", fmt.Errorf("its path %w", err)
	}
	var name string
	switch entry.Mode.Type() {
	case 0:
		name, err = s.saveFile(entry, content)
	case fs.ModeDir:
		mode := fs.ModePerm
		if s.options.KeepMetadata {
			mode = entry.Mode.Perm() | 0o700 // its files are still to come
		}
		name, err = s.makeFolder(entry.Path, mode)
	case fs.ModeSymlink:
		name, err = s.saveLink(entry)
	default:
		err = errors.New("it is not a file, a folder or a link")
	}
	if err != nil {
		return "", withoutTemporaryName(err)
	}
	if !s.options.Replace {
		s.names[entry.Path] = name
	}
	if entry.ContentID != "" {
		s.originals[entry.ContentID] = name
	}
	return filepath.Join(s.Dir(), filepath.FromSlash(name)), nil
}

// SaveFile saves a file whose content is in memory, such as a figure.
func (s *FolderSink) SaveFile(file File) (savedAt string, err error) {
	data, err := file.Bytes()
	if err != nil {
		return "", err
	}
	return s.Save(Entry{Path: file.Path, Mode: 0o666, Size: Size(len(data))}, bytes.NewReader(data))
}

// withoutTemporaryName keeps only the cause of a failure. Whoever reports it names the entry.
func withoutTemporaryName(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	}
	if failed, ok := errors.AsType[*os.LinkError](err); ok {
		return failed.Err
	}
	return err
}

// makeFolder gives the name that a folder has on the host. New files join those of a folder that is there already.
func (s *FolderSink) makeFolder(dir string, mode fs.FileMode) (string, error) {
	if dir == "." {
		return dir, nil
	}
	if name, ok := s.names[dir]; ok {
		return name, nil
	}
	wanted, err := s.makeParent(dir)
	if err != nil {
		return "", err
	}
	claim := func(name string) error {
		err := s.root.Mkdir(name, mode)
		if errors.Is(err, fs.ErrExist) && s.isFolder(name) {
			return nil
		}
		return err
	}
	if s.options.Replace {
		// Through a link, a file would replace one that has another name.
		if err = claim(wanted); errors.Is(err, fs.ErrExist) {
			err = fmt.Errorf("a file or a link is in the place of the folder %q", wanted)
		}
		return wanted, err
	}
	name, err := claimFreeName(wanted, claim)
	if err == nil {
		s.names[dir] = name
	}
	return name, err
}

// makeParent makes the folders above an entry, and gives the name that the entry would have in them.
func (s *FolderSink) makeParent(name string) (string, error) {
	dir, err := s.makeFolder(path.Dir(name), fs.ModePerm)
	return path.Join(dir, path.Base(name)), err
}

// isFolder is false for a link to a folder.
func (s *FolderSink) isFolder(name string) bool {
	info, err := s.root.Lstat(name)
	return err == nil && info.IsDir()
}

func temporaryName(beside string) string {
	return path.Join(path.Dir(beside), ".sandbox-"+rand.Text()+".part")
}

func (s *FolderSink) saveFile(entry Entry, content io.Reader) (string, error) {
	wanted, err := s.makeParent(entry.Path)
	if err != nil {
		return "", err
	}
	temporary := temporaryName(wanted)
	defer func() { _ = s.root.Remove(temporary) }() // after a rename there is nothing to remove
	if err := s.write(temporary, entry, content); err != nil {
		return "", err
	}
	if s.options.Replace {
		// A rename replaces a link instead of following it, and never writes to the old file.
		return wanted, s.root.Rename(temporary, wanted)
	}
	return claimFreeName(wanted, func(name string) error { return s.renameIfFree(temporary, name) })
}

func (s *FolderSink) write(name string, entry Entry, content io.Reader) error {
	// As copies, a box's hard links could take thousands of times its disk limit.
	if original, saved := s.originals[entry.ContentID]; saved && s.root.Link(original, name) == nil {
		return nil
	}
	mode := fs.FileMode(0o666)
	switch {
	case s.options.KeepMetadata:
		mode = entry.Mode.Perm()
	case s.options.KeepExecutable && entry.Mode&0o111 != 0:
		mode = 0o777
	}
	file, err := s.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if _, err = io.CopyN(file, content, int64(entry.Size)); errors.Is(err, io.EOF) {
		err = errors.New("only a part of it arrived")
	}
	if err = errors.Join(err, file.Close()); err != nil || !s.options.KeepMetadata {
		return err
	}
	return s.root.Chtimes(name, time.Time{}, entry.ModTime)
}

// renameIfFree gives [fs.ErrExist] if the name is taken, even by another process at the same moment.
func (s *FolderSink) renameIfFree(temporary, name string) error {
	if err := s.root.Link(temporary, name); err == nil || errors.Is(err, fs.ErrExist) {
		return err
	}
	// Some file systems, such as exFAT, have no hard links. There an empty file reserves the name.
	reserved, err := s.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err = errors.Join(reserved.Close(), s.root.Rename(temporary, name)); err != nil {
		_ = s.root.Remove(name)
	}
	return err
}

// claimFreeName tries "a.csv", then "a (1).csv" and so on, for as long as claim says that the name is taken.
func claimFreeName(wanted string, claim func(name string) error) (string, error) {
	// A leading dot does not start an extension, and ".tar.gz" is one extension.
	base := strings.TrimLeft(path.Base(wanted), ".")
	extension := path.Ext(base)
	if strings.HasSuffix(base, ".tar"+extension) {
		extension = ".tar" + extension
	}
	name := wanted
	for n := 1; ; n++ {
		if err := claim(name); !errors.Is(err, fs.ErrExist) {
			return name, err
		}
		name = fmt.Sprintf("%s (%d)%s", strings.TrimSuffix(wanted, extension), n, extension)
	}
}

func (s *FolderSink) saveLink(entry Entry) (string, error) {
	wanted, err := s.makeParent(entry.Path)
	if err != nil {
		return "", err
	}
	if !s.staysInside(wanted, entry.Target) {
		return "", errors.New("it is a link that could lead out of the folder")
	}
	if s.options.Replace {
		temporary := temporaryName(wanted)
		defer func() { _ = s.root.Remove(temporary) }() // after a rename there is nothing to remove
		if err := s.root.Symlink(entry.Target, temporary); err != nil {
			return "", err
		}
		return wanted, s.root.Rename(temporary, wanted)
	}
	target := path.Join(path.Dir(wanted), entry.Target)
	if _, err := s.root.Lstat(target); err == nil && !s.isFolder(target) && s.names[path.Join(path.Dir(entry.Path), entry.Target)] != target {
		return "", errors.New("it is a link whose target's name belongs to an older file")
	}
	return claimFreeName(wanted, func(name string) error { return s.root.Symlink(entry.Target, name) })
}

// staysInside reports whether a link leads to a place in the folder, whichever other links are saved before or after it.
// After a link, ".." goes somewhere else than its text says. So it may only start a target, and only beneath real folders.
func (s *FolderSink) staysInside(link, target string) bool {
	parts := slices.DeleteFunc(strings.Split(target, "/"), func(part string) bool { return part == "" || part == "." })
	for len(parts) > 0 && parts[0] == ".." {
		parts = parts[1:]
	}
	reached := path.Join(path.Dir(link), target)
	if target == "" || path.IsAbs(target) || filepath.VolumeName(target) != "" || strings.Contains(target, `\`) ||
		slices.Contains(parts, "..") || !filepath.IsLocal(reached) {
		return false
	}
	for dir := path.Dir(link); dir != "."; dir = path.Dir(dir) {
		if !s.isFolder(dir) {
			return false
		}
	}
	// The user may keep a link of their own in the folder, which leads out.
	_, err := s.root.Stat(reached)
	return err == nil || errors.Is(err, fs.ErrNotExist)
}
