package changes

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/natefinch/atomic"

	"sandbox/core"
)

const (
	formatVersion = 1
	manifestName  = "manifest"
	// remainderName is the manifest that takes over once an apply has written all but the skipped paths.
	remainderName = "remainder"
)

var (
	errDamaged     = errors.New("damaged")
	errNewerFormat = errors.New("newer format")
)

// manifest is stored as two lines of JSON, so that quotas need to read only the first.
type manifest struct {
	header
	folders []folder
}

type header struct {
	Version  int         `json:"version"`
	Series   string      `json:"series"`
	Revision int         `json:"revision"`
	Caller   core.Caller `json:"caller"`
	Session  string      `json:"session,omitempty"`
	Created  time.Time   `json:"created"`
	Expires  time.Time   `json:"expires"`
	Digest   string      `json:"digest"`
	Size     int64       `json:"bytes"`
}

// folder has the entries of one mount, sorted by path.
type folder struct {
	// Root is the share, and Path is the mounted folder. Both have their links resolved.
	Root string `json:"root"`
	Path string `json:"path"`
	// Identity tells the folder from another that later has its path.
	Identity string  `json:"identity"`
	Entries  []entry `json:"entries"`
}

// entry is one path. A session also keeps those whose states are equal: its view has a copy of them, which does not follow
// the host, so a later call's edit starts from the old state that is recorded here.
type entry struct {
	Path string `json:"path"`
	Old  state  `json:"old,omitzero"`
	New  state  `json:"new,omitzero"`
	// Stale says that the host changed the path during the run, which may therefore not have seen Old.
	Stale bool `json:"stale,omitempty"`
	// HasOld says that the old content is stored. A large file's is not, because its diff does not show it.
	HasOld bool `json:"has_old,omitempty"`
	// Cleared marks a folder in which the view no longer shows the host's entries.
	Cleared bool `json:"cleared,omitempty"`
	// Forced marks what a call kept by IncludeIgnored or as the destination of a move, so that later calls keep it too.
	Forced  bool      `json:"forced,omitempty"`
	ModTime time.Time `json:"mod_time,omitzero"`
}

type fileType string

const (
	absent  fileType = ""
	regular fileType = "file"
	subdir  fileType = "folder"
	symlink fileType = "link"
)

// state is what is at a path. Equal states need no change.
type state struct {
	Type fileType    `json:"type"`
	Mode fs.FileMode `json:"mode,omitempty"`
	content
	Target string `json:"target,omitempty"`
}

func (e entry) changed() bool { return e.Old != e.New }

func (e entry) kind() core.ChangeKind {
	switch {
	case e.Old.Type == absent:
		return core.Added
	case e.New.Type == absent:
		return core.Deleted
	}
	return core.Modified
}

// blobs are the contents that the store has for the entry.
func (e entry) blobs() (blobs []content) {
	if e.changed() && e.HasOld {
		blobs = append(blobs, e.Old.content)
	}
	if e.changed() && e.New.Type == regular {
		blobs = append(blobs, e.New.content)
	}
	return blobs
}

func (f folder) hostPath(name string) string { return filepath.Join(f.Path, filepath.FromSlash(name)) }

func (f folder) changes() (changes []entry) {
	for _, e := range f.Entries {
		if e.changed() {
			changes = append(changes, e)
		}
	}
	return changes
}

// listed leaves out the folders that come or go with the changes in them.
func (f folder) listed() (listed []entry) {
	changes, parents := f.changes(), map[string]bool{}
	for _, e := range changes {
		parents[path.Dir(e.Path)] = true
	}
	for _, e := range changes {
		if !parents[e.Path] || e.kind() == core.Modified {
			listed = append(listed, e)
		}
	}
	return listed
}

func (h header) id() string { return fmt.Sprintf("%s-%d", h.Series, h.Revision) }

func (m *manifest) changedFolders() (changed []folder) {
	for _, f := range m.folders {
		if f.Entries = f.changes(); len(f.Entries) > 0 {
			changed = append(changed, f)
		}
	}
	return changed
}

