package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"sandbox/core"
)

// outDir is the [core.FileSink] of --out. A nil outDir discards the files.
type outDir struct {
	folder *core.FolderSink
	// outcomes has an item for each regular file that came since the last result: nil, or why it was not saved.
	outcomes map[string]error
	first    error
}

// openOutDir is called before the run, so that no results are lost because the folder can't be created.
func openOutDir(dir string) (*outDir, error) {
	if dir == "" {
		return nil, nil
	}
	folder, err := core.OpenFolderSink(dir, core.FolderOptions{Replace: true, KeepExecutable: true})
	if err != nil {
		return nil, fmt.Errorf("can't use --out %s (%w): name a folder that you can write to", dir, err)
	}
	return &outDir{folder: folder, outcomes: map[string]error{}}, nil
}

func (o *outDir) close() {
	if o != nil {
		_ = o.folder.Close()
	}
}

// attach has the call's files streamed to the folder.
func (o *outDir) attach(call *core.Call) {
	if o != nil {
		call.KeepFiles, call.Sink = true, o
	}
}

// Save implements [core.FileSink].
func (o *outDir) Save(entry core.Entry, content io.Reader) (string, error) {
	savedAt, err := o.folder.Save(entry, content)
	if entry.Mode.IsRegular() {
		o.note(entry.Path, err)
	}
	return savedAt, err
}

func (o *outDir) note(name string, err error) {
	if o.outcomes[name] = err; err != nil {
		o.first = cmp.Or(o.first, fmt.Errorf("%q: %w", name, err))
	}
}

// finish saves the figures, and any of a result's files that were not streamed. It fails if a file could not be saved.
func (o *outDir) finish(result core.Result, figures ...core.File) error {
	if o == nil || result.Status == core.StatusCancelled {
		return nil
	}
	defer func() { clear(o.outcomes); o.first = nil }()
	for _, file := range slices.Concat(result.Files, figures) {
		if _, streamed := o.outcomes[file.Path]; !streamed {
			_, err := o.folder.SaveFile(file)
			o.note(file.Path, err)
		}
	}
	failed := 0
	for _, err := range o.outcomes {
		if err != nil {
			failed++
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d files could not be saved in %s (%w): name an empty folder that you can write to", failed, len(o.outcomes), o.folder.Dir(), o.first)
	}
	return nil
}
