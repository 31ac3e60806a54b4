// Package userfile reads the files in which a user restricts sandbox. A file that is unreadable or half saved must not
// be mistaken for one that restricts nothing.
package userfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"sandbox/core/internal/smallfile"
)

// BackupSuffix ends the name to which Vim, Emacs and others move a file before they write it anew.
const BackupSuffix = "~"

// ErrBrokenLink is the kind of error that [CheckLinks] gives. It is not an [fs.ErrNotExist].
var ErrBrokenLink = errors.New("is a link to something that does not exist")

// CheckLinks is for a path that was not found. It fails if that is because some part of it is a broken link.
func CheckLinks(path string) error {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		info, err := os.Lstat(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil && !info.IsDir() {
			if _, err = os.Stat(path); errors.Is(err, fs.ErrNotExist) && !info.Mode().IsRegular() {
				return fmt.Errorf("%s %w", path, ErrBrokenLink)
			}
		}
		return err
	}
	return nil
}

// Texts are files' contents, by path.
type Texts map[string]string

// Scan is one pass over some files.
type Scan struct {
	texts Texts
	// dated are the paths whose times tell when the files last changed.
	dated []string
}

// AddOptional reads a file, if there is one. A file of which only a backup is left counts as empty.
func (s *Scan) AddOptional(path string) error {
	data, err := smallfile.Read(path)
	if err == nil {
		s.texts[path] = string(data)
		s.NoteTime(path)
		return nil
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	s.NoteTime(filepath.Dir(path))
	if _, err := os.Lstat(path + BackupSuffix); err == nil {
		s.texts[path] = ""
	} else if data, err := smallfile.Read(path); err == nil {
		s.texts[path] = string(data) // the save has ended since the first try, and its backup is gone
	}
	return CheckLinks(path)
}

// NoteTime adds a folder from which a file may have been removed.
func (s *Scan) NoteTime(path string) { s.dated = append(s.dated, path) }

// age is the time since the last change, or zero if that is unknown.
func (s *Scan) age() time.Duration {
	var latest time.Time
	for _, path := range s.dated {
		info, err := os.Stat(path)
		if err != nil {
			return 0
		}
		if info.ModTime().After(latest) {
			latest = info.ModTime()
		}
	}
	if latest.IsZero() {
		return 0
	}
	return time.Since(latest)
}