func (h header) hasChanges() bool { return h.Digest != new(manifest).digest() }

func (m *manifest) changeSet() core.ChangeSet {
	set := core.ChangeSet{ID: m.id(), Caller: m.Caller, Session: m.Session, Created: m.Created, Expires: m.Expires, Digest: m.Digest, Size: core.Size(m.Size)}
	for _, f := range m.changedFolders() {
		set.Folders = append(set.Folders, f.Path)
		for _, e := range f.listed() {
			set.Changes = append(set.Changes, core.Change{Path: f.hostPath(e.Path), Kind: e.kind()})
		}
	}
	return set
}

func (m *manifest) digest() string {
	sum := sha256.New()
	for _, f := range m.changedFolders() {
		fmt.Fprintf(sum, "folder %q\n", f.Path)
		for _, e := range f.Entries {
			fmt.Fprintf(sum, "%q %t", e.Path, e.Stale)
			for _, s := range []state{e.Old, e.New} {
				fmt.Fprintf(sum, " %q %o %d %q %q %q", s.Type, uint32(s.Mode), s.Size, s.SHA256, s.GitID, s.Target)
			}
			fmt.Fprintln(sum)
		}
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// blobs gives the size of each stored content, by its hash.
func (m *manifest) blobs() map[string]int64 {
	sizes := map[string]int64{}
	for _, f := range m.folders {
		for _, e := range f.Entries {
			for _, blob := range e.blobs() {
				sizes[blob.SHA256] = blob.Size
			}
		}
	}
	return sizes
}

// successor is the next manifest in m's series. It has a new id only if its changes differ.
func (m *manifest) successor(folders []folder, maxAge time.Duration) *manifest {
	next := &manifest{header: m.header, folders: folders}
	now := time.Now().UTC()
	next.Version, next.Digest, next.Expires, next.Size = formatVersion, next.digest(), now.Add(maxAge), 0
	if next.Digest != m.Digest {
		next.Revision, next.Created = m.Revision+1, now
	}
	for _, size := range next.blobs() {
		next.Size += size
	}
	return next
}

func (s *Store) save(m *manifest, name string) error {
	return writeJSON(s.path("sets", m.Series, name), m.header, m.folders)
}

// writeJSON replaces a file at once, with a line for each value.
func writeJSON(name string, values ...any) error {
	var data bytes.Buffer
	for _, value := range values {
		if err := json.NewEncoder(&data).Encode(value); err != nil {
			return err
		}
	}
	return atomic.WriteFile(name, &data)
}

// loadSeries gives nil if there is no such series, or if it has expired.
func (s *Store) loadSeries(series string) (*manifest, error) {
	var m manifest
	err := s.read(series, &m.header, &m.folders)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case m.Digest != m.digest():
		return nil, damaged(series)
	case time.Now().After(m.Expires):
		return nil, nil
	}
	return &m, nil
}

// read stops after the header if folders is nil.
func (s *Store) read(series string, h *header, folders *[]folder) error {
	if !isToken(series) {
		return fs.ErrNotExist
	}
	file, err := os.Open(s.path("sets", series, manifestName))
	if errors.Is(err, fs.ErrNotExist) {
		return err
	} else if err != nil {
		return core.FileError("can't read the change set", s.dir, err)
	}
	defer file.Close()
	decoder := json.NewDecoder(file)
	err = decoder.Decode(h)
	if h.Version > formatVersion {
		return core.Errorf(errors.Join(core.ErrUnavailable, errNewerFormat), "the change set %s was stored by a newer sandbox: upgrade to use it", series)
	}
	if err != nil || h.Series != series || folders != nil && decoder.Decode(folders) != nil {
		return damaged(series)
	}
	return nil
}

func damaged(series string) error {
	return core.Errorf(errors.Join(core.ErrUnavailable, errDamaged), "the stored change set %s is damaged: run the code again, in a new session if it used one", series)
}
