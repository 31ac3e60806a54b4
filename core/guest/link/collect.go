package link

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"sandbox/core"
	"sandbox/core/guest/wire"
)

// Folder asks for the new and changed files of a folder beneath the box's root.
type Folder struct {
	Dir string
	// Files and Bytes bound what comes back.
	Files int
	Bytes core.Size
	Sink  Sink
	// Removed, if set, gets the path of each file that is gone.
	Removed func(path string)
	// Empty has the guest empty the folder afterwards.
	Empty bool
	// Tree asks for folders and symbolic links too, and Files then counts all entries.
	Tree bool
	// Mirror asks for all that an exact copy of the tree needs. The sink then gets paths that [core.CheckPath] refuses.
	Mirror bool
	// NoCaches leaves out the caches of tools.
	NoCaches bool
}

const (
	// maxMirrorDepth bounds the folders that the guest has open at once.
	maxMirrorDepth = 256
	// maxNameBytes bounds the paths and link targets of one folder together, because the host may keep them in memory.
	maxNameBytes = 16 << 20
	// maxRemovals is more than any session has entries.
	maxRemovals = 1_000_000
)

func (f Folder) request() wire.Collect {
	request := wire.Collect{
		Dir: f.Dir, MaxFiles: f.Files, MaxBytes: int64(f.Bytes), MaxDepth: core.MaxPathDepth,
		Removals: f.Removed != nil, Empty: f.Empty, Tree: f.Tree || f.Mirror, Mirror: f.Mirror, NoCaches: f.NoCaches,
	}
	if f.Mirror {
		request.MaxDepth = maxMirrorDepth
	}
	return request
}

// Then is the former name of [Link.CollectAfterExit].
func (l *Link) Then(folders ...Folder) { l.CollectAfterExit(folders...) }

// CollectAfterExit queues a request for the guest to send these folders after the next exit. Call it before the step
// starts, and call [Link.Collect] after [Link.Wait].
func (l *Link) CollectAfterExit(folders ...Folder) {
	l.toCollect = folders
	requests := make([]wire.Collect, len(folders))
	for i, folder := range folders {
		requests[i] = folder.request()
	}
	l.queued = wire.AppendJSON(l.queued, wire.KindCollectAfterExit, requests)
}

// Collect reads the requested folders. It returns a note for each folder from which files were left out.
// It sets its own deadlines, which follow the transfer's progress.
func (l *Link) Collect() (notes []string, err error) {
	folders := l.toCollect
	l.toCollect = nil
	defer l.SetDeadline(time.Time{})
	for _, folder := range folders {
		note, err := l.collect(folder)
		if err != nil {
			return nil, err
		}
		if note != "" {
			notes = append(notes, note)
		}
	}
	return notes, nil
}

// Keep appends files to a list.
func Keep(files *[]core.Blob) Sink {
	return func(header wire.FileHeader, content io.Reader) error {
		file := core.Blob{Path: string(header.Path), Data: make([]byte, header.Size)}
		if _, err := io.ReadFull(content, file.Data); err != nil {
			return lostError(err)
		}
		*files = append(*files, file)
		return nil
	}
}

// Sink takes an entry whose path and size were checked. The header has attributes if the folder is a tree.
type Sink func(header wire.FileHeader, content io.Reader) error

// SaveIn writes files to a folder.
func SaveIn(root *os.Root) Sink {
	return func(header wire.FileHeader, content io.Reader) error {
		name, mode := string(header.Path), os.FileMode(0o600)
		if header.Executable {
			mode = 0o700
		}
		if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
			return err
		}
		file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
		if err != nil {
			return err
		}
		_, err = io.CopyN(file, content, header.Size)
		return errors.Join(err, file.Close())
	}
}

// receiver reads one folder, and keeps the guest within what was asked for.
type receiver struct {
	link   *Link
	folder Folder
	pace   pace
	budget wire.Collect
	// nameBytes and removals count what has arrived so far.
	nameBytes, removals int
	refused             wire.Collected
	// readErr is the stream's failure, which a sink may have wrapped or dropped.
	readErr error
}

func (l *Link) collect(folder Folder) (string, error) {
	r := &receiver{link: l, folder: folder, budget: folder.request()}
	for {
		kind, payload, err := r.pace.next(l)
		switch {
		case err != nil:
		case kind == wire.KindCollected:
			var skipped wire.Collected
			err := decode(payload, &skipped)
			if skipped.Failure != "" {
				return "", fmt.Errorf("the box's files could not be read (%s)", sanitize(skipped.Failure))
			}
			skipped.Skipped, skipped.SkippedCount = append(r.refused.Skipped, skipped.Skipped...), r.refused.SkippedCount+skipped.SkippedCount
			return describeSkipped(skipped, folder), err
		case kind == wire.KindFile:
			err = r.receive(payload)
		case kind == wire.KindRemove && folder.Removed != nil && r.removals < maxRemovals && len(payload) <= wire.MaxPathLength:
			r.removals++
			folder.Removed(string(payload))
		default:
			err = unexpected(kind)
		}
		if err != nil {
			return "", err
		}
	}
}

