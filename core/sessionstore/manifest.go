package sessionstore

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"sandbox/core"
)

// formatVersion 1 had only regular files, with no modes or times, and did not escape their paths.
const formatVersion = 2

// manifest is session.json. The time of the last call is that of the file.
type manifest struct {
	Version int `json:"version"`
	// Revision differs after each commit. It comes early in the file, so that a cached manifest is quick to check.
	Revision string `json:"revision"`
	core.SessionID
	// Born differs between a session and a later one of its name.
	Born        string `json:"born"`
	Environment string `json:"environment"`
	// AwaitsFirstCall is set in a session that an upload made. Its first call still chooses its environment.
	AwaitsFirstCall bool                `json:"awaits_first_call,omitempty"`
	Packages        map[string][]string `json:"packages"`
	Box             core.SessionBox     `json:"box,omitzero"`
	// Interpreters are the plugins that have kept variables for the session.
	Interpreters []string `json:"interpreters"`
	// UnstoredEdits is set if the last call left files in an edit mount that only its box has.
	UnstoredEdits bool `json:"unstored_edits,omitempty"`
	// Awake is set in the store of awake sessions.
	Awake *core.AwakeInfo `json:"awake,omitempty"`
	// Files has the folders and links too, by path. A committed map is shared and never changed.
	Files map[string]File `json:"files"`

	lastUsed time.Time
	// regularFiles and bytes sum up the committed files.
	regularFiles int
	bytes        core.Size
}

// File is one of a session's files, folders and symbolic links.
type File struct {
	// Blob names a regular file's content, and differs whenever that was saved again. Hard links have the same blob.
	// The blob of an empty file is not on the disk.
	Blob string      `json:"blob,omitempty"`
	Size core.Size   `json:"size,omitempty"`
	Mode fs.FileMode `json:"mode"`
	// ModTime is in nanoseconds since 1970.
	ModTime int64  `json:"mtime"`
	Target  string `json:"target,omitempty"`
}

// Entry describes the file as part of a tree.
func (f File) Entry(path string) core.Entry {
	return core.Entry{Path: path, Mode: f.Mode, ModTime: time.Unix(0, f.ModTime), Size: f.Size, Target: f.Target}
}

// DefaultMode is that of a file or folder that came without one. A script that was sent should be able to run.
const DefaultMode fs.FileMode = 0o755

// encode escapes paths and targets as Go does strings, because JSON can't carry bytes that are not UTF-8.
func (m *manifest) encode() ([]byte, error) {
	escape := func(text string) string {
		quoted := strconv.Quote(text)
		return quoted[1 : len(quoted)-1]
	}
	escaped := *m
	escaped.Files = make(map[string]File, len(m.Files))
	for name, file := range m.Files {
		file.Target = escape(file.Target)
		escaped.Files[escape(name)] = file
	}
	return json.Marshal(&escaped)
}

func decodeManifest(file string, data []byte, modTime time.Time) (*manifest, error) {
	m := &manifest{}
	err := json.Unmarshal(data, m)
	if m.Version > formatVersion {
		return nil, core.Errorf(core.ErrUnavailable, "%s is from a later release of sandbox: upgrade, or use another session", file)
	}
	if err != nil || m.Files == nil || m.Packages == nil {
		return nil, damaged(file)
	}
	files := make(map[string]File, len(m.Files))
	for name, entry := range m.Files {
		var nameErr, targetErr error
		if m.Version < formatVersion {
			entry.Mode, entry.ModTime = DefaultMode, modTime.UnixNano()
		} else {
			name, nameErr = strconv.Unquote(`"` + name + `"`)
			entry.Target, targetErr = strconv.Unquote(`"` + entry.Target + `"`)
		}
		files[name], err = entry, errors.Join(err, nameErr, targetErr)
	}
	if m.Files = files; errors.Join(err, m.addMissingFolders(modTime)) != nil {
		return nil, damaged(file)
	}
	m.count()
	return m, nil
}

// addMissingFolders makes sure that every entry is in a folder, and so that none is beneath a link.
func (m *manifest) addMissingFolders(modTime time.Time) error {
	for name := range m.Files {
		for dir := path.Dir(name); dir != "." && dir != "/"; dir = path.Dir(dir) {
			if parent, found := m.Files[dir]; found && !parent.Mode.IsDir() {
				return fmt.Errorf("%.100q is both a file and a folder", dir)
			} else if found {
				break
			}
			m.Files[dir] = File{Mode: fs.ModeDir | DefaultMode, ModTime: modTime.UnixNano()}
		}
	}
	return nil
}

func (m *manifest) count() {
	m.regularFiles, m.bytes = 0, 0
	counted := map[string]bool{}
	for _, file := range m.Files {
		if file.Mode.IsRegular() {
			m.regularFiles++
		}
		if !counted[file.Blob] {
			counted[file.Blob], m.bytes = true, m.bytes+file.Size
		}
	}
}

// copy shares the files, which a session copies before it changes them.
func (m *manifest) copy() *manifest {
	copied := *m
	copied.Packages, copied.Interpreters = maps.Clone(m.Packages), slices.Clone(m.Interpreters)
	return &copied
}

// A call must not pay for parsing the list of files that it leaves alone, so the last few long lists are cached.
const (
	cachedManifests = 8
	minCachedFiles  = 32
	// headSize covers a manifest's revision.
	headSize = 64
)

type cachedManifest struct {
	head     []byte
	manifest *manifest
}

func (s *Store) manifestCache() *lru.Cache[string, cachedManifest] {
	s.manifestsOnce.Do(func() { s.manifests, _ = lru.New[string, cachedManifest](cachedManifests) }) // only a size below 1 fails
	return s.manifests
}

func (s *Store) cache(dir string, data []byte, m *manifest) {
	if m.Revision != "" && len(m.Files) >= minCachedFiles {
		s.manifestCache().Add(dir, cachedManifest{bytes.Clone(data[:headSize]), m.copy()})
	}
}

// read gives fs.ErrNotExist for a session that has expired too.
func (s *Store) read(dir string) (*manifest, error) {
	file, err := os.Open(filepath.Join(dir, manifestName))
	if err != nil {
		return nil, unreadable(s.Dir, err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, unreadable(s.Dir, err)
	}
	if time.Since(info.ModTime()) > s.Limits().Expiry {
		return nil, fs.ErrNotExist
	}
	if cached, found := s.manifestCache().Get(dir); found {
		head := make([]byte, headSize)
		if _, err := file.ReadAt(head, 0); err == nil && bytes.Equal(head, cached.head) {
			m := cached.manifest.copy()
			m.lastUsed = info.ModTime()
			return m, nil
		}
	}
	data, err := io.ReadAll(file)
	if err != nil {
		return nil, unreadable(s.Dir, err)
	}
	m, err := decodeManifest(file.Name(), data, info.ModTime())
	if err != nil {
		return nil, err
	}
	m.lastUsed = info.ModTime()
	s.cache(dir, data, m)
	return m, nil
}
