package link

import (
	"bytes"
	"io"
	"io/fs"
	"path"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
	"sandbox/core/guest/wire"
)

func editHeader(name string, mode fs.FileMode, size int64) wire.FileHeader {
	header := wire.FileHeader{Path: []byte(name), Size: size, Attributes: &wire.Attributes{Mode: mode}}
	if mode&fs.ModeSymlink != 0 {
		header.Attributes.Target = []byte("/etc")
	}
	return header
}

func editFrame(name string, mode fs.FileMode, size int64) []byte {
	return wire.AppendJSON(nil, wire.KindEdit, wire.Edit{FileHeader: editHeader(name, mode, size)})
}

func editedFile(name, content string) []byte {
	return append(wire.AppendJSON(nil, wire.KindFile, editHeader(name, 0o644, int64(len(content)))), content...)
}

func TestMalformedEditsAreRefused(t *testing.T) {
	for name, frames := range map[string][][]byte{
		"climbs out":         {editFrame("..", fs.ModeDir, 0)},
		"absolute":           {editFrame("/a", 0, 0)},
		"the folder itself":  {editFrame(".", fs.ModeDir, 0)},
		"without its folder": {editFrame("a/b", 0, 0)},
		"beneath a link":     {editFrame("a", fs.ModeSymlink, 0), editFrame("a/b", 0, 0)},
		"repeated":           {editFrame("a", fs.ModeDir, 0), editFrame("a", fs.ModeSymlink, 0)},
		"a device":           {editFrame("a", fs.ModeDevice, 0)},
		"a negative size":    {editFrame("a", 0, -1)},
	} {
		_, err := hostileGuest(t, bytes.Join(append(frames, collected), nil)).View(0).Edits(t.Context())
		assert.ErrorContains(t, err, "malformed list", name)
	}
}

func TestAGuestSendsExactlyTheEditsThatWereAskedFor(t *testing.T) {
	for want, frames := range map[string][][]byte{
		`did not send "a"`:    {editedFile("other", "x")},
		`did not send "b"`:    {editedFile("a", "x")},
		"more than the box's": {editedFile("a", "xxx"), editedFile("b", "xxx")},
		"unexpected frame":    {editedFile("a", "x"), editedFile("b", "x"), editedFile("c", "x")},
	} {
		files := hostileGuest(t, bytes.Join(append(frames, collected), nil)).View(0).Read([]string{"a", "b"}, 5)
		assert.ErrorContains(t, files(t.Context(), func(core.Entry, io.Reader) error { return nil }), want)
	}
}

func FuzzGuestEdits(f *testing.F) {
	f.Add(bytes.Join([][]byte{editFrame("d", fs.ModeDir, 0), editFrame("d/f", fs.ModeSetuid, 2), collected, editedFile("d/f", "ok"), collected}, nil))
	f.Add(wire.AppendJSON(nil, wire.KindCollected, wire.Collected{Skipped: []wire.Skipped{{Path: "\x1b", Why: "\x1b"}}}))
	f.Fuzz(func(t *testing.T, says []byte) {
		view := hostileGuest(t, says).View(0)
		edits, err := view.Edits(t.Context())
		if err != nil {
			require.Equal(t, core.Printable(err.Error()), err.Error())
			return
		}
		var files []string
		folders := map[string]bool{".": true}
		for _, edit := range edits {
			require.True(t, folders[path.Dir(edit.Path)] && path.Clean(edit.Path) == edit.Path && path.Base(edit.Path) != "..", edit.Path)
			require.Zero(t, edit.Mode&^(fs.ModePerm|fs.ModeDir|fs.ModeSymlink))
			if folders[edit.Path] = edit.Mode.IsDir(); edit.Mode.IsRegular() && !edit.Deleted {
				files = append(files, edit.Path)
			}
		}
		var total int64
		_ = view.Read(files, 64)(t.Context(), func(entry core.Entry, content io.Reader) error {
			require.Contains(t, files, entry.Path)
			n, err := io.Copy(io.Discard, content)
			total += n
			return err
		})
		require.LessOrEqual(t, total, int64(64))
	})
}
