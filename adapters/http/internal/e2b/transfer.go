package e2b

import (
	"compress/gzip"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"path"
	"strings"
	"time"

	"sandbox/adapters/http/internal/compat"
	"sandbox/core"
)

// discardTime bounds how long the rest of a refused upload is read.
const discardTime = 5 * time.Second

func download(r *compat.Request) error {
	query := r.URL.Query()
	if err := checkUser(query.Get("username")); err != nil {
		return err
	}
	r.Budget.Await(int(compat.TransferMemory))
	info, content, err := r.Session.ReadFile(r.Context(), query.Get("path"))
	if err != nil {
		return err
	}
	defer content.Close()
	if compat.SendFile(r.Writer, info.Path, info.Size, content) != nil {
		// Only a broken connection can tell the client that the file is incomplete.
		panic(http.ErrAbortHandler)
	}
	return nil
}

type writtenFile struct {
	Name string `json:"name"`
	Path string `json:"path"`
	Type string `json:"type"`
}

func upload(r *compat.Request) error {
	written := []writtenFile{}
	err := eachUpload(r, func(name string, content io.Reader) error {
		if name == "" {
			return core.Errorf(core.ErrBadRequest, "the file has no path: give one in the URL, or as the file name of its part")
		}
		info, err := r.Session.WriteFile(r.Context(), name, content)
		written = append(written, writtenFile{path.Base(info.Path), info.Path, "file"})
		return err
	})
	if err != nil {
		// A client that is still sending would see a broken connection instead of the reason.
		for deadline := time.Now().Add(discardTime); time.Now().Before(deadline); {
			if _, ended := io.CopyN(io.Discard, r.Body, int64(64*core.KiB)); ended != nil {
				break
			}
		}
		return err
	}
	return r.Reply(http.StatusOK, written)
}

// eachUpload visits the files of a body, which is a form or one file, and perhaps gzipped.
func eachUpload(r *compat.Request, visit func(path string, content io.Reader) error) (err error) {
	query := r.URL.Query()
	if err := checkUser(query.Get("username")); err != nil {
		return err
	}
	body := io.Reader(r.Body)
	switch encoding := strings.ToLower(r.Header.Get("Content-Encoding")); encoding {
	case "", "identity":
	case "gzip":
		unpacked, err := gzip.NewReader(body)
		if err != nil {
			return badBody(err)
		}
		// The disk alone is no bound: a form can write one file again and again, or have parts that are skipped.
		body = http.MaxBytesReader(nil, unpacked, int64(2*r.Session.Info().Resources.Disk+maxFormFiles*core.KiB))
	default:
		return core.Errorf(core.ErrBadRequest, "the encoding %.40q is unknown: send the file as it is, or with gzip", encoding)
	}
	mediaType, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if mediaType != "multipart/form-data" {
		return visit(query.Get("path"), checkedBody{body})
	}
	return eachPart(multipart.NewReader(body, parameters["boundary"]), query.Get("path"), visit)
}

// maxFormFiles bounds the answer, which lists them all.
const maxFormFiles = 10_000

// eachPart gives every file the path from the URL, if there is one: a signature covers only that.
func eachPart(form *multipart.Reader, fixedPath string, visit func(path string, content io.Reader) error) error {
	// Forms have these escapes in their file names, and no others.
	unescape := strings.NewReplacer("%22", `"`, "%0A", "\n", "%0D", "\r")
	for files := 0; ; {
		part, err := form.NextRawPart()
		switch {
		case err == io.EOF && files == 0: // a form that was cut short gives an error that only wraps it
			return core.Errorf(core.ErrBadRequest, `the form has no file: send each as a part named "file"`)
		case err == io.EOF:
			return nil
		case err != nil:
			return badBody(err)
		case part.FormName() != "file":
			continue
		}
		if files++; files > maxFormFiles || files > 1 && fixedPath != "" {
			return core.Errorf(core.ErrBadRequest, "the form has too many files, and the rest were not written: send one to a URL with a path, and at most %d to one without", maxFormFiles)
		}
		name := fixedPath
		if name == "" {
			// Part.FileName would cut off the folders.
			_, disposition, _ := mime.ParseMediaType(part.Header.Get("Content-Disposition"))
			name = unescape.Replace(disposition["filename"])
		}
		if err := visit(name, checkedBody{part}); err != nil {
			return err
		}
	}
}

// checkedBody says that content which can't be read is the client's fault.
type checkedBody struct{ io.Reader }

func (b checkedBody) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = badBody(err)
	}
	return n, err
}

func badBody(cause error) error {
	if _, tooLarge := errors.AsType[*http.MaxBytesError](cause); tooLarge {
		return compat.Errorf(http.StatusInsufficientStorage, "the upload unpacks to far more than the sandbox's disk holds: send less")
	}
	return compat.Errorf(http.StatusBadRequest, "the upload is damaged or incomplete (%.200v): send it again", cause)
}
