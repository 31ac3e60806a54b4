package main

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/evanw/esbuild/pkg/api"

	"sandbox/core/sdk"
)

// manifest tells the worker how the program differs from what Node.js runs unaided. box/program.cjs reads it.
type manifest struct {
	Entry string          `json:"entry"`
	Units map[string]unit `json:"units"`
	// Imports is false if no file can reach the ES module loader, whose hooks are costly.
	Imports bool `json:"imports"`
	// Threads is false if no file can start a worker thread.
	Threads bool `json:"threads"`
}

// unit describes one source file. The file itself stays as the user wrote it.
type unit struct {
	Module   bool     `json:"module"`
	Borrowed []string `json:"borrowed,omitempty"`
	// Imported and Required are what TypeScript compiles to, for each of the two loaders.
	Imported string `json:"imported,omitempty"`
	Required string `json:"required,omitempty"`
}

// The worker's handoff says whether there is a manifest.
const (
	plain   = "plain"
	adapted = "adapted"
)

func (plugin) Plan(_ context.Context, req *sdk.PlanRequest) (*sdk.RunPlan, error) {
	entry := newSource(req.GetSource(), req.GetLanguage())
	sources := []source{entry}
	for _, sibling := range req.GetSiblings() {
		if !strings.HasSuffix(sibling.GetPath(), ".d.ts") {
			sources = append(sources, newSource(sibling, ""))
		}
	}

	program := manifest{Entry: entry.name, Units: map[string]unit{}}
	for i, file := range sources {
		compiled, problems := compile(file, i > 0)
		if len(problems) > 0 {
			sibling := ""
			if i > 0 {
				sibling = file.name
			}
			return &sdk.RunPlan{Errors: syntaxErrors(problems, sibling)}, nil
		}
		program.Units[file.name] = compiled
		program.Imports = program.Imports || compiled.Module || file.mentions("import")
		program.Threads = program.Threads || file.mentions("worker_threads")
	}

	plan := &sdk.RunPlan{Files: []*sdk.File{sdk.InWorkDir(req.GetSource())}, Handoff: []string{sdk.SourceName, plain}}
	if len(sources) == 1 && !entry.typed && !program.Units[entry.name].Module {
		return plan, nil
	}
	encoded, err := json.Marshal(program)
	if err != nil {
		return nil, err
	}
	plan.Files = append(plan.Files, &sdk.File{Path: workerDir + "manifest.json", Content: encoded})
	plan.Handoff = []string{sdk.SourceName, adapted}
	return plan, nil
}

// compile fails only for TypeScript: on JavaScript, Node.js has the last word.
func compile(file source, isSibling bool) (unit, []api.Message) {
	compiled := unit{Module: file.isModule()}
	if compiled.Module {
		compiled.Borrowed = file.borrowedNames()
	}
	if !file.typed {
		return compiled, nil
	}
	options := api.TransformOptions{
		Sourcemap: api.SourceMapInline,
		Engines:   []api.Engine{{Name: api.EngineNode, Version: "20.10"}},
	}
	result := file.transform(options)
	if !compiled.Module {
		compiled.Required = string(result.Code)
		return compiled, result.Errors
	}
	compiled.Imported = string(result.Code)
	if isSibling {
		compiled.Required = asCommonJS(file, options)
	}
	return compiled, result.Errors
}

// asCommonJS converts a module for require. It gives nothing for one that awaits at its top level.
func asCommonJS(file source, options api.TransformOptions) string {
	options.Format = api.FormatCommonJS
	options.Define = map[string]string{"import.meta": "module.importMeta"}
	// In a block the module may declare its own __dirname, as many do.
	options.Banner, options.Footer = `"use strict"; {`, "}"
	return string(file.transform(options).Code)
}
