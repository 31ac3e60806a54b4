// Package textfile rewrites files that belong to the user, and keeps all about them that was not edited.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// encodings are keyed by byte-order mark. UTF-8 is passed through, so that a stray byte survives.
var encodings = map[string]encoding.Encoding{
	"\xef\xbb\xbf": encoding.Nop,
	"\xff\xfe":     unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
	"\xfe\xff":     unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
}

// File is a text file that may not exist yet.
type File struct {
	Path string
	// Text has no byte-order mark. [Save] writes it, or removes the file if Remove is set.
	Text   []byte
	Remove bool
	// LineEnd is what the file's lines end with.
	LineEnd string
	// Backup, unless empty, is where [Save] copies the file before it rewrites it.
	Backup string

	info        fs.FileInfo
	saved, read []byte
	mark        string
	encoding    encoding.Encoding
}

// Read takes a missing file for an empty one.
func Read(path string) (*File, error) {
	f := &File{Path: path, LineEnd: "\n", encoding: encoding.Nop}
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return f, nil
	}
	if err == nil {
		f.info = info
		f.saved, err = os.ReadFile(path)
	}
	if err != nil {
		return nil, fmt.Errorf("can't read %s (%w): make it a file that you can read", path, err)
	}
	for mark, e := range encodings {
		if bytes.HasPrefix(f.saved, []byte(mark)) {
			f.mark, f.encoding = mark, e
		}
	}
	f.read, err = f.encoding.NewDecoder().Bytes(f.saved[len(f.mark):])
	if bytes.Contains(f.read, []byte("\r\n")) {
		f.LineEnd = "\r\n"
	}
	f.Text = bytes.Clone(f.read)
	return f, err
}

// Exists reports whether the file was there when it was read.
func (f *File) Exists() bool { return f.info != nil }

// Changed reports whether [Save] would touch the file.
func (f *File) Changed() bool {
	if f.Remove {
		return f.Exists()
	}
	return !bytes.Equal(f.Text, f.read)
}
