package sessionstore

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sandbox/core"
)

// edit returns the files for a change. They have no revision until they are committed.
func (s *Session) edit() map[string]File {
	if !s.edited {
		s.Files = maps.Clone(s.Files)
	}
	s.edited, s.changed, s.Revision = true, true, ""
	return s.Files
}

// Snapshot returns the files as they are now. Later changes to the session leave it alone, and so must the caller.
func (s *Session) Snapshot() map[string]File {
	s.edited = false
	return s.Files
}

// OpenContent opens a regular file.
func (s *Session) OpenContent(file File) (io.ReadCloser, error) {
	if file.Size == 0 {
		return io.NopCloser(strings.NewReader("")), nil
	}
	name := filepath.Join(s.dir, filepath.Base(file.Blob))
	blob, err := os.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, damaged(name)
	}
	if err != nil {
		return nil, unreadable(s.store.Dir, err)
	}
	if info, err := blob.Stat(); err != nil || core.Size(info.Size()) != file.Size {
		_ = blob.Close()
		return nil, damaged(name)
	}
	return blob, nil
}

// Read gives a file's content.
func (s *Session) Read(name string) ([]byte, error) {
	content, err := s.OpenContent(s.Files[name])
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(content)
}

// Visit passes one entry to visit, with its content if it is a regular file.
func (s *Session) Visit(name string, visit func(core.Entry, io.Reader) error) error {
	file := s.Files[name]
	if !file.Mode.IsRegular() {
		return visit(file.Entry(name), nil)
	}
	content, err := s.OpenContent(file)
	if err != nil {
		return err
	}
	defer content.Close()
	return visit(file.Entry(name), content)
}

// Walk visits the entry at a path and all beneath it, each folder before what is in it. An empty path is the whole folder.
func (s *Session) Walk(ctx context.Context, name string, visit func(core.Entry, io.Reader) error) error {
	names, err := s.beneath(name)
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := ctx.Err(); err != nil {
			return err
		}
		err := s.Visit(name, func(entry core.Entry, content io.Reader) error {
			entry.ContentID = s.Files[name].Blob
			return visit(entry, content)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) beneath(top string) ([]string, error) {
	if _, found := s.Files[top]; !found && top != "" {
		return nil, core.Errorf(core.ErrNotFound, "the session %q has no file %.100q: list its files to see their paths", s.Name, top)
	}
	var names []string
	for name := range s.Files {
		if top == "" || name == top || strings.HasPrefix(name, top+"/") {
			names = append(names, name)
		}
	}
	// With the slash sorted first, nothing comes between a folder and what is in it.
	slices.SortFunc(names, func(a, b string) int {
		return strings.Compare(strings.ReplaceAll(a, "/", "\x00"), strings.ReplaceAll(b, "/", "\x00"))
	})
	return names, nil
}

// Write saves a file of the given size.
func (s *Session) Write(name string, content io.Reader, size int64) error {
	return s.Put(core.Entry{Path: name, Mode: DefaultMode, ModTime: time.Now(), Size: core.Size(size)}, content)
}

// Add is [Session.Put] for an upload. It makes the folders above the entry, and refuses to replace a folder with a file
// or to write through a link.
func (s *Session) Add(entry core.Entry, content io.Reader) error {
	if old, found := s.Files[entry.Path]; found && old.Mode.IsDir() != entry.Mode.IsDir() {
		return clash(entry.Path)
	}
	for dir := path.Dir(entry.Path); dir != "."; dir = path.Dir(dir) {
		if parent, found := s.Files[dir]; found && !parent.Mode.IsDir() {
			return clash(dir)
		}
	}
	if entry.ModTime.IsZero() {
		entry.ModTime = time.Now()
	}
	for dir := path.Dir(entry.Path); dir != "." && !s.Files[dir].Mode.IsDir(); dir = path.Dir(dir) {
		s.edit()[dir] = File{Mode: fs.ModeDir | DefaultMode, ModTime: time.Now().UnixNano()}
	}
	return s.Put(entry, content)
}

func clash(name string) error {
	return core.Errorf(core.ErrBadRequest, "%.100q is both a file and a folder: rename one, or delete it from the session", name)
}

// Put saves an entry. The size of a regular file may be -1, for content that is read to its end.
func (s *Session) Put(entry core.Entry, content io.Reader) (err error) {
	file := File{Mode: entry.Mode, ModTime: entry.ModTime.UnixNano(), Target: entry.Target}
	if entry.Mode.IsRegular() {
		file.Blob, s.changed = strings.ToLower(rand.Text()), true
		if file.Size, err = s.writeBlob(file.Blob, entry, content); err != nil {
			return err
		}
	}
	if old, found := s.Files[entry.Path]; !found || old != file {
		s.edit()[entry.Path] = file
	}
	return nil
}

// PutSameAs saves a regular file that has the content of another, as a hard link does, or that keeps its own.
func (s *Session) PutSameAs(entry core.Entry, original string) error {
	file, found := s.Files[original]
	if !found || !file.Mode.IsRegular() {
		return fmt.Errorf("%.100q is a hard link to a file that the session does not keep", entry.Path)
	}
	if file.Mode, file.ModTime = entry.Mode, entry.ModTime.UnixNano(); s.Files[entry.Path] != file {
		s.edit()[entry.Path] = file
	}
	return nil
}

func (s *Session) writeBlob(name string, entry core.Entry, content io.Reader) (core.Size, error) {
	if entry.Size == 0 {
		return 0, nil
	}
	blob, err := os.OpenFile(filepath.Join(s.dir, name), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return 0, unwritable(s.dir, err)
	}
	if entry.Size > 0 {
		content = io.LimitReader(content, int64(entry.Size))
	}
	n, err := io.Copy(blob, content)
	if err = errors.Join(err, blob.Close()); err == nil && core.Size(n) < entry.Size {
		err = io.ErrUnexpectedEOF
	}
	if err == nil {
		s.unsynced = append(s.unsynced, blob.Name())
		return core.Size(n), nil
	}
	_ = os.Remove(blob.Name())
	if failure, ok := errors.AsType[*fs.PathError](err); ok && failure.Path == blob.Name() {
		return 0, unwritable(s.dir, err)
	}
	return 0, fmt.Errorf("read %.100q: %w", entry.Path, err)
}

// Remove forgets one entry.
func (s *Session) Remove(name string) {
	if _, had := s.Files[name]; had {
		delete(s.edit(), name)
	}
}

// RemoveAll forgets an entry and all beneath it. An empty path is the whole folder.
func (s *Session) RemoveAll(name string) error {
	names, err := s.beneath(name)
	for _, name := range names {
		s.Remove(name)
	}
	return err
}
