package mcp

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"sandbox/core"
)

// pastLimit is how a result's message starts the reason for a file that was too large, or one too many, to come back.
const pastLimit = `" is past the limit `

const outputFolderAdvice = "To get files of any size, have the user run `sandbox install CLIENT --output-folder DIR`, " +
	"or set output_folder in config.toml, and then write the files again."

// save puts a run's files and figures where the user can open them, if the client is on this machine.
func (s *Server) save(d *delivery, result core.Result, figures []core.File, output *core.FolderSink) {
	if output != nil {
		d.saveInOutputFolder(output, result.Files, figures)
		return
	}
	if s.files != nil {
		d.saveInRunFolder(s.files, slices.Concat(result.Files, figures))
	}
	if s.outputFolder != nil && strings.Contains(result.Message, pastLimit) {
		d.addNote(outputFolderAdvice)
	}
}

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
