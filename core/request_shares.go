package core

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"sandbox/core/internal/hosttree"
)

// A listing is for a model to read, and a share may be a whole disk.
const (
	maxListedFiles   = 100
	maxListedFolders = 200
)

// Share is a shared folder and what it holds.
type Share struct {
	Folder string       `json:"folder"`
	Files  []SharedFile `json:"files"`
	// Writable is true if a caller may apply changes to the folder.
	Writable bool `json:"writable,omitempty"`
	// More is true when the folder has files that are not listed, hidden ones aside.
	More    bool   `json:"more,omitempty"`
	Problem string `json:"problem,omitempty"`
}

// SharedFile is a file that a request may name in [File.From].
type SharedFile struct {
	Path  string `json:"path"`
	Bytes Size   `json:"bytes"`
}

// location is a file or folder of the host that a call may use.
type location struct {
	// root is the shared folder, and inside is the path from there. Neither has a link in it.
	root, inside string
	// named is the absolute path as the caller wrote it.
	named string
}

func (p location) resolved() string { return filepath.Join(p.root, p.inside) }

func (p location) tree(hidden *hosttree.Filter) hosttree.Tree {
	return hosttree.Tree{Root: p.root, Source: p.resolved(), Hidden: hidden}
}

// inInnermost makes the nearest share the root, so that a file system which is mounted in one share can be a share of its own.
func (p location) inInnermost(shares []string) location {
	for _, share := range shares {
		if inner, err := locateShared(share, p.resolved()); err == nil && len(inner.root) > len(p.root) {
			p.root, p.inside = inner.root, inner.inside
		}
	}
	return p
}

// locate finds a path in the first share that has it. A path outside gets the same answer as one that does not exist, so
// that a caller learns nothing of the rest of the host.
func (t *task) locate(from string) (location, error) {
	switch {
	case t.NoShares:
		return location{}, ErrSharesForbidden
	case t.LocalUser:
		return locateOwn(from)
	case len(t.settings.Shares) == 0:
		return location{}, Errorf(ErrBadRequest, "no folder is shared, so %.200q can't be used: send its content, or have the user add its folder to shares in config.toml", from)
	}
	for _, share := range t.settings.Shares {
		if found, err := locateShared(share, from); err == nil {
			return found.inInnermost(t.settings.Shares), nil
		}
	}
	return location{}, notSharedError(from, t.settings.Shares)
}

func notSharedError(from string, shares []string) error {
	return Errorf(ErrBadRequest, "%.200q is not a readable file or folder in a shared folder (%s): name one that the status lists, or have the user add its folder to shares in config.toml",
		from, strings.Join(shares, ", "))
}

// locateOwn finds any path, for the machine's own user.
func locateOwn(from string) (location, error) {
	named, resolved, err := resolvePath(".", from)
	if err != nil {
		return location{}, Errorf(ErrBadRequest, "can't read %.200q (%w): check the path", from, err)
	}
	if info, err := os.Stat(resolved); err == nil && info.IsDir() {
		return location{root: resolved, inside: ".", named: named}, nil
	}
	return location{root: filepath.Dir(resolved), inside: filepath.Base(resolved), named: named}, nil
}

func locateShared(share, from string) (found location, err error) {
	// Resolving first lets a link that stays in the share be absolute.
	var resolved string
	if found.named, resolved, err = resolvePath(share, from); err != nil {
		return found, err
	}
	if found.root, err = filepath.EvalSymlinks(share); err != nil {
		return found, err
	}
	if found.inside, err = filepath.Rel(found.root, resolved); err == nil && !filepath.IsLocal(found.inside) {
		err = fs.ErrNotExist
	}
	return found, err
}

// resolvePath gives a path's absolute form, before and after its links are resolved. A relative path starts at base.
func resolvePath(base, name string) (absolute, resolved string, err error) {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		if base, err = os.UserHomeDir(); err != nil {
			return "", "", err
		}
		name = "./" + rest
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(base, name)
	}
	if absolute, err = filepath.Abs(name); err == nil {
		resolved, err = filepath.EvalSymlinks(absolute)
	}
	return absolute, resolved, err
}

// listShare gives the files nearest the top first.
func listShare(folder string, hidden *hosttree.Filter) Share {
	share := Share{Folder: folder, Files: []SharedFile{}}
	root := resolveExisting(folder)
	for queue, listed := []string{"."}, 0; len(queue) > 0; queue, listed = queue[1:], listed+1 {
		entries, err := fs.ReadDir(os.DirFS(folder), queue[0])
		if err != nil && listed == 0 {
			share.Problem = "it can't be read (" + err.Error() + "): correct shares in config.toml"
		}
		for _, entry := range entries {
			name := path.Join(queue[0], entry.Name())
			switch {
			case strings.HasPrefix(entry.Name(), ".") || hidden.HidesEntry(filepath.Join(root, name)):
			case len(share.Files) == maxListedFiles || listed == maxListedFolders:
				share.More = true
				return share
			case entry.IsDir():
				queue = append(queue, name)
			default:
				if size, ok := sharedSize(root, name, hidden); ok {
					share.Files = append(share.Files, SharedFile{Path: name, Bytes: size})
				}
			}
		}
	}
	return share
}

// sharedSize goes the way of a request, so that the listing has just what can be copied.
func sharedSize(root, name string, hidden *hosttree.Filter) (Size, bool) {
	file, err := location{root: root, inside: name}.tree(hidden).OpenFile()
	if err != nil {
		return 0, false
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return 0, false
	}
	return Size(info.Size()), true
}
