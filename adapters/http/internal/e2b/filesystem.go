package e2b

import (
	"io/fs"
	"path"
	"time"

	"sandbox/adapters/http/internal/compat"
	"sandbox/core"
)

const (
	// entryCost is the memory of one entry in a listing, beside its path.
	entryCost = 600
	// listCost is charged before a listing's size is known, so that only a few are gathered at once.
	listCost = int(16 * core.MiB)
)

func (a *adapter) filesystemProcedures() []procedure {
	const service = "/filesystem.Filesystem/"
	return []procedure{
		unary(service+"Stat", stat),
		unary(service+"ListDir", listDir),
		unary(service+"MakeDir", makeDir),
		unary(service+"Move", move),
		unary(service+"Remove", remove),
		serverStream(service+"WatchDir", watchDir),
		unary(service+"CreateWatcher", a.watchers.create),
		unary(service+"GetWatcherEvents", a.watchers.events),
		unary(service+"RemoveWatcher", a.watchers.remove),
	}
}

// fileRequest is any request about files. Each uses some of its fields.
type fileRequest struct {
	Path, Source, Destination string
	Depth                     int
	Recursive                 bool
	WatcherID                 string
}

type entry struct {
	Name        string    `json:"name"`
	Path        string    `json:"path"`
	Type        string    `json:"type,omitempty"`
	Size        int64     `json:"size"`
	Mode        uint32    `json:"mode"`
	Permissions string    `json:"permissions"`
	Owner       string    `json:"owner"`
	Group       string    `json:"group"`
	Modified    time.Time `json:"modifiedTime,omitzero"`
	Target      string    `json:"symlinkTarget,omitempty"`
	IsSymlink   bool      `json:"isSymlink,omitempty"`
}

var fileTypes = map[fs.FileMode]string{0: "FILE_TYPE_FILE", fs.ModeDir: "FILE_TYPE_DIRECTORY", fs.ModeSymlink: "FILE_TYPE_SYMLINK"}

func entryOf(info core.FileInfo) entry {
	e := entry{
		Name: path.Base(info.Path), Path: info.Path, Type: fileTypes[info.Mode.Type()], Size: int64(info.Size),
		Mode: uint32(info.Mode.Perm()), Permissions: info.Mode.String(), Owner: info.Owner, Group: info.Group,
		Target: info.Target, IsSymlink: info.Target != "",
	}
	// Code can give a file a time that JSON can't express, which must not spoil its folder's listing.
	if modified := info.ModTime.UTC(); modified.Year() >= 1 && modified.Year() <= 9999 {
		e.Modified = modified
	}
	return e
}

type entryResponse struct {
	Entry entry `json:"entry"`
}

func oneEntry(info core.FileInfo, err error) (entryResponse, error) {
	return entryResponse{entryOf(info)}, err
}

func stat(r *compat.Request, in *fileRequest) (entryResponse, error) {
	return oneEntry(r.Session.Stat(r.Context(), in.Path))
}

func makeDir(r *compat.Request, in *fileRequest) (entryResponse, error) {
	return oneEntry(r.Session.MakeDir(r.Context(), in.Path))
}

func move(r *compat.Request, in *fileRequest) (entryResponse, error) {
	return oneEntry(r.Session.Move(r.Context(), in.Source, in.Destination))
}

func remove(r *compat.Request, in *fileRequest) (empty, error) {
	return empty{}, r.Session.Remove(r.Context(), in.Path)
}

type entryList struct {
	Entries []entry `json:"entries,omitempty"`
}

func listDir(r *compat.Request, in *fileRequest) (out entryList, err error) {
	r.Budget.Await(listCost)
	all, err := r.Session.List(r.Context(), in.Path, in.Depth)
	if err != nil {
		return out, err
	}
	size := 0
	for _, info := range all {
		out.Entries, size = append(out.Entries, entryOf(info)), size+entryCost+3*(len(info.Path)+len(info.Target))
	}
	return out, r.Budget.Reserve(size - listCost)
}
