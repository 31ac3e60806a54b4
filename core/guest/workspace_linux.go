package guest

import (
	"bufio"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"sandbox/core/guest/wire"
)

// workspace is the box's own files. All access goes through an os.Root, so no link that code made can lead outside.
type workspace struct {
	// mu is held for each operation: the host puts files from one goroutine, and steps report from others.
	mu   sync.Mutex
	root *os.Root
	seed maphash.Seed
	// known is what the host has, by path. Content is compared, as a quick rewrite can leave the times unchanged.
	known map[string]content
}

type content struct {
	size int64
	hash uint64
}

func openWorkspace(dir string) (*workspace, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	for _, name := range []string{wire.WorkDir, wire.HomeDir, wire.SupportDir, wire.OutputsDir, wire.BuildDir} {
		if err := root.MkdirAll(name, 0o755); err != nil {
			return nil, err
		}
	}
	return &workspace{root: root, seed: maphash.MakeSeed(), known: map[string]content{}}, nil
}

func (f *workspace) put(header wire.FileHeader, stream io.Reader) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	name := string(header.Path)
	if err := f.write(name, header.Size, stream); err != nil {
		if errors.Is(err, unix.ENOSPC) {
			return errors.New("the files don't fit on the box's disk: send less, or raise limits.disk in config.toml")
		}
		return fmt.Errorf("put %s in the box: %w", name, err)
	}
	return nil
}

func (f *workspace) write(name string, size int64, stream io.Reader) error {
	if err := f.root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	if err := f.root.RemoveAll(name); err != nil {
		return err
	}
	// Requests carry no modes, and a script that was sent should be able to run.
	file, err := f.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o755)
	if err != nil {
		return err
	}
	hash, err := f.hash(io.TeeReader(stream, file), size)
	f.known[name] = content{size, hash}
	return errors.Join(err, file.Close())
}

func (f *workspace) remove(name string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.known, name)
	return f.root.RemoveAll(name)
}

func (f *workspace) hash(r io.Reader, size int64) (uint64, error) {
	var hash maphash.Hash
	hash.SetSeed(f.seed)
	_, err := io.CopyN(&hash, r, size)
	return hash.Sum64(), err
}

// collect sends the new and changed files of a folder, in order of name.
func (f *workspace) collect(request wire.Collect, out *bufio.Writer) {
	f.mu.Lock()
	defer f.mu.Unlock()
	seen := map[string]bool{}
	var summary wire.Collected
	var walk func(dir string, depth int)
	walk = func(dir string, depth int) {
		entries, err := f.list(path.Join(request.Dir, dir))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			summary.Skip(dir, errUnreadable.Error())
		}
		for _, entry := range entries {
			name := path.Join(dir, entry.Name())
			switch {
			case entry.IsDir() && depth < request.MaxDepth:
				walk(name, depth+1)
			case entry.IsDir():
				summary.Skip(name, fmt.Sprintf("is more than %d folders deep", request.MaxDepth))
			case !entry.Type().IsRegular():
				summary.Skip(name, "is not a regular file")
			default:
				seen[name] = true
				if err := f.sendIfChanged(path.Join(request.Dir, name), name, &request, out); err != nil {
					summary.Skip(name, err.Error())
				}
			}
		}
	}
	walk(".", 0)
	for known := range f.known {
		name, inside := strings.CutPrefix(known, request.Dir+"/")
		if !inside || (seen[name] && !request.Empty) {
			continue
		}
		delete(f.known, known)
		if request.Removals {
			_, _ = out.Write(wire.Append(nil, wire.KindRemove, []byte(name)))
		}
	}
	if request.Empty && len(seen)+summary.SkippedCount > 0 {
		_ = f.root.RemoveAll(request.Dir)
		_ = f.root.Mkdir(request.Dir, 0o755) // a program that needs the folder will say so
	}
	_, _ = out.Write(wire.AppendJSON(nil, wire.KindCollected, summary))
}

// list avoids fs.ReadDir, which rejects names that are not UTF-8 and would block on a FIFO.
func (f *workspace) list(name string) ([]fs.DirEntry, error) {
	dir, err := f.root.OpenFile(name, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	entries, err := dir.ReadDir(-1)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}

var (
	errUnreadable = errors.New("can't be read")
	errTooMany    = errors.New("is past the limit on the number of returned files")
	errTooLarge   = errors.New("is past the limit on the size of returned files")
)

// sendIfChanged takes what it sends out of the budget.
func (f *workspace) sendIfChanged(name, relative string, budget *wire.Collect, out *bufio.Writer) error {
	file, err := f.root.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return errUnreadable
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return errUnreadable
	}
	size := info.Size()
	if known, ok := f.known[name]; ok && known.size == size {
		if hash, err := f.hash(file, size); err == nil && hash == known.hash {
			return nil
		}
	}
	if budget.MaxFiles == 0 {
		return errTooMany
	}
	if size > budget.MaxBytes {
		return errTooLarge
	}
	budget.MaxFiles--
	budget.MaxBytes -= size
	_, _ = out.Write(wire.AppendJSON(nil, wire.KindFile, wire.FileHeader{Path: []byte(relative), Size: size, Executable: info.Mode()&0o100 != 0}))
	// A session's background process may still shrink the file while it is being stopped. The stream must carry the
	// announced size, so it is padded with zeros, and the hash makes the next call send the file again.
	hash, _ := f.hash(io.TeeReader(io.MultiReader(io.NewSectionReader(file, 0, size), zeros{}), out), size)
	f.known[name] = content{size, hash}
	return nil
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}
