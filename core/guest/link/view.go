package link

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"time"

	"sandbox/core"
	"sandbox/core/guest/wire"
)

const (
	// These bound the list of a view's edits, which the host keeps in memory.
	maxEdits         = 500_000
	maxEditNameBytes = 64 << 20
	// pathsPerRequest of the longest paths fit in one frame.
	pathsPerRequest = 128
)

// View is one of the box's [wire.View]s. No code may be running while it is used.
type View struct {
	link  *Link
	index int
}

// View takes an index in [wire.Setup.Views].
func (l *Link) View(index int) View { return View{l, index} }

// WriteTree starts a tree whose paths are relative to the view.
func (v View) WriteTree() *TreeWriter {
	v.link.queued = wire.AppendJSON(v.link.queued, wire.KindViewTree, v.index)
	return &TreeWriter{link: v.link, used: true}
}

// MarkCopied queues the message that what the view has now is the host's folder.
func (v View) MarkCopied() {
	v.link.queued = wire.AppendJSON(v.link.queued, wire.KindViewCopied, v.index)
}

func (v View) request(kind wire.Kind, message any) error {
	v.link.queued = wire.AppendJSON(v.link.queued, kind, message)
	v.link.SetDeadline(time.Now().Add(maxDelay))
	return v.link.Flush()
}

// Edits lists what has been touched. No path is there twice, and each comes after the folder that it is in. After an
// error, the link can't be used again.
func (v View) Edits(ctx context.Context) ([]core.Edit, error) {
	defer v.link.SetDeadline(time.Time{})
	if err := v.request(wire.KindListEdits, v.index); err != nil {
		return nil, err
	}
	var p pace
	list := editList{isFolder: map[string]bool{".": true}}
	for {
		kind, payload, err := p.next(v.link)
		switch {
		case err != nil:
		case kind == wire.KindEdit:
			err = cmp.Or(list.add(payload), ctx.Err())
		case kind == wire.KindCollected:
			var skipped wire.Collected
			if err = decode(payload, &skipped); err == nil && len(skipped.Skipped) == 0 {
				return list.edits, nil
			}
			err = cmp.Or(err, errors.New(ListSkipped(skipped)))
		default:
			err = unexpected(kind)
		}
		if err != nil {
			return nil, err
		}
	}
}

type editList struct {
	edits []core.Edit
	// isFolder has every path so far.
	isFolder  map[string]bool
	nameBytes int
}

func (l *editList) add(payload []byte) error {
	var sent wire.Edit
	if err := decode(payload, &sent); err != nil {
		return err
	}
	edit := core.Edit{Entry: core.Entry{Path: string(sent.Path)}, Deleted: sent.Attributes == nil}
	if edit.Special = edit.Deleted && sent.Special; !edit.Deleted {
		edit.Entry = EntryOf(sent.FileHeader)
		edit.Mode &= fs.ModePerm | fs.ModeType
		edit.Opaque, edit.Unchanged = sent.Opaque && edit.Mode.IsDir(), sent.Unchanged && edit.Mode.IsRegular()
	}
	_, repeated := l.isFolder[edit.Path]
	wellFormed := edit.Deleted || sent.Size >= 0 && isOfKind(sent.FileHeader, wire.Collect{Tree: true})
	if !wellFormed || repeated || checkMirroredPath(edit.Path) != nil || !l.isFolder[path.Dir(edit.Path)] {
		return lostError(errors.New("a malformed list of changes"))
	}
	if l.nameBytes += len(edit.Path) + len(edit.Target); len(l.edits) == maxEdits || l.nameBytes > maxEditNameBytes {
		return fmt.Errorf("more than %d paths were touched, or their names are longer than %s together", maxEdits, core.Size(maxEditNameBytes))
	}
	l.edits, l.isFolder[edit.Path] = append(l.edits, edit), edit.Mode.IsDir()
	return nil
}

// Read streams exactly the regular files at the given paths, in that order, unless they hold more than limit together.
// After an error, the link can't be used again.
func (v View) Read(paths []string, limit core.Size) core.Tree {
	return func(ctx context.Context, visit func(core.Entry, io.Reader) error) error {
		defer v.link.SetDeadline(time.Time{})
		r := &receiver{link: v.link, budget: wire.Collect{MaxBytes: int64(limit)}}
		for batch := range slices.Chunk(paths, pathsPerRequest) {
			request := wire.ReadEdits{View: v.index}
			for _, name := range batch {
				request.Paths = append(request.Paths, []byte(name))
			}
			err := v.request(wire.KindReadEdits, request)
			for i := 0; err == nil && i < len(batch); i++ {
				err = cmp.Or(r.receiveEdited(batch[i], limit, visit), ctx.Err())
			}
			if err != nil {
				return err
			}
			if kind, _, err := r.pace.next(v.link); err != nil || kind != wire.KindCollected {
				return cmp.Or(err, unexpected(kind))
			}
		}
		return nil
	}
}

func (r *receiver) receiveEdited(name string, limit core.Size, visit func(core.Entry, io.Reader) error) error {
	kind, payload, err := r.pace.next(r.link)
	var header wire.FileHeader
	if err == nil && kind == wire.KindFile {
		err = decode(payload, &header)
	}
	switch {
	case err != nil:
		return err
	case string(header.Path) != name || header.Size < 0 || !isOfKind(header, wire.Collect{Tree: true}) || !header.Attributes.Mode.IsRegular():
		return fmt.Errorf("the box did not send %.100q", name)
	case header.Size > r.budget.MaxBytes:
		// Holes and hard links take no room in the box, but would on the host.
		return fmt.Errorf("the changed files, such as %.100q, hold more than the box's disk of %s", name, limit)
	}
	r.budget.MaxBytes -= header.Size
	entry, content := EntryOf(header), io.LimitReader(r, header.Size)
	entry.Mode = entry.Mode.Perm()
	if err = visit(entry, content); err == nil {
		_, err = io.Copy(io.Discard, content)
	}
	return cmp.Or(r.readErr, err)
}
