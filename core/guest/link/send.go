package link

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"sandbox/core"
	"sandbox/core/guest/wire"
)

// ErrDiskFull means that a tree did not fit in the box. The box lives on, with a part of the tree.
var ErrDiskFull = errors.New("the box's disk is full")

// partSize is how much of a tree the host has in memory at a time.
const partSize = 128 << 10

// TreeWriter streams entries into a folder of a box. Nothing else may use the link until it is closed.
type TreeWriter struct {
	link *Link
	dir  string
	part []byte
	pace pace
	used bool
}

// WriteTree starts a tree for a folder beneath the box's root.
func (l *Link) WriteTree(dir string) *TreeWriter { return &TreeWriter{link: l, dir: dir + "/"} }

// Remove deletes an entry and all beneath it.
func (w *TreeWriter) Remove(path string) error {
	return w.write(wire.KindRemove, []byte(w.dir+path))
}

// HardLink makes the entry another name of a file that the box has.
func (w *TreeWriter) HardLink(entry core.Entry, original string) error {
	header := w.header(entry)
	header.Size, header.Attributes.SameAs = 0, []byte(w.dir+original)
	w.used, w.link.queued = true, wire.AppendJSON(w.link.queued, wire.KindFile, header)
	return w.flushIfFull()
}

// Put sends an entry. Folders above it that the box lacks are made.
func (w *TreeWriter) Put(ctx context.Context, entry core.Entry, content io.Reader) error {
	header := w.header(entry)
	w.used, w.link.queued = true, wire.AppendJSON(w.link.queued, wire.KindFile, header)
	for left := header.Size; left > 0; {
		size := min(left, partSize)
		if int64(len(w.part)) < size {
			w.part = make([]byte, size)
		}
		_, err := io.ReadFull(content, w.part[:size])
		if err != nil {
			err = fmt.Errorf("read %.100q: %w", entry.Path, err)
		}
		if err = errors.Join(err, ctx.Err()); err != nil {
			return errors.Join(err, w.write(wire.KindContent, nil))
		}
		if err := w.write(wire.KindContent, w.part[:size]); err != nil {
			return err
		}
		left -= size
	}
	return errors.Join(w.flushIfFull(), ctx.Err())
}

func (w *TreeWriter) header(entry core.Entry) wire.FileHeader {
	if entry.ModTime.IsZero() {
		entry.ModTime = time.Now()
	}
	if !entry.Mode.IsRegular() {
		entry.Size = 0
	}
	return wire.FileHeader{Path: []byte(w.dir + entry.Path), Size: int64(entry.Size), Attributes: &wire.Attributes{
		Mode: entry.Mode & wire.ModeBits, ModTime: entry.ModTime.UnixNano(), Target: []byte(entry.Target),
	}}
}

func (w *TreeWriter) write(kind wire.Kind, payload []byte) error {
	w.used, w.link.queued = true, wire.Append(w.link.queued, kind, payload)
	return w.flushIfFull()
}

func (w *TreeWriter) flushIfFull() error {
	if len(w.link.queued) < partSize {
		return nil
	}
	return w.flush()
}

func (w *TreeWriter) flush() error {
	frames := w.link.queued
	w.link.queued = frames[:0]
	_, err := w.pace.wait(w.link, func() (int, error) { return len(frames), w.link.write(frames) })
	return err
}

// Close waits until the box has the tree. It must be called after an error too.
func (w *TreeWriter) Close() error {
	if !w.used {
		return nil
	}
	defer w.link.SetDeadline(time.Time{})
	w.link.queued = wire.Append(w.link.queued, wire.KindTreeEnd, nil)
	err := w.flush()
	if w.link.queued = nil; err != nil {
		return err
	}
	kind, payload, err := w.pace.next(w.link)
	if err != nil {
		return err
	}
	if kind != wire.KindTreeEnd {
		return unexpected(kind)
	}
	var result wire.TreeResult
	switch err := decode(payload, &result); {
	case err != nil || result.Failure == "":
		return err
	case result.DiskFull:
		return ErrDiskFull
	}
	return errors.New(sanitize(result.Failure))
}
