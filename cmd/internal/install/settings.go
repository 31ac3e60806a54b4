package install

import (
	"bytes"
	"fmt"
	"strings"

	"sandbox/cmd/internal/jsonedit"
	"sandbox/cmd/internal/textfile"
)

// settings is one of a client's files, being edited.
type settings struct {
	file    *textfile.File
	doc     *jsonedit.Document
	receipt receipt
	// parsed is the document's text before any edit.
	parsed []byte
}

func openSettings(path string, r receipt) (*settings, error) {
	file, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	file.Backup = path + ".sandbox-backup"
	doc, err := jsonedit.Parse(file.Text, file.LineEnd)
	if err != nil {
		return nil, fmt.Errorf("%s: %w: correct it, and try again", path, err)
	}
	return &settings{file: file, doc: doc, receipt: r, parsed: doc.Text()}, nil
}

func dotted(path jsonedit.Path) string {
	var text string
	for _, step := range path {
		text += fmt.Sprint(".", step)
	}
	return strings.TrimPrefix(text, ".")
}

// expect refuses a file in which a value is not the list ('[') or object ('{') that the client reads there.
func (s *settings) expect(path jsonedit.Path, bracket byte) error {
	if raw := s.doc.Raw(path); raw != nil && raw[0] != bracket {
		return fmt.Errorf("%s: %s does not start with %c: correct it, and try again", s.file.Path, dotted(path), bracket)
	}
	return nil
}

// prepareContainer checks the path to a container that will get an entry, and records which containers on it are empty.
func (s *settings) prepareContainer(container jsonedit.Path, bracket byte) error {
	for n := range len(container) + 1 {
		path, want := container[:n], byte('{')
		if n == len(container) {
			want = bracket
		}
		if err := s.expect(path, want); err != nil {
			return err
		}
		if raw := s.doc.Raw(path); raw != nil && s.doc.Len(path) == 0 {
			s.receipt.Empty[dotted(path)] = string(raw[1 : len(raw)-1])
		}
	}
	return nil
}

// prune takes out the containers on a path that only our entries needed.
func (s *settings) prune(container jsonedit.Path) {
	for n := len(container); n >= 0 && s.doc.Len(container[:n]) == 0; n-- {
		if space, wasThere := s.receipt.Empty[dotted(container[:n])]; wasThere || n == 0 {
			s.doc.Pad(container[:n], space)
			return
		}
		s.doc.Remove(container[:n])
	}
}

// finish returns the file with the edits, if there were any.
func (s *settings) finish() *textfile.File {
	if text := s.doc.Text(); !bytes.Equal(text, s.parsed) {
		s.file.Text, s.file.Remove = text, s.receipt.Created && s.doc.Len(nil) == 0
	}
	return s.file
}
