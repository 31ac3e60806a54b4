package httpapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"sandbox/adapters/http/internal/compat"
	"sandbox/core"
)

const (
	binaryType = "application/octet-stream"
	// sessionFileRoute is how the router names the rest of a path. OpenAPI has no such form.
	sessionFileRoute = "/api/sessions/{name}/files/{path...}"
)

// FileEntry is an item in the listing of a session's folder.
type FileEntry struct {
	Path     string    `json:"path" doc:"Relative to the session's folder"`
	Type     string    `json:"type" enum:"file,folder,link"`
	Bytes    core.Size `json:"bytes"`
	Mode     string    `json:"mode" doc:"The permissions, in octal"`
	Modified time.Time `json:"modified_at"`
	Target   string    `json:"target,omitempty" doc:"Where a link points"`
}

func fileEntryOf(entry core.Entry) FileEntry {
	return FileEntry{
		Path: entry.Path, Type: map[fs.FileMode]string{0: "file", fs.ModeDir: "folder", fs.ModeSymlink: "link"}[entry.Mode.Type()],
		Bytes: entry.Size, Mode: fmt.Sprintf("%04o", entry.Mode.Perm()), Modified: entry.ModTime.UTC(), Target: entry.Target,
	}
}

func (r router) handleSessionFiles() {
	binary := &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}
	get := r.op("GET "+sessionFileRoute, "getSessionFile", "Download a session's file, or list a folder", core.RoleRun).returns(http.StatusOK, []FileEntry{})
	get.Responses["200"].Content[binaryType] = binary
	handle(r, get, getSessionFile)

	put := r.op("PUT "+sessionFileRoute, "putSessionFile", "Upload a file to a session", core.RoleRun).returns(http.StatusNoContent, nil)
	put.RequestBody, put.streamsBody = &huma.RequestBody{Content: map[string]*huma.MediaType{binaryType: binary}}, true
	handle(r, put, putSessionFile)

	handle(r, r.op("DELETE "+sessionFileRoute, "deleteSessionFile", "Delete a session's file or folder", core.RoleRun).
		returns(http.StatusNoContent, nil), deleteSessionFile)

	paths := r.api.OpenAPI().Paths
	item, pathParameter := paths[sessionFileRoute], &huma.Param{
		Name: "path", In: "path", Required: true, Schema: &huma.Schema{Type: huma.TypeString},
		Description: "A path in the session's folder, which may contain slashes. An empty one is the folder itself",
	}
	for _, operation := range []*huma.Operation{item.Get, item.Put, item.Delete} {
		operation.Parameters = append(operation.Parameters, pathParameter)
	}
	paths[strings.Replace(sessionFileRoute, "...", "", 1)] = item
	delete(paths, sessionFileRoute)
}

// filePath is not among a handler's parameters, because huma would refuse an empty one.
func (c *client) filePath() string { return c.r.PathValue("path") }

func (c *client) session(name string) core.SessionID {
	return core.SessionID{Owner: c.Caller(), Name: name}
}

func deleteSessionFile(c *client, in *byName) error {
	return c.noContent(c.DeleteFile(c.r.Context(), c.session(in.Name), strings.TrimSuffix(c.filePath(), "/")))
}

func putSessionFile(c *client, in *byName) error {
	body := &uploadBody{body: c.r.Body, connection: http.NewResponseController(c.w)}
	err := c.UploadFile(c.r.Context(), core.Upload{Session: c.session(in.Name), Path: c.filePath(), Size: core.Size(c.r.ContentLength), Content: body})
	if body.err != nil {
		return problem(http.StatusBadRequest, "the file was not stored, because only a part of it arrived: send it again")
	}
	return c.noContent(err)
}

// uploadBody gives each read its own deadline, since a large file may take longer than any other request.
type uploadBody struct {
	body       io.Reader
	connection *http.ResponseController
	err        error
}

func (u *uploadBody) Read(p []byte) (int, error) {
	_ = u.connection.SetReadDeadline(time.Now().Add(bodyTimeout)) // if this fails, the server's own deadline applies
	n, err := u.body.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		u.err = err
	}
	return n, err
}

func getSessionFile(c *client, in *byName) error {
	if err := c.reserveResponseMemory(int(compat.TransferMemory)); err != nil {
		return err
	}
	d := download{w: c.w, path: strings.TrimSuffix(c.filePath(), "/")}
	err := c.DownloadFiles(c.r.Context(), c.session(in.Name), d.path, d.send)
	switch {
	case err != nil && d.started:
		// Only a broken connection can tell the client that the response is incomplete.
		panic(http.ErrAbortHandler)
	case err == nil && !d.started:
		writeJSON(c.w, http.StatusOK, jsonType, []FileEntry{})
	case err == nil && d.listing:
		_, _ = io.WriteString(c.w, "]\n") // only a client that has gone can make this fail
	}
	return err
}

// download streams the file at a path, or the list of all that is beneath the folder there.
type download struct {
	w                http.ResponseWriter
	path             string
	started, listing bool
}

func (d *download) send(entry core.Entry, content io.Reader) error {
	switch {
	case entry.Path != d.path:
		return d.list(entry)
	case entry.Mode.IsDir():
		return nil
	case !entry.Mode.IsRegular():
		return core.Errorf(core.ErrBadRequest, "%q is a link to %.200q, and links are not followed: ask for its target", entry.Path, entry.Target)
	}
	d.started = true
	return compat.SendFile(d.w, entry.Path, entry.Size, content)
}

func (d *download) list(entry core.Entry) error {
	separator := ","
	if !d.started {
		d.w.Header().Set("Content-Type", jsonType)
		d.started, d.listing, separator = true, true, "["
	}
	_, err := io.WriteString(d.w, separator)
	return cmp.Or(err, json.NewEncoder(d.w).Encode(fileEntryOf(entry)))
}
