package mcp

import (
	"fmt"
	"path/filepath"

	"sandbox/core"
)

// openOutput gives nil if there is no output folder. It is called before the run, so that no results are lost because
// the folder can't be used.
func (s *Server) openOutput() (*core.FolderSink, error) {
	if s.outputFolder == nil {
		return nil, nil
	}
	return s.outputFolder()
}

// saveInOutputFolder adds the figures to the files, which the run has streamed there already.
func (d *delivery) saveInOutputFolder(output *core.FolderSink, files, figures []core.File) {
	d.folder = output.Dir()
	for _, file := range files {
		d.savedAt[file.Path] = file.SavedAt
	}
	var failure error
	for _, figure := range figures {
		var err error
		if d.savedAt[figure.Path], err = output.SaveFile(figure); err != nil {
			failure = err
		}
	}
	if failure != nil {
		d.addNote(fmt.Sprintf("The figures without saved_at could not be saved on the user's machine (%s).", clip(failure.Error(), maxNameSize)))
	}
}

// saveInRunFolder saves the files that fit in a result, in a folder of the run's own that will expire.
func (d *delivery) saveInRunFolder(saver FileSaver, files []core.File) {
	if len(files) == 0 {
		return
	}
	folder, err := saver.Save(d.ID, files)
	if err != nil {
		d.addNote(fmt.Sprintf("The files could not be saved on the user's machine (%s).", clip(err.Error(), maxNameSize)))
		return
	}
	d.folder = folder
	for _, file := range files {
		d.savedAt[file.Path] = filepath.Join(folder, filepath.FromSlash(file.Path))
	}
}
