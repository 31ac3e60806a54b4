package core

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
)

const (
	// maxCopied bounds the entries that from may copy, which are listed in memory.
	maxCopied = 200_000
	// maxNamedSkips is how many of the entries that were left out a message names.
	maxNamedSkips = 10
)

// input is one entry of the working folder that a request supplies.
type input struct {
	Entry
	data []byte
	// isInline is true for a file that came with its content.
	isInline bool
	// streamed is true for what goes from the host to the box without being held in memory.
	streamed bool
}

// inputs are a request's files. They are all held in memory, as workers need them, unless that can't be done.
type inputs struct {
	all    []*input
	copies []*hostCopy
	// inline counts the files that came with their content. Its size includes stdin and the cases.
	inline tally
	total  Size

	uninspected []Uninspected
	skipped     []string
	skips       int
	// credentials are what the command line copied, and a mount would have hidden.
	credentials []string
}

type tally struct {
	files int
	size  Size
}

// add counts a file if it is within the limits on what is held in memory.
func (t *tally) add(size Size) bool {
	if t.files == MaxFiles || t.size+size > MaxInputSize {
		return false
	}
	t.files, t.size = t.files+1, t.size+size
	return true
}

// resolveFiles decodes the files that the call sent, and lists those that it names.
func (e *Engine) resolveFiles(ctx context.Context, t *task) error {
	in := &t.inputs
	switch in.inline.size += Size(len(t.Stdin)); {
	case len(t.Files) > MaxFiles && !t.LocalUser:
		return ErrTooManyFiles
	case in.inline.size > MaxInputSize:
		return ErrInputTooLarge
	}
	for _, file := range t.Files {
		if err := t.addFile(ctx, file); err != nil {
			return err
		}
	}
	if len(in.copies) > 0 {
		in.chooseStreamed(e.sourceExtensions(ctx, t.language), t.language.Describe().IsConfig)
	}
	if err := in.load(ctx); err != nil {
		return err
	}
	var paths []string
	for _, one := range in.all {
		if !one.Mode.IsDir() {
			paths = append(paths, one.Path)
		}
		if !one.streamed && one.Mode.IsRegular() {
			t.files = append(t.files, Blob{Path: one.Path, Data: one.data})
		}
	}
	return CheckClashes(paths)
}

func (t *task) addFile(ctx context.Context, file File) (err error) {
	in, name := &t.inputs, strings.TrimPrefix(file.Path, "./")
	if inside, found := strings.CutPrefix(t.boxPath(name), workFolder+"/"); found && path.IsAbs(name) {
		name = inside
	}
	var c *hostCopy
	if file.From != "" {
		if file.Content != "" {
			return Errorf(ErrBadRequest, "the file %q has both content and from: give one of them", file.Path)
		}
		if c, err = t.newCopy(file.From, path.Clean(name)); err != nil {
			return err
		}
	}
	isFolder := c != nil && c.folder != nil
	if isFolder {
		name = strings.TrimSuffix(name, "/")
	}
	fillsWorkFolder := isFolder && (file.Path == "." || file.Path == "./")
	if err := CheckPath(name); err != nil && !fillsWorkFolder {
		return Errorf(ErrBadRequest, "the file path %.100q %w: give a path inside the working folder, such as data/input.csv", file.Path, err)
	}
	if c != nil {
		return t.addCopy(ctx, c)
	}
	data, err := file.Bytes()
	switch {
	case err != nil:
		return err
	case in.inline.files == MaxFiles:
		return ErrTooManyFiles
	case !in.inline.add(Size(len(data))):
		return ErrInputTooLarge
	}
	in.all, in.total = append(in.all, &input{Entry: Entry{Path: name, Size: Size(len(data))}, data: data, isInline: true}), in.total+Size(len(data))
	return nil
}

func (t *task) addCopy(ctx context.Context, c *hostCopy) error {
	in := &t.inputs
	in.copies, t.copied = append(in.copies, c), append(t.copied, c.source.resolved())
	credentials := Hidden{Names: t.hidden().Names}.filter()
	return c.unreadable(c.walk(ctx, in.skip, func(entry Entry, _ io.Reader) error {
		if t.LocalUser && entry.Path != c.target && credentials.HidesEntry("/"+entry.Path) && !credentials.Hides(path.Dir("/"+entry.Path)) {
			in.credentials = append(in.credentials, entry.Path)
		}
		one := &input{Entry: entry}
		in.all, c.inputs[entry.Path], in.total = append(in.all, one), one, in.total+entry.Size
		switch {
		case len(in.all) > maxCopied:
			return Errorf(ErrBadRequest, "%.200q has more than %d files to copy: read it in place with %s", c.from, maxCopied, t.option("mounts", "--mount"))
		case in.total > max(t.limits.Disk, MaxInputSize):
			return Errorf(ErrBadRequest, "a copy of %.200q does not fit on the box's disk of %s: read it in place with %s, or %s",
				c.from, t.limits.Disk, t.option("mounts", "--mount"), t.moreDisk(in.total))
		}
		return nil
	}))
}

