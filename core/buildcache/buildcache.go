// Package buildcache keeps what compilers made, so that the same source need not be built again.
package buildcache

import (
	"archive/zip"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sandbox/core"
)

// The builds that were used longest ago go first.
const (
	maxBuilds = 500
	maxTotal  = 512 * core.MiB
)

// Dir is a folder of builds, a zip file each, whose checksums make a damaged one a miss.
type Dir string

// Build is a compiler's work.
type Build struct {
	Files []core.Blob
	// Warnings are what it printed.
	Warnings string
}

// Load reports whether it found a whole build for the key, which must be fit for a file's name.
func (d Dir) Load(key string) (Build, bool) {
	path := filepath.Join(string(d), key)
	archive, err := zip.OpenReader(path)
	if err != nil {
		return Build{}, false
	}
	defer archive.Close()
	var build Build
	for _, file := range archive.File {
		data, err := fs.ReadFile(archive, file.Name)
		if err != nil {
			return Build{}, false
		}
		if name, isFile := strings.CutPrefix(file.Name, filesPrefix); isFile {
			build.Files = append(build.Files, core.Blob{Path: name, Data: data})
		} else {
			build.Warnings = string(data)
		}
	}
	_ = os.Chtimes(path, time.Time{}, time.Now()) // at worst it is built again
	return build, true
}

const filesPrefix = "files/"

// Store keeps a build if it can.
func (d Dir) Store(key string, build Build) {
	if os.MkdirAll(string(d), 0o700) != nil {
		return
	}
	file, err := os.CreateTemp(string(d), "partial")
	if err != nil {
		return
	}
	if errors.Join(write(zip.NewWriter(file), build), file.Close()) != nil || os.Rename(file.Name(), filepath.Join(string(d), key)) != nil {
		_ = os.Remove(file.Name())
	}
	d.prune()
}

func write(archive *zip.Writer, build Build) error {
	entries := []core.Blob{{Path: "warnings", Data: []byte(build.Warnings)}}
	for _, file := range build.Files {
		entries = append(entries, core.Blob{Path: filesPrefix + file.Path, Data: file.Data})
	}
	for _, entry := range entries {
		w, err := archive.CreateHeader(&zip.FileHeader{Name: entry.Path, Method: zip.Store})
		if err == nil {
			_, err = w.Write(entry.Data)
		}
		if err != nil {
			return err
		}
	}
	return archive.Close()
}

func (d Dir) prune() {
	entries, _ := os.ReadDir(string(d))
	var builds []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			builds = append(builds, info)
		}
	}
	slices.SortFunc(builds, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total core.Size
	for i, build := range builds {
		if total += core.Size(build.Size()); i >= maxBuilds || total > maxTotal {
			_ = os.Remove(filepath.Join(string(d), build.Name()))
		}
	}
}
