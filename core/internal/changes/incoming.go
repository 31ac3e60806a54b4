package changes

import (
	"io"
	"os"
	"path/filepath"

	"sandbox/core"
)

// incoming holds the contents of a collection until it is committed. Its folder is made for the first of them.
type incoming struct {
	dir    string
	limits limits
	made   bool
	size   int64
	kept   map[string]bool
}

// add stores what produce writes, if produce wants it kept. What can't fit is still read, because it may be no change.
func (in *incoming) add(size int64, produce func(io.Writer) (c content, keep bool, err error)) error {
	if size > in.limits.setSize-in.size {
		c, keep, err := produce(io.Discard)
		if err == nil && keep && !in.kept[c.SHA256] {
			return in.limits.tooLarge()
		}
		return err
	}
	if !in.made {
		if err := os.MkdirAll(in.dir, 0o700); err != nil {
			return core.FileError("can't store the changes", in.dir, err)
		}
		in.made = true
	}
	partial := filepath.Join(in.dir, "partial")
	file, err := os.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return core.FileError("can't store the changes", in.dir, err)
	}
	c, keep, err := produce(file)
	if closeErr := file.Close(); err == nil {
		err = closeErr
	}
	if err != nil || !keep || in.kept[c.SHA256] {
		return err
	}
	in.kept[c.SHA256], in.size = true, in.size+size
	return os.Rename(partial, filepath.Join(in.dir, c.SHA256))
}

func (in *incoming) moveTo(dir string, wanted map[string]int64) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for name := range in.kept {
		if _, isWanted := wanted[name]; isWanted {
			if err := os.Rename(filepath.Join(in.dir, name), filepath.Join(dir, name)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (in *incoming) discard() {
	if in.made {
		_ = os.RemoveAll(in.dir)
	}
}