// Read reads the content that follows a header.
func (r *receiver) Read(p []byte) (int, error) {
	n, err := r.pace.wait(r.link, func() (int, error) { return r.link.frames.Read(p) })
	if err != nil {
		r.readErr = lostError(err)
		return n, r.readErr
	}
	return n, nil
}

// receive reads one entry, and takes it out of the budget before the sink sees it.
func (r *receiver) receive(payload []byte) error {
	var header wire.FileHeader
	if err := decode(payload, &header); err != nil {
		return err
	}
	if r.budget.MaxFiles <= 0 || header.Size < 0 || header.Size > r.budget.MaxBytes {
		return lostError(errors.New("more files than were asked for"))
	}
	if !isOfKind(header, r.budget) {
		return lostError(errors.New("a kind of file that was not asked for"))
	}
	r.budget.MaxFiles--
	r.budget.MaxBytes -= header.Size
	if r.nameBytes += len(header.Path); header.Attributes != nil {
		r.nameBytes += len(header.Attributes.Target)
	}
	if r.nameBytes > maxNameBytes {
		return fmt.Errorf("the names of the files are longer than %s together", core.Size(maxNameBytes))
	}
	check := core.CheckPath
	if r.folder.Mirror {
		check = checkMirroredPath
	}
	content := io.LimitReader(r, header.Size)
	if err := check(string(header.Path)); err != nil {
		r.refused.Skip(string(header.Path), err.Error())
	} else if err := r.folder.Sink(header, content); err != nil {
		return cmp.Or(r.readErr, err)
	}
	_, err := io.Copy(io.Discard, content)
	return cmp.Or(r.readErr, err)
}

// EntryOf converts a header that has attributes.
func EntryOf(header wire.FileHeader) core.Entry {
	a := header.Attributes
	return core.Entry{Path: string(header.Path), Mode: a.Mode, ModTime: time.Unix(0, a.ModTime), Size: core.Size(header.Size), Target: string(a.Target)}
}

// isOfKind reports whether an entry is well formed, and of a kind that was asked for.
func isOfKind(header wire.FileHeader, asked wire.Collect) bool {
	a := header.Attributes
	switch {
	case a == nil:
		return !asked.Tree
	case a.Mode&^wire.ModeBits != 0:
		return false
	case a.Mode.Type() == fs.ModeSymlink:
		return asked.Tree && header.Size == 0 && a.SameAs == nil && len(a.Target) > 0 && len(a.Target) < wire.MaxPathLength && !bytes.Contains(a.Target, []byte{0})
	case a.Mode.Type() == fs.ModeDir:
		return asked.Tree && header.Size == 0 && a.SameAs == nil && a.Target == nil
	}
	return a.Mode.IsRegular() && a.Target == nil && (a.SameAs == nil || asked.Mirror && header.Size == 0)
}

// checkMirroredPath accepts any name that Linux does.
func checkMirroredPath(name string) error {
	const maxNameLength = 255
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part == "." || part == ".." || len(part) > maxNameLength || len(name) > wire.MaxPathLength || strings.Contains(part, "\x00") {
			return errors.New("is not a path inside the folder")
		}
	}
	return nil
}

func describeSkipped(skipped wire.Collected, folder Folder) string {
	switch {
	case len(skipped.Skipped) == 0:
		return ""
	case folder.Mirror:
		return fmt.Sprintf("Some files were not saved (a session keeps at most %d files, folders and links, and %s): %s.", folder.Files, folder.Bytes, ListSkipped(skipped))
	case folder.Tree:
		return fmt.Sprintf("Some files were left out (at most %d files, folders and links, and %s come back): %s.", folder.Files, folder.Bytes, ListSkipped(skipped))
	}
	return fmt.Sprintf("Some files were left out (at most %d regular files and %s come back): %s.", folder.Files, folder.Bytes, ListSkipped(skipped))
}

// ListSkipped names the paths that were left out, each with its reason, in text that is safe to print.
func ListSkipped(skipped wire.Collected) string {
	var parts []string
	for _, s := range skipped.Skipped[:min(len(skipped.Skipped), wire.MaxSkipped)] {
		parts = append(parts, fmt.Sprintf("%.80q %s", s.Path, sanitize(s.Why)))
	}
	if skipped.SkippedCount > len(parts) {
		parts = append(parts, fmt.Sprintf("and %d more", skipped.SkippedCount-len(parts)))
	}
	return strings.Join(parts, "; ")
}
