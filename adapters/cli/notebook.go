package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"sandbox/core"
)

// notebookOutput is how much of each of a cell's streams goes into the notebook, unless --max-output says.
const notebookOutput = 4 * core.MiB

// openNotebook reads the notebook that the command names, and makes call the pattern for its cells.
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
	return n, nil
}

// withoutMagics drops the magic that asks for plots, which come anyway, and refuses others. The language's own parser
// tells a magic from a line that only starts like one, in a string or a long expression.
func withoutMagics(ctx context.Context, service core.Service, call core.Call) (code string, err error) {
	magic, plots := regexp.MustCompile(`(?m)^[ \t]*(%%?[A-Za-z]\w*|![^=\s]\S*|! +\S+)`), regexp.MustCompile(`(?m)^([ \t]*)%matplotlib\b.*`)
	call.Files = nil
	for magic.MatchString(call.Code) {
		assessment, err := service.Check(ctx, call)
		if err != nil || len(assessment.SyntaxErrors) == 0 {
			return call.Code, err
		}
		if !plots.MatchString(call.Code) {
			return call.Code, refuseMagic(magic, call.Code, assessment)
		}
		call.Code = plots.ReplaceAllString(call.Code, "${1}pass")
	}
	return call.Code, nil
}

// refuseMagic names a magic on the line of a syntax error. Any other syntax error is the run's to report.
func refuseMagic(magic *regexp.Regexp, code string, assessment core.Assessment) error {
	for _, at := range magic.FindAllStringSubmatchIndex(code, -1) {
		line := strings.Count(code[:at[0]], "\n") + 1
		if slices.ContainsFunc(assessment.SyntaxErrors, func(e core.SyntaxError) bool { return e.Line == line }) {
			return fmt.Errorf("%.40q is an IPython magic or shell escape, and cells are plain %s: take it out, or write it as code; "+
				"for packages, pass --package", code[at[2]:at[3]], assessment.Language)
		}
	}
	return nil
}

// notebookRun runs a notebook's cells in one session.
type notebookRun struct {
	*cli.Context
	service core.Service
	call    core.Call
	streams streams
	// files takes what the cells make. It is nil if only the notebook is wanted.
	files *outDir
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
	}
	if r.call.KeepFiles = true; !c.Bool("json") {
		r.call.Output = cmp.Or(call.Output, notebookOutput)
	}
	if call.Session == "" {
		r.call.Session = "notebook-" + strings.ToLower(rand.Text()[:10])
		defer r.closeSession()
	}

	err = r.runCells(n.cells)
	if out == nil {
		return err
	}
	data, saveErr := n.encode()
	if saveErr == nil {
		saveErr = out.replace(name, data)
	}
	if saveErr != nil {
		if _, said := errors.AsType[ExitCode](err); err != nil && !said {
			Say(c.App.ErrWriter, err.Error())
		}
		return fmt.Errorf("the notebook could not be saved in %s (%w): name a folder that you can write to", dir, saveErr)
	}
	return err
}

func (r *notebookRun) closeSession() {
	err := r.service.CloseSession(context.WithoutCancel(r.Context.Context), r.call.Caller, r.call.Session)
	if err != nil && !errors.Is(err, core.ErrNotFound) {
		Say(r.App.ErrWriter, fmt.Sprintf("the session %s could not be closed (%v): see `sandbox sessions`", r.call.Session, err))
	}
}

func (r *notebookRun) runCells(cells []cell) error {
	for _, cell := range cells {
		cell.clear()
	}
	count := 0
	for i, cell := range cells {
		if strings.TrimSpace(cell.source) == "" {
			continue
		}
		count++
		result, err := r.runCell(cell.source)
		if err != nil && r.Err() != nil {
			return ExitCode(core.ExitCancelled)
		}
		if err != nil {
			cell.record(count, core.Result{Status: core.StatusError, Message: err.Error()})
			return fmt.Errorf("code cell %d: %w", i+1, err)
		}
		cell.record(count, result)
		if err := errors.Join(r.streams.printResult(r.Context, r.call, result), r.files.save(result.Files)); err != nil {
			return err
		}
		if result.Status != core.StatusOK {
			Say(r.App.ErrWriter, fmt.Sprintf("stopped at code cell %d of %d (%s)", i+1, len(cells), result.Status))
			return ExitCode(result.ExitCode)
		}
	}
	return nil
}

func (r *notebookRun) runCell(source string) (_ core.Result, err error) {
	call := r.call
	call.Code = source
	if call.Code, err = withoutMagics(r.Context.Context, r.service, call); err != nil {
		return core.Result{}, err
	}
	// Sent again, they would undo what a cell did to them.
	r.call.Files = nil
	return r.service.Run(r.Context.Context, call)
}

// checkNotebook gives the strictest verdict on any cell, and says which cell each remark is about.
func checkNotebook(c *cli.Context, service core.Service, call core.Call) (core.Assessment, error) {
	all := core.Assessment{Verdict: core.Allow, Reasons: []string{}, Warnings: []string{}, Findings: []core.Finding{}, SyntaxErrors: []core.SyntaxError{}}
	n, err := openNotebook(c, &call)
	if err != nil {
		return all, err
	}
	for i, cell := range n.cells {
		if strings.TrimSpace(cell.source) == "" {
			continue
		}
		var one core.Assessment
		place := fmt.Sprint("code cell ", i+1)
		call.Code = cell.source
		if call.Code, err = withoutMagics(c.Context, service, call); err == nil {
			one, err = service.Check(c.Context, call)
		}
		if err != nil {
			return all, fmt.Errorf("%s: %w", place, err)
		}
		call.Files = nil
		addAssessment(&all, one, place)
	}
	if all.Language == "" {
		return all, fmt.Errorf("%s has no code to check: add a code cell", c.Args().First())
	}
	return all, nil
}

func addAssessment(all *core.Assessment, one core.Assessment, place string) {
	all.Language, all.Mode = one.Language, one.Mode
	if all.Verdict == core.Allow || one.Verdict == core.Deny {
		all.Verdict = one.Verdict
	}
	for _, reason := range one.Reasons {
		all.Reasons = append(all.Reasons, place+": "+reason)
	}
	for _, warning := range one.Warnings {
		all.Warnings = append(all.Warnings, place+": "+warning)
	}
	for _, finding := range one.Findings {
		finding.File = cmp.Or(finding.File, place)
		all.Findings = append(all.Findings, finding)
	}
	for _, syntaxError := range one.SyntaxErrors {
		syntaxError.File = cmp.Or(syntaxError.File, place)
		all.SyntaxErrors = append(all.SyntaxErrors, syntaxError)
	}
}
