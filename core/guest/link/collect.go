package link

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"sandbox/core"
	"sandbox/core/guest/wire"
)

// Collection is the files that came back from a folder.
type Collection struct {
	Files []core.Blob
	// Note says what was left out, if anything was.
	Note string
}

// Collect fetches the files of a folder beneath the box's root that are new or changed, up to the given bounds.
func (l *Link) Collect(dir string, maxFiles int, maxBytes core.Size) (Collection, error) {
	request := wire.Collect{Dir: dir, MaxFiles: maxFiles, MaxBytes: int64(maxBytes), MaxDepth: core.MaxPathDepth}
	if err := l.write(wire.AppendJSON(nil, wire.KindCollect, request)); err != nil {
		return Collection{}, err
	}
	var collection Collection
	var refused wire.Collected
	for {
		kind, payload, err := l.next()
		if err != nil {
			return Collection{}, err
		}
		switch kind {
		case wire.KindCollected:
			var skipped wire.Collected
			err := decode(payload, &skipped)
			collection.Note = describeSkipped(append(refused.Skipped, skipped.Skipped...), refused.SkippedCount+skipped.SkippedCount, maxFiles, maxBytes)
			return collection, err
		case wire.KindFile:
			file, err := l.receive(payload, &request)
			if err != nil {
				return Collection{}, err
			}
			if err := core.CheckPath(file.Path); err != nil {
				refused.Skip(file.Path, err.Error())
			} else {
				collection.Files = append(collection.Files, file)
			}
		default:
			return Collection{}, unexpected(kind)
		}
	}
}

// receive reads one file, and takes it out of the budget before it allocates anything.
func (l *Link) receive(payload []byte, budget *wire.Collect) (core.Blob, error) {
	var header wire.FileHeader
	if err := decode(payload, &header); err != nil {
		return core.Blob{}, err
	}
	if budget.MaxFiles <= 0 || header.Size < 0 || header.Size > budget.MaxBytes {
		return core.Blob{}, lost(errors.New("more files than were asked for"))
	}
	budget.MaxFiles--
	budget.MaxBytes -= header.Size
	file := core.Blob{Path: string(header.Path), Data: make([]byte, header.Size)}
	if _, err := io.ReadFull(l.frames, file.Data); err != nil {
		return core.Blob{}, lost(err)
	}
	return file, nil
}

func describeSkipped(skipped []wire.Skipped, count, maxFiles int, maxBytes core.Size) string {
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
	return fmt.Sprintf("Some files were left out (at most %d regular files and %s come back): %s.", maxFiles, maxBytes, strings.Join(parts, "; "))
}
