package link

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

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
}

func (f Folder) request() wire.Collect {
	return wire.Collect{Dir: f.Dir, MaxFiles: f.Files, MaxBytes: int64(f.Bytes), MaxDepth: core.MaxPathDepth, Removals: f.Removed != nil, Empty: f.Empty}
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
func (l *Link) Collect() (notes []string, err error) {
	folders := l.toCollect
	l.toCollect = nil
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

// Sink takes a file whose path and size were checked, and reads all of its content.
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

func (l *Link) collect(folder Folder) (string, error) {
	budget := folder.request()
	var refused wire.Collected
	for {
		kind, payload, err := l.next()
		switch {
		case err != nil:
		case kind == wire.KindCollected:
			var skipped wire.Collected
			err := decode(payload, &skipped)
			return describeSkipped(append(refused.Skipped, skipped.Skipped...), refused.SkippedCount+skipped.SkippedCount, folder), err
		case kind == wire.KindFile:
			err = l.receive(payload, &budget, &refused, folder.Sink)
		case kind == wire.KindRemove && folder.Removed != nil:
			folder.Removed(string(payload))
		default:
			err = unexpected(kind)
		}
		if err != nil {
			return "", err
		}
	}
}

// receive reads one file, and takes it out of the budget before the sink sees it.
func (l *Link) receive(payload []byte, budget *wire.Collect, refused *wire.Collected, sink Sink) error {
	var header wire.FileHeader
	if err := decode(payload, &header); err != nil {
		return err
	}
	if budget.MaxFiles <= 0 || header.Size < 0 || header.Size > budget.MaxBytes {
		return lostError(errors.New("more files than were asked for"))
	}
	budget.MaxFiles--
	budget.MaxBytes -= header.Size
	if err := core.CheckPath(string(header.Path)); err != nil {
		refused.Skip(string(header.Path), err.Error())
		_, err := io.CopyN(io.Discard, l.frames, header.Size)
		return err
	}
	err := sink(header, io.LimitReader(l.frames, header.Size))
	if errors.Is(err, io.EOF) {
		return lostError(err) // the sink is not at fault
	}
	return err
}

func describeSkipped(skipped []wire.Skipped, count int, folder Folder) string {
	if len(skipped) == 0 {
		return ""
	}
	var parts []string
	for _, s := range skipped[:min(len(skipped), wire.MaxSkipped)] {
		parts = append(parts, fmt.Sprintf("%.80q %s", s.Path, sanitize(s.Why)))
	}
	if count > len(parts) {
		parts = append(parts, fmt.Sprintf("and %d more", count-len(parts)))
	}
	return fmt.Sprintf("Some files were left out (at most %d regular files and %s come back): %s.", folder.Files, folder.Bytes, strings.Join(parts, "; "))
}
