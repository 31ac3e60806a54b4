package core

import (
	"bytes"
	"fmt"
	"io"
	"strings"
)

// CountChanges gives a phrase such as "1 added, 2 modified".
func CountChanges(changes []Change) string {
	counts := map[ChangeKind]int{}
	for _, change := range changes {
		counts[change.Kind]++
	}
	var parts []string
	for _, kind := range []ChangeKind{Added, Modified, Deleted} {
		if counts[kind] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[kind], kind))
		}
	}
	return strings.Join(parts, ", ")
}

// PreviewDiff gives the start of the diff that write produces, as valid UTF-8 for someone to read. The data of binary
// files is left out, so that it can't crowd out the text.
func PreviewDiff(limit Size, write func(io.Writer) error) (text string, partial bool, err error) {
	p := &diffPreview{limit: int(limit)}
	if err := write(p); err != nil && !p.full {
		return "", false, err
	}
	if p.full {
		p.text = wholeEnd(p.text[:p.limit])
	}
	return strings.ToValidUTF8(string(p.text), "\uFFFD"), p.full, nil
}

type diffPreview struct {
	limit int
	text  []byte
	// lineStart is where the unfinished line begins in text.
	lineStart      int
	inBinary, full bool
}

func (p *diffPreview) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		if p.text = append(p.text, piece...); piece[len(piece)-1] == '\n' {
			p.endLine()
		}
		if p.full = p.full || len(p.text) > p.limit; p.full {
			return 0, io.ErrShortWrite
		}
	}
	return len(data), nil
}

// endLine can go by a line's start, because each line of a file's own text has a sign or a space before it.
func (p *diffPreview) endLine() {
	switch line := p.text[p.lineStart:]; {
	case bytes.HasPrefix(line, []byte("diff --git ")):
		p.inBinary = false
	case p.inBinary:
		p.text = p.text[:p.lineStart]
	case string(line) == "GIT binary patch\n":
		p.text, p.inBinary = append(p.text[:p.lineStart], "Binary content is not shown.\n"...), true
	}
	p.lineStart = len(p.text)
}

// describeChanges is [Approval.Describe] for a request to apply changes.
func (a Approval) describeChanges(out *description) {
	c := a.Changes
	out.line("%s asks to change your files (approval %s).", a.Caller, a.ID)
	out.reasons(a.Reasons)
	out.line("%s", a.Title)
	for _, folder := range c.Folders {
		out.line("Folder: %q", folder)
	}
	for _, change := range c.Paths {
		out.line("  %-8s  %q", change.Kind, change.Path)
	}
	for _, change := range c.Protected {
		out.line("Protected, so not applied, though it is in the diff: %q", change.Path)
	}
	if c.More > 0 {
		out.line("%d more paths are not listed.", c.More)
	}
	out.line("Diff:")
	out.quote(a.Code)
	switch {
	case a.Code == "" && !a.open():
		out.line("The diff is no longer kept with the approval.")
	case c.PartialDiff:
		out.line("This is only the start of the diff, and approving applies all of it. Read the rest with `sandbox changes show %s`.", c.ID)
	}
}

// Shortened gives an approval of changes with at most so many paths in each list and bytes of diff, for a small dialog.
// Its description says what is left out. Any other approval stays whole.
func (a Approval) Shortened(paths int, diff Size) Approval {
	if a.Changes == nil {
		return a
	}
	whole := *a.Changes
	a.Changes = summarizeChanges(ChangeSet{ID: whole.ID, Digest: whole.Digest, Folders: whole.Folders}, whole.Paths, whole.Protected, paths)
	a.Changes.More += whole.More
	if a.Changes.PartialDiff = whole.PartialDiff; Size(len(a.Code)) > diff {
		a.Code, a.Changes.PartialDiff = string(wholeEnd([]byte(a.Code[:diff]))), true
	}
	return a
}
