package guest

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"sandbox/core/guest/wire"
)

// view is a host folder that code may change.
type view struct {
	// workspace is the folder as code sees it. It knows the files that the host has sent or read.
	*workspace
	path string
	// edited has all that code has touched: an overlay's upper layer, or the whole of a copy.
	edited *os.File
	// copied has the names that each folder of a copy started with. It is nil for an overlay.
	copied map[string][]string
}

// openViews takes the upper layer of each overlay, by the view's path.
func openViews(specs []wire.View, uppers map[string]*os.File) (views []*view, err error) {
	for _, spec := range specs {
		root, err := os.Open(spec.Path)
		if err != nil {
			return nil, fmt.Errorf("open the mounted folder: %w", err)
		}
		v := &view{path: spec.Path, edited: uppers[spec.Path]}
		if spec.Copy {
			v.edited, v.copied = root, map[string][]string{}
		}
		v.workspace = &workspace{root: root, foldersReplaceFiles: true, changeTracker: newChangeTracker(fdOf(v.edited))}
		views = append(views, v)
	}
	return views, nil
}

// handleForView takes the frames of [wire.KindViewTree] and its like.
func (g *guest) handleForView(kind wire.Kind, payload []byte) error {
	if kind == wire.KindReadEdits {
		return withMessage(payload, func(request wire.ReadEdits) error {
			g.answer(func(out *bufio.Writer) wire.Collected { return g.views[request.View].sendFiles(request.Paths, out) })
			return nil
		})
	}
	return withMessage(payload, func(index int) error {
		switch v := g.views[index]; kind {
		case wire.KindViewTree:
			g.receiving = v.workspace
		case wire.KindViewCopied:
			v.markCopied()
		default:
			g.answer(v.listEdits)
		}
		return nil
	})
}

// answer sends the frames that write makes, and then its summary.
func (g *guest) answer(write func(*bufio.Writer) wire.Collected) {
	g.sending.Lock()
	defer g.sending.Unlock()
	// out remembers a failed write, which means that the host is gone.
	out := bufio.NewWriterSize(g.stream, 64<<10)
	summary := write(out)
	_, _ = out.Write(wire.AppendJSON(nil, wire.KindCollected, summary))
	_ = out.Flush()
}

func (v *view) markCopied() {
	for name, entry := range v.known {
		if entry.supplied = true; name != "." {
			v.copied[path.Dir(name)] = append(v.copied[path.Dir(name)], path.Base(name))
		}
	}
}

func (v *view) sendFiles(paths [][]byte, out *bufio.Writer) (summary wire.Collected) {
	for _, name := range paths {
		if err := v.sendFile(v.edited, string(name), string(name), out); err != nil {
			summary.Skip(string(name), errUnreadable.Error())
		}
	}
	v.settle()
	return summary
}

// sendFile sends the file at name, of which rest is the part beneath dir.
func (v *view) sendFile(dir *os.File, rest, name string, out *bufio.Writer) error {
	if first, deeper, found := strings.Cut(rest, "/"); found {
		return inFolder(dir, first, func(inner *os.File) error { return v.sendFile(inner, deeper, name, out) })
	}
	entry, err := v.examine(dir, rest, func(stat *unix.Stat_t) io.Writer {
		_, _ = out.Write(wire.AppendJSON(nil, wire.KindFile, headerOf(name, stat, stat.Size, wire.Attributes{})))
		return out
	})
	if err == nil {
		v.recordFile(name, entry)
	}
	return err
}

// examine hashes a regular file, and copies exactly its size to the writer that begin returns.
func (v *view) examine(dir *os.File, name string, begin func(*unix.Stat_t) io.Writer) (*knownEntry, error) {
	stat, err := statAt(dir, name)
	if err != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return nil, errUnreadable
	}
	file, err := openForReading(dir, name, &stat)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	entry := &knownEntry{inUse: v.watchAccess(dir, name, &stat) != nil || mayHaveWriter(file)}
	if err := unix.Fstat(fdOf(file), &entry.stat); err != nil {
		return nil, err
	}
	entry.hash, err = v.copyAndHash(begin(&entry.stat), padded(file, entry.stat.Size))
	return entry, err
}

// inFolder opens a folder whatever its mode, and gives it that mode again afterwards.
func inFolder(parent *os.File, name string, use func(*os.File) error) error {
	const access = unix.S_IRUSR | unix.S_IXUSR
	dir, stat, err := openFolder(parent, name, access)
	if err != nil {
		return err
	}
	err = errors.Join(use(dir), dir.Close())
	if stat.Mode&access != access {
		err = errors.Join(err, chmodAt(parent, name, stat.Mode))
	}
	return err
}
