package cli

import (
	"crypto/rand"
	"fmt"
	"os"
	"path"

	"sandbox/core"
)

// outDir receives a run's files. Writes never follow a symbolic link out of it. A nil outDir discards the files.
type outDir struct{ root *os.Root }

// openOutDir is called before the run, so that no results are lost because the folder can't be created.
func openOutDir(dir string) (*outDir, error) {
	if dir == "" {
		return nil, nil
	}
	err := os.MkdirAll(dir, 0o777)
	var root *os.Root
	if err == nil {
		root, err = os.OpenRoot(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("can't use --out %s (%w): name a folder that you can write to", dir, err)
	}
	return &outDir{root}, nil
}

func (o *outDir) close() {
	if o != nil {
		_ = o.root.Close()
	}
}

// save writes as many of the files as it can.
func (o *outDir) save(files []core.File) error {
	if o == nil {
		return nil
	}
	var first error
	failed := 0
	for _, file := range files {
		if err := o.write(file); err != nil {
			if failed++; first == nil {
				first = err
			}
		}
	}
	if first != nil {
		return fmt.Errorf("%d of %d files could not be saved in %s (%w): name an empty folder that you can write to", failed, len(files), o.root.Name(), first)
	}
	return nil
}

func (o *outDir) write(file core.File) error {
	data, err := file.Bytes()
	if err != nil {
		return err
	}
	if err := o.root.MkdirAll(path.Dir(file.Path), 0o777); err != nil {
		return err
	}
	return o.replace(file.Path, data)
}

// replace writes a file atomically, so a failure leaves the old file intact. It replaces a symbolic link instead of
// following it, and never writes to or changes the mode of the old file.
func (o *outDir) replace(name string, data []byte) error {
	next := path.Join(path.Dir(name), "."+rand.Text())
	err := o.root.WriteFile(next, data, 0o666)
	if err == nil {
		err = o.root.Rename(next, name)
	}
	if err != nil {
		_ = o.root.Remove(next)
	}
	return err
}
