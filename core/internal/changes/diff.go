package changes

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"sandbox/core/hostfs"
)

// A file beyond these bounds gets a binary patch, which is streamed. Comparing lines needs both versions in memory.
const (
	maxTextSize  = 8 << 20
	maxTextLines = 500_000
)

// Diff names paths from the changed folder, or from the nearest folder that has all of them. What git has no words for, such as
// an empty folder, is in comment lines at the top.
func (s *Store) Diff(ctx context.Context, id string, w io.Writer) error {
	m, err := s.load(id)
	if err != nil {
		return err
	}
	p := &patchWriter{Writer: bufio.NewWriter(w), store: s, set: m}
	folders := m.changedFolders()
	base := commonFolder(folders)
	if len(folders) > 1 {
		fmt.Fprintf(p, "# Paths are relative to %s\n", quote(filepath.ToSlash(base)))
	}
	var entries []entry
	for _, f := range folders {
		listed := map[string]bool{}
		for _, e := range f.listed() {
			listed[e.Path] = true
		}
		for _, e := range f.Entries {
			isListed := listed[e.Path]
			name, err := filepath.Rel(base, f.hostPath(e.Path))
			if err != nil {
				name = f.hostPath(e.Path) // It is on another drive.
			}
			e.Path = filepath.ToSlash(name)
			if p.commentOnMode(e); isListed {
				p.commentOnFolder(e)
				entries = append(entries, e)
			}
		}
	}
	renamedFrom, renamed := findRenames(entries)
	for _, e := range entries {
		if from, isRename := renamedFrom[e.Path]; isRename {
			p.rename(from, e)
		} else if !renamed[e.Path] {
			err = p.entry(e)
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
	return p.Flush()
}

func commonFolder(folders []folder) string {
	base := folders[0].Path
	for _, f := range folders {
		for !hostfs.Within(f.Path, base) && base != filepath.Dir(base) {
			base = filepath.Dir(base)
		}
	}
	return base
}

// findRenames pairs deleted files with added ones that have the same content.
func findRenames(entries []entry) (from map[string]entry, renamed map[string]bool) {
	deleted := map[content][]entry{}
	for _, e := range entries {
		if e.Old.Type == regular && e.Old.Size > 0 && e.New.Type == absent {
			deleted[e.Old.content] = append(deleted[e.Old.content], e)
		}
	}
	from, renamed = map[string]entry{}, map[string]bool{}
	for _, e := range entries {
		if sources := deleted[e.New.content]; e.Old.Type == absent && len(sources) > 0 {
			from[e.Path], renamed[sources[0].Path], deleted[e.New.content] = sources[0], true, sources[1:]
		}
	}
	return from, renamed
}

// patchWriter leaves a failure to write for Flush to report.
type patchWriter struct {
	*bufio.Writer
	store *Store
	set   *manifest
}

// commentOnMode tells of a mode that lets others do more than git's two modes would suggest.
func (p *patchWriter) commentOnMode(e entry) {
	const executable, writableByOthers = 0o111, 0o022
	switch differs := e.Old.Mode ^ e.New.Mode; {
	case e.Old.Type != e.New.Type:
		if e.New.Mode&writableByOthers != 0 {
			fmt.Fprintf(p, "# New with mode %03o: %s\n", uint32(e.New.Mode), quote(e.Path))
		}
	case differs&^executable != 0, differs != 0 && gitMode(e.Old) == gitMode(e.New):
		fmt.Fprintf(p, "# Mode %03o becomes %03o: %s\n", uint32(e.Old.Mode), uint32(e.New.Mode), quote(e.Path))
	}
}

func (p *patchWriter) commentOnFolder(e entry) {
	switch sameType := e.Old.Type == e.New.Type; {
	case !sameType && e.New.Type == subdir:
		fmt.Fprintf(p, "# New folder: %s\n", quote(e.Path))
	case !sameType && e.Old.Type == subdir:
		fmt.Fprintf(p, "# Deleted folder: %s\n", quote(e.Path))
	}
}

// gitMode is empty for what git does not track.
func gitMode(s state) string {
	switch {
	case s.Type == symlink:
		return "120000"
	case s.Type != regular:
		return ""
	case s.Mode&0o100 != 0:
		return "100755"
	}
	return "100644"
}

func (p *patchWriter) header(from, to string, before, after state) {
	fmt.Fprintf(p, "diff --git %s %s\n", quote("a/"+from), quote("b/"+to))
	switch oldMode, newMode := gitMode(before), gitMode(after); {
	case oldMode == "":
		fmt.Fprintf(p, "new file mode %s\n", newMode)
	case newMode == "":
		fmt.Fprintf(p, "deleted file mode %s\n", oldMode)
	case oldMode != newMode:
		fmt.Fprintf(p, "old mode %s\nnew mode %s\n", oldMode, newMode)
	}
}

func (p *patchWriter) rename(from, to entry) {
	p.header(from.Path, to.Path, from.Old, to.New)
	fmt.Fprintf(p, "similarity index 100%%\nrename from %s\nrename to %s\n", quote(from.Path), quote(to.Path))
}

func (p *patchWriter) entry(e entry) error {
	if e.Old.Type == e.New.Type {
		return p.file(e)
	}
	deletion, addition := e, e
	deletion.New, addition.Old = state{}, state{}
	if err := p.file(deletion); err != nil {
		return err
	}
	return p.file(addition)
}

func (p *patchWriter) file(e entry) error {
	sameContent := e.Old.content == e.New.content && e.Old.Target == e.New.Target
	if sameContent && gitMode(e.Old) == gitMode(e.New) {
		return nil
	}
	if p.header(e.Path, e.Path, e.Old, e.New); sameContent {
		return nil
	}
	before, oldIsText, err := p.text(e.Old, e.HasOld)
	if err != nil {
		return err
	}
	after, newIsText, err := p.text(e.New, true)
	if err != nil {
		return err
	}
	if !oldIsText || !newIsText {
		return p.binary(e)
	}
	// The library's own header is three lines long, and it writes nothing for an empty file that comes or goes.
	if parts := bytes.SplitN(diff.Diff("a", before, "b", after), []byte("\n"), 4); len(parts) == 4 {
		fmt.Fprintf(p, "--- %s\n+++ %s\n%s", label("a/", e.Path, e.Old), label("b/", e.Path, e.New), parts[3])
	}
	return nil
}

func (p *patchWriter) text(s state, stored bool) (text []byte, isText bool, err error) {
	if s.Type != regular {
		return []byte(s.Target), true, nil
	}
	if !stored || s.Size > maxTextSize {
		return nil, false, nil
	}
	var buffer bytes.Buffer
	err = p.store.copyBlob(&buffer, p.set, s.content)
	text = buffer.Bytes()
	return text, bytes.IndexByte(text, 0) < 0 && bytes.Count(text, []byte("\n")) <= maxTextLines, err
}

func label(prefix, name string, s state) string {
	if s.Type == absent {
		return "/dev/null"
	}
	quoted := quote(prefix + name)
	if strings.Contains(name, " ") {
		return quoted + "\t" // Without it, other tools take the rest of the name for a date.
	}
	return quoted
}

// quote writes a name as git does, in printable ASCII.
func quote(name string) string {
	var escaped strings.Builder
	for _, c := range []byte(name) {
		switch i := strings.IndexByte("\t\n\r\"\\", c); {
		case i >= 0:
			escaped.WriteString(`\` + `tnr"\`[i:i+1])
		case c < ' ' || c > '~':
			fmt.Fprintf(&escaped, `\%03o`, c)
		default:
			escaped.WriteByte(c)
		}
	}
	// Git misreads a header in which an element of a bare name ends in a space.
	if escaped.Len() == len(name) && !strings.Contains(name+"/", " /") {
		return name
	}
	return `"` + escaped.String() + `"`
}
