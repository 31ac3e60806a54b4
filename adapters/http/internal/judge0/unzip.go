package judge0

import (
	"archive/zip"
	"bytes"
	"io"
	"strings"

	"sandbox/adapters/http/internal/compat"
	"sandbox/core"
)

// unzip gives the files of an archive, whose paths the engine checks. It charges for each before it expands it.
func unzip(archive []byte, budget compat.Budget) (files []core.File, err error) {
	if len(archive) == 0 {
		return nil, nil
	}
	entries, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return nil, core.Errorf(core.ErrBadRequest, "is not a zip archive (%w)", err)
	}
	room := uint64(core.MaxInputSize)
	for _, entry := range entries.File {
		// Some tools on Windows write its separator.
		name := strings.ReplaceAll(entry.Name, `\`, "/")
		switch {
		case entry.Mode().IsDir() || strings.HasSuffix(name, "/"):
			continue
		case !entry.Mode().IsRegular():
			return nil, core.Errorf(core.ErrBadRequest, "has %.100q, which is not a plain file: leave out links", name)
		case len(files) == core.MaxFiles:
			return nil, core.ErrTooManyFiles
		case entry.UncompressedSize64 > room:
			return nil, core.ErrInputTooLarge
		}
		room -= entry.UncompressedSize64
		if err := budget.Charge(core.Size(entry.UncompressedSize64)); err != nil {
			return nil, err
		}
		data, err := expand(entry)
		if err != nil {
			return nil, core.Errorf(core.ErrBadRequest, "has %.100q, which can't be expanded (%w)", name, err)
		}
		files = append(files, core.NewFile(name, data))
	}
	return files, nil
}

// expand relies on package zip to fail for an entry that is longer than it says.
func expand(entry *zip.File) ([]byte, error) {
	content, err := entry.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(content)
}
