package runner

import (
	"bytes"
	"crypto/sha256"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"

	"sandbox/core"
)

// installRecords match the folders whose content differs between two installs of the same packages: bytecode, and
// metadata that says whether a package was named or came as a dependency. Their names, which have the version, still count.
var installRecords = []string{"__pycache__", "*.dist-info"}

// sameFiles reports whether two boxes' layers give code the same files. It is false if one can't be read.
func sameFiles(a, b []core.Layer) bool {
	first, firstErr := listFiles(a)
	second, secondErr := listFiles(b)
	return firstErr == nil && secondErr == nil && maps.EqualFunc(first, second, sameContent)
}

// listFiles maps each path in a box to the file on the host, or to nothing for a folder.
func listFiles(layers []core.Layer) (map[string]string, error) {
	files := map[string]string{}
	for _, layer := range layers {
		err := fs.WalkDir(os.DirFS(layer.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || name == "." {
				return err
			}
			if !entry.IsDir() {
				files[path.Join(layer.Name, name)] = filepath.Join(layer.Dir, name)
				return nil
			}
			files[path.Join(layer.Name, name)] = ""
			for _, pattern := range installRecords {
				if matched, _ := path.Match(pattern, entry.Name()); matched {
					return fs.SkipDir
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

func sameContent(a, b string) bool {
	if a == b {
		return true
	}
	first, firstErr := digest(a)
	second, secondErr := digest(b)
	return firstErr == nil && secondErr == nil && bytes.Equal(first, second)
}

func digest(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hash.Sum(nil), err
}
