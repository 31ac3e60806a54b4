package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/pelletier/go-toml/v2/unstable"

	"sandbox/core"
)

// Path is where config.toml is, or would be.
func (s *Source) Path() string { return s.file.path }

// Detached returns the source as another process would see it, if that process had the given --mode flag and none of
// this one's environment variables.
func (s *Source) Detached(mode core.Mode) *Source {
	return &Source{
		home: s.home, modeOverride: modeChoice{string(mode), "--mode"},
		file:        liveFile[document]{path: s.file.path, parse: parseDocument},
		stackMemory: liveFile[core.Mode]{path: s.stackMemory.path, parse: parseStackMemory},
	}
}

// Draft is the text of a config.toml. Its methods change nothing but what they name, and give only valid text.
type Draft struct {
	Path string
	Text []byte
	// LineEnd ends the lines that are added.
	LineEnd string
}

// WithMode sets the mode, which can also fix an invalid one.
func (d Draft) WithMode(mode core.Mode) ([]byte, error) {
	return d.withText("mode", string(mode))
}

// WithOutputFolder sets the output folder, as typed on a command line. It need not exist yet. The folder is given as well,
// as an absolute path.
func (d Draft) WithOutputFolder(typed string) (text []byte, folder string, err error) {
	if folder, err = expandTilde(typed); err == nil {
		folder, err = filepath.Abs(folder)
	}
	if info, statErr := os.Stat(folder); typed == "" || err != nil || (!errors.Is(statErr, fs.ErrNotExist) && (statErr != nil || !info.IsDir())) {
		return nil, "", fmt.Errorf("can't use %q as the output folder: name a folder, or a new one that can be made", typed)
	}
	text, err = d.withText("output_folder", folder)
	return text, folder, err
}

// withText sets a top-level key.
func (d Draft) withText(key, value string) ([]byte, error) {
	quoted := strconv.Quote(value)
	at := locate(d.withLineFeeds(), key)
	if at.end == 0 {
		return d.withLine(at, key+" = "+quoted)
	}
	return d.splice(at.start, at.end, quoted)
}

// WithShare adds a folder, as typed on a command line, to the shares.
func (d Draft) WithShare(typed string) ([]byte, error) {
	return d.withFolder("shares", typed, func(s core.Settings) []string { return s.Shares })
}

// WithWritableShare is [Draft.WithShare] for a folder to which callers may also apply changes.
func (d Draft) WithWritableShare(typed string) ([]byte, error) {
	return d.withFolder("writable_shares", typed, func(s core.Settings) []string { return s.WritableShares })
}

func (d Draft) withFolder(key, typed string, listed func(core.Settings) []string) ([]byte, error) {
	folder, err := expandTilde(typed)
	if err == nil {
		folder, err = filepath.Abs(folder)
	}
	if info, statErr := os.Stat(folder); typed == "" || err != nil || statErr != nil || !info.IsDir() {
		return nil, fmt.Errorf("can't share %q: name a folder that exists", typed)
	}
	doc, err := parseDocument(d.Path, core.CleanText(d.Text))
	if err != nil || slices.Contains(listed(doc.Settings), folder) {
		return d.Text, err
	}
	quoted := strconv.Quote(folder)
	switch at := locate(d.withLineFeeds(), key); {
	case at.end == 0:
		return d.withLine(at, key+" = ["+quoted+"]")
	case at.lastItemEnd == 0:
		return d.splice(at.start+1, at.start+1, quoted)
	default:
		return d.splice(at.lastItemEnd, at.lastItemEnd, ", "+quoted)
	}
}

// withLineFeeds is the text as TOML's parser can read it, with every offset unchanged.
func (d Draft) withLineFeeds() []byte {
	if bytes.Contains(d.Text, []byte("\n")) {
		return d.Text
	}
	return core.CleanText(d.Text)
}

// withLine adds a top-level key after the others, or else first: further down it would fall into a section.
func (d Draft) withLine(at location, line string) ([]byte, error) {
	if !bytes.Equal(d.withLineFeeds(), d.Text) {
		d.LineEnd = "\r"
	}
	if at.keysEnd == 0 {
		return d.splice(0, 0, line+d.LineEnd)
	}
	end := len(d.Text)
	if i := bytes.IndexAny(d.Text[at.keysEnd:], "\r\n"); i >= 0 {
		end = at.keysEnd + i
	}
	return d.splice(end, end, d.LineEnd+line)
}

func (d Draft) splice(start, end int, text string) ([]byte, error) {
	edited := slices.Concat(d.Text[:start], []byte(text), d.Text[end:])
	if _, err := parseDocument(d.Path, core.CleanText(edited)); err != nil {
		// The file's own error has the line numbers that its owner sees.
		_, before := parseDocument(d.Path, core.CleanText(d.Text))
		return nil, cmp.Or(before, err)
	}
	return edited, nil
}

// location holds offsets, which are zero for what is absent.
type location struct {
	// start and end bound a top-level key's value, and lastItemEnd is the end of the last item if that is a list.
	start, end, lastItemEnd int
	// keysEnd is the end of the last top-level value.
	keysEnd int
}

func locate(text []byte, key string) (at location) {
	endOf := func(node *unstable.Node) int { return int(node.Raw.Offset + node.Raw.Length) }
	var parser unstable.Parser
	parser.Reset(text)
	for parser.NextExpression() && parser.Expression().Kind == unstable.KeyValue {
		pair := parser.Expression()
		at.keysEnd = endOf(pair)
		if name := pair.Key(); name.Next() && name.IsLast() && string(name.Node().Data) == key {
			at.start, at.end = len(text)-len(bytes.TrimLeft(text[endOf(name.Node()):], " \t=")), endOf(pair)
			for items := pair.Value().Children(); items.Next(); {
				at.lastItemEnd = endOf(items.Node())
			}
		}
	}
	return at
}
