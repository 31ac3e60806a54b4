package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"sandbox/core"
)

// notebookOutput is how much of a cell's stdout and stderr goes into the notebook, unless --max-output is set.
const notebookOutput = 4 * core.MiB

// openNotebook reads the notebook that the command names, and puts its cells in the call.
func openNotebook(c *cli.Context, call *core.Call) (*notebook, error) {
	if len(call.Args) > 0 {
		return nil, fmt.Errorf("a notebook takes no arguments, such as %q: put flags before its name", call.Args[0])
	}
	n, err := readNotebook(c.Args().First())
	if err != nil {
		return nil, err
	}
	call.Language, call.SourceName, call.Input = cmp.Or(call.Language, n.language()), "", nil
	if call.Language == "" {
		return nil, fmt.Errorf("the metadata of %s names no language: give one with -l", c.Args().First())
	}
	call.Code, call.Notebook = "", &core.Notebook{}
	for _, cell := range n.cells {
		call.Notebook.Cells = append(call.Notebook.Cells, cell.source)
	}
	return n, nil
}

// notebookRun prints and saves the results of a notebook's cells.
type notebookRun struct {
	*cli.Context
	service core.Service
	call    core.Call
	streams streams
	// files receives the files that the cells create. It is nil if only the notebook is to be saved.
	files *outDir
	// ran counts the cells that have ended.
	ran int
}

func runNotebook(c *cli.Context, service core.Service, call core.Call, streams streams) (err error) {
	name := call.SourceName
	n, err := openNotebook(c, &call)
	if err != nil {
		return err
	}
	dir := c.String("out")
	if isNotebook(dir) {
		dir, name = filepath.Dir(dir), filepath.Base(dir)
	}
	out, err := openOutDir(dir)
	if err != nil {
		return err
	}
	defer out.close()
	if info, err := os.Stat(filepath.Join(dir, name)); out != nil && err == nil && info.IsDir() {
		return fmt.Errorf("can't write the notebook to %s, which is a folder: name another --out", filepath.Join(dir, name))
	}
	r := notebookRun{Context: c, service: service, call: call, streams: streams}
	if !isNotebook(c.String("out")) {
		r.files = out
		out.attach(&r.call)
	}
	if r.call.KeepFiles = true; !c.Bool("json") {
		r.call.Output = cmp.Or(call.Output, notebookOutput)
	}
	err = r.runCells(n.cells)
	// A notebook that was refused as a whole keeps the outputs that it has.
	if out == nil || err != nil && r.ran == 0 {
		return err
	}
	data, saveErr := n.encode()
	if saveErr == nil {
		_, saveErr = out.folder.SaveFile(core.NewFile(name, data))
	}
	if saveErr != nil {
		if _, reported := errors.AsType[ExitCode](err); err != nil && !reported {
			Say(c.App.ErrWriter, err.Error())
		}
		return fmt.Errorf("the notebook could not be saved in %s (%w): name a folder that you can write to", dir, saveErr)
	}
	return err
}

func (r *notebookRun) runCells(cells []cell) error {
	for _, cell := range cells {
		cell.clear()
	}
	last := 0
	var outputErr error
	r.call.Notebook.Ran = func(i int, result core.Result, err error) error {
		if r.ran, last = r.ran+1, i; err != nil {
			cells[i].record(r.ran, core.Result{Status: core.StatusError, Message: err.Error()})
			return err
		}
		cells[i].record(r.ran, result)
		outputErr = errors.Join(r.streams.printResult(r.Context, r.call, result), r.files.finish(result))
		return outputErr
	}
	result, err := r.service.Run(r.Context.Context, r.call)
	switch {
	case outputErr != nil && errors.Is(errors.Unwrap(err), outputErr):
		// The engine puts the cell's name before the error, but the cell is not at fault.
		return outputErr
	case err != nil || result.Status == core.StatusOK:
		return err
	case r.ran == 0:
		// The notebook as a whole was not approved.
		if err := r.streams.printResult(r.Context, r.call, result); err != nil {
			return err
		}
	default:
		Say(r.App.ErrWriter, fmt.Sprintf("stopped at code cell %d of %d (%s)", last+1, len(cells), result.Status))
	}
	return ExitCode(result.ExitCode)
}
