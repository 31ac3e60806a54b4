package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"go/build"
	"go/parser"
	"go/token"
	"io"
	"path"
	"runtime"
	"slices"
	"strings"

	"sandbox/core/sdk"
)

const manifestPath = sdk.SupportDir + "packages.json"

// unit is a package of the caller's, as builder/build.go reads it.
type unit struct {
	Path, Dir     string
	Files, Embeds []string
}

func (plugin) Plan(_ context.Context, req *sdk.PlanRequest) (*sdk.RunPlan, error) {
	p := program{source: req.GetSource(), folders: map[string][]*sdk.File{".": {req.GetSource()}}, finished: map[string]bool{}}
	for _, file := range req.GetSiblings() {
		if dir := path.Dir(file.GetPath()); isBuilt(file) {
			p.folders[dir] = append(p.folders[dir], file)
		}
	}
	if p.add("main", "."); len(p.problems) > 0 {
		return &sdk.RunPlan{Errors: p.problems}, nil
	}
	manifest, err := json.Marshal(p.units)
	if err != nil {
		return nil, err
	}
	seed, err := seedFor(p.libraries)
	return &sdk.RunPlan{
		Files: []*sdk.File{sdk.InWorkDir(req.GetSource()), {Path: manifestPath, Content: manifest}},
		Seed:  seed,
		Build: &sdk.Step{Command: []string{sdk.BoxRoot + "/seed/builder", "build", sdk.BoxRoot + "/" + manifestPath}},
		Run:   &sdk.Step{Command: []string{sdk.BoxRoot + "/build/main"}},
	}, err
}

// isBuilt leaves out what the go command does: tests, and files whose name or constraint is for another system.
func isBuilt(file *sdk.File) bool {
	box := build.Context{
		GOOS: "linux", GOARCH: runtime.GOARCH, Compiler: "gc", ReleaseTags: build.Default.ReleaseTags,
		OpenFile: func(string) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(file.GetContent())), nil },
	}
	matches, err := box.MatchFile(path.Split(file.GetPath()))
	return (matches || err != nil) && !strings.HasSuffix(file.GetPath(), "_test.go") // the compiler reports a broken file
}

// program gathers the packages that the source needs.
type program struct {
	source  *sdk.File
	folders map[string][]*sdk.File
	// finished has the import path of each package that was met, and is false while its imports are followed.
	finished map[string]bool
	// units come after those that they import.
	units     []unit
	libraries []string
	problems  []*sdk.SyntaxError
}

func (p *program) add(importPath, dir string) {
	p.finished[importPath] = false
	u := unit{Path: importPath, Dir: dir}
	for _, file := range p.folders[dir] {
		u.Files = append(u.Files, file.GetPath())
		imports := p.followImports(file)
		if slices.Contains(imports, "embed") {
			for _, pattern := range directiveArguments(file.GetContent(), "embed") {
				u.Embeds = append(u.Embeds, pattern.Arg)
			}
		}
	}
	p.finished[importPath], p.units = true, append(p.units, u)
}

// followImports leaves syntax errors to the compiler, and refuses what only the go command would explain.
func (p *program) followImports(file *sdk.File) (imports []string) {
	header, err := parser.ParseFile(token.NewFileSet(), "", file.GetContent(), parser.ImportsOnly|parser.SkipObjectResolution)
	if err != nil {
		return nil
	}
	report := &sdk.Report{}
	if file == p.source && header.Name.Name != "main" {
		report.SyntaxError(offset(header.Name.Pos()), "only a main package can run: write package main, with a func main")
	}
	for _, spec := range header.Imports {
		imported := unquote(spec.Path)
		imports = append(imports, imported)
		if problem := p.follow(imported); problem != "" {
			report.SyntaxError(offset(spec.Path.Pos()), problem)
		}
	}
	for _, problem := range report.Facts(file.GetContent()).GetSyntaxErrors() {
		if file != p.source {
			problem.File = file.GetPath()
		}
		p.problems = append(p.problems, problem)
	}
	return imports
}

func (p *program) follow(imported string) (problem string) {
	finished, met := p.finished[imported]
	switch dir := p.folderOf(imported); {
	case imported == "C":
		return "cgo is off: write all of the program in Go"
	case met && !finished:
		return fmt.Sprintf("importing %.80q makes a cycle", imported)
	case met:
	case dir != "":
		p.add(imported, dir)
	case strings.Contains(strings.Split(imported, "/")[0], "."):
		return fmt.Sprintf("could not import %.80q: no module is ever downloaded", imported)
	default:
		p.libraries = append(p.libraries, imported)
	}
	return ""
}

// folderOf finds the folder that an import path ends in, whatever the module is called.
func (p *program) folderOf(imported string) string {
	if inLibrary(imported) {
		return ""
	}
	for rest := imported; rest != ""; _, rest, _ = strings.Cut(rest, "/") {
		if rest != "." && p.folders[rest] != nil {
			return rest
		}
	}
	return ""
}
