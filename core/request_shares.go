package core

import (
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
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
	// More is true when the folder has files that are not listed, hidden ones aside.
	More    bool   `json:"more,omitempty"`
	Problem string `json:"problem,omitempty"`
}

// SharedFile is a file that a request may name in [File.From].
type SharedFile struct {
	Path  string `json:"path"`
	Bytes Size   `json:"bytes"`
}

// readShared reads a file from the first share that has it. A file outside gets the same answer as one that does not
// exist, so that a caller learns nothing of the rest of the host.
func readShared(shares []string, from string, room Size) ([]byte, error) {
	if len(shares) == 0 {
		return nil, Errorf(ErrBadRequest, "no folder is shared, so %.200q can't be copied: send its content, or have the user add its folder to shares in config.toml", from)
	}
	for _, share := range shares {
		file, err := openShared(share, from)
		if err != nil {
			continue
		}
		defer file.Close()
		if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
			return nil, Errorf(ErrBadRequest, "%.200q is not a regular file: name each file that the code needs", from)
		} else if Size(info.Size()) > room {
			return nil, ErrInputTooLarge
		}
		return io.ReadAll(io.LimitReader(file, int64(room)+1))
	}
	return nil, Errorf(ErrBadRequest, "%.200q is not a readable file in a shared folder (%s): name one of the files that the status lists", from, strings.Join(shares, ", "))
}

func openShared(share, from string) (*os.File, error) {
	if rest, ok := strings.CutPrefix(from, "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return nil, err
		}
		from = filepath.Join(home, rest)
	}
	if !filepath.IsAbs(from) {
		from = filepath.Join(share, from)
	}
	// Resolving first lets a link that stays in the share be absolute. The Root then holds even if a link changes.
	share, err := filepath.EvalSymlinks(share)
	if err != nil {
		return nil, err
	}
	if from, err = filepath.EvalSymlinks(filepath.Clean(from)); err != nil {
		return nil, err
	}
	inside, err := filepath.Rel(share, from)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(share)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.OpenFile(inside, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a FIFO must not block
}

// listShare gives the files nearest the top first.
func listShare(folder string) Share {
	share := Share{Folder: folder, Files: []SharedFile{}}
	for queue, listed := []string{"."}, 0; len(queue) > 0; queue, listed = queue[1:], listed+1 {
		entries, err := fs.ReadDir(os.DirFS(folder), queue[0])
		if err != nil && listed == 0 {
			share.Problem = "it can't be read (" + err.Error() + "): correct shares in config.toml"
		}
		for _, entry := range entries {
			name := path.Join(queue[0], entry.Name())
			switch {
			case strings.HasPrefix(entry.Name(), "."):
			case len(share.Files) == maxListedFiles || listed == maxListedFolders:
				share.More = true
				return share
			case entry.IsDir():
				queue = append(queue, name)
			default:
				if size, ok := sharedSize(folder, name); ok {
					share.Files = append(share.Files, SharedFile{Path: name, Bytes: size})
				}
			}
		}
	}
	return share
}

// sharedSize goes the way of a request, so that the listing has just what can be copied.
func sharedSize(folder, name string) (Size, bool) {
	file, err := openShared(folder, filepath.Join(folder, name))
	if err != nil {
		return 0, false
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return 0, false
	}
	return Size(info.Size()), info.Mode().IsRegular()
}
