package compat

import (
	"io"
	"mime"
	"net/http"
	"path"
	"strconv"

	"sandbox/core"
)

// TransferMemory is charged for a file in transit, whatever its size. It covers buffers, or a source file that is inspected.
const TransferMemory = core.MaxCodeSize

// SendFile answers with a file that untrusted code wrote.
func SendFile(w http.ResponseWriter, name string, size core.Size, content io.Reader) error {
	ServeAsData(w.Header(), "application/octet-stream")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(name)}))
	w.Header().Set("Content-Length", strconv.FormatInt(int64(size), 10))
	_, err := io.CopyN(w, content, int64(size))
	return err
}

// ServeAsData is for what untrusted code wrote, which a browser must never show as a page of this site.
func ServeAsData(header http.Header, mediaType string) {
	header.Set("Content-Type", mediaType)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Content-Security-Policy", "sandbox; default-src 'none'")
}
