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

// Bounds limit what comes back from a folder.
type Bounds struct {
	Files int
	Bytes core.Size
}

// Collection is the files that came back from a folder.
type Collection struct {
	Files []core.Blob
	// Note says what was left out, if anything was.
	Note string
}

// Collect fetches the files of a folder beneath the box's root that are new or changed.
func (l *Link) Collect(dir string, bounds Bounds) (collection Collection, err error) {
	collection.Note, err = l.CollectInto(dir, bounds, func(header wire.FileHeader, content io.Reader) error {
		file := core.Blob{Path: string(header.Path), Data: make([]byte, header.Size)}
		if _, err := io.ReadFull(content, file.Data); err != nil {
			return lost(err)
		}
		collection.Files = append(collection.Files, file)
		return nil
	})
	if err != nil {
		return Collection{}, err
	}
	return collection, nil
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

// CollectInto is Collect for files that need not fit in memory. It gives the note on what was left out.
func (l *Link) CollectInto(dir string, bounds Bounds, sink Sink) (string, error) {
	budget := wire.Collect{Dir: dir, MaxFiles: bounds.Files, MaxBytes: int64(bounds.Bytes), MaxDepth: core.MaxPathDepth}
	if err := l.write(wire.AppendJSON(nil, wire.KindCollect, budget)); err != nil {
		return "", err
	}
	var refused wire.Collected
	for {
		kind, payload, err := l.next()
		switch {
		case err != nil:
		case kind == wire.KindCollected:
			var skipped wire.Collected
			err := decode(payload, &skipped)
			return describeSkipped(append(refused.Skipped, skipped.Skipped...), refused.SkippedCount+skipped.SkippedCount, bounds), err
		case kind == wire.KindFile:
			err = l.receive(payload, &budget, &refused, sink)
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
		return lost(errors.New("more files than were asked for"))
	}
	budget.MaxFiles--
	budget.MaxBytes -= header.Size
	if err := core.CheckPath(string(header.Path)); err != nil {
		refused.Skip(string(header.Path), err.Error())
		_, err := io.CopyN(io.Discard, l.frames, header.Size)
		return err
	}
	return sink(header, io.LimitReader(l.frames, header.Size))
}

func describeSkipped(skipped []wire.Skipped, count int, bounds Bounds) string {
	if len(skipped) == 0 {
		return ""
	}
	var parts []string
	for _, s := range skipped[:min(len(skipped), wire.MaxSkipped)] {
		parts = append(parts, fmt.Sprintf("%.80q %s", s.Path, clause(s.Why)))
	}
	if count > len(parts) {
		parts = append(parts, fmt.Sprintf("and %d more", count-len(parts)))
	}
	return fmt.Sprintf("Some files were left out (at most %d regular files and %s come back): %s.", bounds.Files, bounds.Bytes, strings.Join(parts, "; "))
}
