package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/natefinch/atomic"
)

// staged is a finished temporary file, and the path that it will replace. If temporary is empty, target is removed.
type staged struct{ temporary, target string }

// Save writes the changed files, in order. Each is replaced in one step, and none before all are ready.
// atomic.WriteFile would not do: it can't wait for the other files, and it does not keep a file's owner.
func Save(files ...*File) error {
	var ready []staged
	defer func() {
		for _, s := range ready {
			_ = os.Remove(s.temporary)
		}
	}()
	for _, f := range files {
		if !f.Changed() {
			continue
		}
		more, err := f.stage()
		if ready = append(ready, more...); err != nil {
			return fmt.Errorf("can't write %s (%w): nothing was changed; check that its folder is yours and has room", f.Path, err)
		}
	}
	for _, f := range files {
		if now, _ := os.ReadFile(f.Path); f.Changed() && !bytes.Equal(now, f.saved) {
			return fmt.Errorf("another program has just written %s: nothing was changed; try again", f.Path)
		}
	}
	for _, s := range ready {
		if err := s.commit(); err != nil {
			return fmt.Errorf("can't replace %s (%w): fix that, and run the command again to finish", s.target, err)
		}
	}
	return nil
}

func (s staged) commit() error {
	if s.temporary == "" {
		return os.Remove(s.target)
	}
	return atomic.ReplaceFile(s.temporary, s.target)
}

func (f *File) stage() (ready []staged, err error) {
	target := followLinks(f.Path)
	if f.Remove {
		return []staged{{target: target}}, nil
	}
	encoded, err := f.encoding.NewEncoder().Bytes(f.Text)
	if err != nil {
		return nil, err
	}
	mode := fs.FileMode(0o600)
	if f.Exists() {
		if f.Backup != "" {
			backup, err := f.prepare(f.Backup, f.saved, mode)
			if ready = append(ready, backup); err != nil {
				return ready, err
			}
		}
		mode = f.info.Mode().Perm()
	}
	main, err := f.prepare(target, append([]byte(f.mark), encoded...), mode)
	return append(ready, main), err
}

func (f *File) prepare(target string, data []byte, mode fs.FileMode) (staged, error) {
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return staged{}, err
	}
	file, err := os.CreateTemp(filepath.Dir(target), "."+filepath.Base(target)+".*")
	if err != nil {
		return staged{}, err
	}
	if f.Exists() {
		keepOwner(file, f.info)
	}
	_, err = file.Write(data)
	return staged{file.Name(), target}, errors.Join(err, file.Chmod(mode), file.Sync(), file.Close())
}

// followLinks resolves a path to the file behind it, even if that file does not exist yet. Read has ruled out a loop.
func followLinks(path string) string {
	for {
		link, err := os.Readlink(path)
		if err != nil {
			return path
		}
		if folder, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil && !filepath.IsAbs(link) {
			link = filepath.Join(folder, link)
		}
		path = link
	}
}