func (in *inputs) skip(name string, why error) {
	if in.skips++; in.skips <= maxNamedSkips {
		in.skipped = append(in.skipped, fmt.Sprintf("%.200q (%v)", name, why))
	}
}

func (in *inputs) note() string { return sentences(in.skipsNote(), in.credentialsNote()) }

func (in *inputs) credentialsNote() string {
	if len(in.credentials) == 0 {
		return ""
	}
	var named []string
	for _, name := range in.credentials[:min(len(in.credentials), maxNamedSkips)] {
		named = append(named, fmt.Sprintf("%.200q", name))
	}
	if more := len(in.credentials) - len(named); more > 0 {
		named = append(named, fmt.Sprintf("and %d more", more))
	}
	return "These were copied into the box, and may contain credentials: " + strings.Join(named, ", ") + ". Leave them out with --exclude, or use --mount, which hides them."
}

// skipsNote says what was left out of the folders.
func (in *inputs) skipsNote() string {
	if in.skips == 0 {
		return ""
	}
	more := ""
	if in.skips > len(in.skipped) {
		more = fmt.Sprintf(", and %d more", in.skips-len(in.skipped))
	}
	return "These were not copied into the box: " + strings.Join(in.skipped, ", ") + more + "."
}

// sourceExtensions are those of the files that the language's plugin inspects.
func (e *Engine) sourceExtensions(ctx context.Context, language Language) []string {
	extensions := slices.Clone(language.Describe().Extensions)
	for _, other := range Companions(ctx, e.Languages, language) {
		if other.Describe().Plugin == language.Describe().Plugin {
			extensions = append(extensions, other.Describe().Extensions...)
		}
	}
	return extensions
}

// chooseStreamed keeps the sources and their settings in memory first, for the plugin. The rest is streamed as a whole if it
// is too much, or has anything that a [Blob] can't express.
func (in *inputs) chooseStreamed(sourceExtensions []string, isConfig func(string) bool) {
	held, plain := in.inline, true
	var rest []*input
	for i, one := range in.all {
		isSource := !one.Mode.IsDir() && slices.Contains(sourceExtensions, strings.ToLower(path.Ext(one.Path)))
		switch {
		case one.isInline:
			continue
		case (isSource || isConfig(one.Path)) && one.Mode.IsRegular() && one.Size <= MaxCodeSize && held.add(one.Size):
			continue
		case isSource && one.Mode.IsRegular():
			plain, in.uninspected = false, append(in.uninspected, Uninspected{File: one.Path, Reason: "it is beyond the limits on the size and number of sources"})
		case isSource:
			plain, in.uninspected = false, append(in.uninspected, Uninspected{File: one.Path, Reason: "it is a link"})
		case one.Mode.IsDir():
			plain = plain && i+1 < len(in.all) && within(in.all[i+1].Path, one.Path)
		default:
			plain = plain && one.Mode.IsRegular() && one.Mode&0o100 == 0
		}
		rest = append(rest, one)
	}
	for _, one := range rest {
		plain = plain && (one.Mode.IsDir() || held.add(one.Size))
	}
	for _, one := range rest {
		one.streamed = !plain
	}
}

// load reads the host's files that are not streamed.
func (in *inputs) load(ctx context.Context) error {
	for _, c := range in.copies {
		err := c.revisit(ctx, false, func(one *input, content io.Reader) (err error) {
			if content != nil {
				one.data, err = io.ReadAll(io.LimitReader(content, int64(one.Size)))
			}
			return err
		})
		if err != nil {
			return c.unreadable(err)
		}
	}
	return nil
}

func (in *inputs) streamed() []*input {
	return slices.DeleteFunc(slices.Clone(in.all), func(one *input) bool { return !one.streamed })
}

// tree is nil if nothing is streamed.
func (in *inputs) tree() Tree {
	if len(in.streamed()) == 0 {
		return nil
	}
	return func(ctx context.Context, visit func(Entry, io.Reader) error) error {
		sent := map[string]bool{".": true}
		var send func(Entry, io.Reader) error
		send = func(entry Entry, content io.Reader) error {
			if sent[entry.Path] {
				return nil // Two copies may share a folder.
			}
			if err := send(Entry{Path: path.Dir(entry.Path), Mode: fs.ModeDir | 0o755, ModTime: entry.ModTime}, nil); err != nil {
				return err
			}
			if entry.Mode.IsDir() {
				// The files that are held in memory go into it too.
				sent[entry.Path], entry.Mode = true, entry.Mode|0o700
			}
			return visit(entry, content)
		}
		for _, c := range in.copies {
			if err := c.revisit(ctx, true, func(one *input, content io.Reader) error { return send(one.Entry, content) }); err != nil {
				return err
			}
		}
		return nil
	}
}
