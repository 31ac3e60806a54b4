// Package buildcache caches compiled programs, so that the same source is not built twice.
package buildcache

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/natefinch/atomic"

	"sandbox/core"
	"sandbox/core/internal/prune"
)

// Beyond these limits, the least recently used builds are removed.
const (
	maxBuilds = 500
	maxTotal  = 512 * core.MiB
)

// Dir is a folder with a zip file for each build. The zip's checksums turn a damaged build into a cache miss.
type Dir string

// Build is a compiler's output.
type Build struct {
	Files []core.Blob
	// Warnings are what it printed.
	Warnings string
}

// Load reports whether it found a whole build for the key, which must be a valid file name.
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
	_ = os.Chtimes(path, time.Time{}, time.Now()) // At worst, it is built again.
	return build, true
}

const filesPrefix = "files/"

// Store saves a build. It ignores errors.
func (d Dir) Store(key string, build Build) {
	var archive bytes.Buffer
	if os.MkdirAll(string(d), 0o700) != nil || write(zip.NewWriter(&archive), build) != nil {
		return
	}
	_ = atomic.WriteFile(filepath.Join(string(d), key), &archive) // At worst, it is built again.
	prune.Policy{MaxSize: maxTotal, MaxEntries: maxBuilds, MaxAge: math.MaxInt64}.Apply(string(d))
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
