package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/evanw/esbuild/pkg/api"

	"sandbox/core/sdk"
)

// manifest tells the interpreter how the program differs from what plain Node.js runs. box/program.cjs reads it.
type manifest struct {
	Entry string          `json:"entry"`
	Units map[string]unit `json:"units"`
	// Imports is false if no file can reach the ES module loader, whose hooks are costly.
	Imports bool `json:"imports"`
	// Threads is false if no file can start a worker thread.
	Threads bool `json:"threads"`
	// LastValue is true if the entry hands over the value of its last expression.
	LastValue bool `json:"lastValue,omitempty"`
}

// unit describes one source file. The file itself stays as the user wrote it.
type unit struct {
	Module   bool     `json:"module"`
	Typed    bool     `json:"typed,omitempty"`
	Borrowed []string `json:"borrowed,omitempty"`
	// Imported and Required are what runs in its place, such as compiled TypeScript, for each of the two loaders.
	Imported string `json:"imported,omitempty"`
	Required string `json:"required,omitempty"`
}

// The interpreter's handoff says whether there is a manifest.
const (
	plain   = "plain"
	adapted = "adapted"
)

func (plugin) Plan(_ context.Context, req *sdk.PlanRequest) (*sdk.RunPlan, error) {
	program := manifest{Units: map[string]unit{}}
	settings := newConfigs(req.GetSiblings())
	for _, sibling := range req.GetSiblings() {
		if strings.HasSuffix(sibling.GetPath(), ".d.ts") || isConfig(sibling) {
			continue
		}
		file, problem := settings.apply(newSource(sibling, ""))
		if problem != nil {
			return &sdk.RunPlan{Errors: []*sdk.SyntaxError{problem}}, nil
		}
		if problems := program.add(file, true); len(problems) > 0 {
			return &sdk.RunPlan{Errors: syntaxErrors(problems, sibling.GetPath())}, nil
		}
	}
	entry, problem := settings.apply(newSource(req.GetSource(), req.GetLanguage()))
	if problem != nil {
		return &sdk.RunPlan{Errors: []*sdk.SyntaxError{problem}}, nil
	}
	if req.GetCell() > 0 {
		return planCell(entry, req.GetCell(), program.Units)
	}
	program.Entry = entry.name
	if req.GetLastValue() {
		entry = entry.withLastValue()
		program.LastValue = entry.rewritten
	}
	if problems := program.add(entry, false); len(problems) > 0 {
		return &sdk.RunPlan{Errors: syntaxErrors(problems, "")}, nil
	}

	plan := &sdk.RunPlan{Files: []*sdk.File{sdk.InWorkDir(req.GetSource())}, Handoff: []string{sdk.SourceName, plain}}
	if len(program.Units) == 1 && !entry.typed && !entry.rewritten && !program.Units[entry.name].Module {
		return plan, nil
	}
	encoded, err := json.Marshal(program)
	plan.Files = append(plan.Files, &sdk.File{Path: interpreterDir + "manifest.json", Content: encoded})
	plan.Handoff = []string{sdk.SourceName, adapted}
	return plan, err
}

func planCell(file source, number uint32, siblings map[string]unit) (*sdk.RunPlan, error) {
	file.name = fmt.Sprintf("cell-%d.js", number)
	if file.typed {
		file.name = fmt.Sprintf("cell-%d.ts", number)
	}
	compiled, problems := compileCell(file)
	if len(problems) > 0 {
		return &sdk.RunPlan{Errors: syntaxErrors(problems, "")}, nil
	}
	compiled.Units = siblings
	if file.needsFile() {
		if asProgram, problems := compile(file, true); len(problems) == 0 {
			compiled.Source, compiled.Units[file.name] = file.text, asProgram
		}
	}
	encoded, err := json.Marshal(compiled)
	return &sdk.RunPlan{Files: []*sdk.File{{Path: interpreterDir + "cell.json", Content: encoded}}}, err
}

func (m *manifest) add(file source, isSibling bool) []api.Message {
	compiled, problems := compile(file, isSibling)
	m.Units[file.name] = compiled
	m.Imports = m.Imports || compiled.Module || file.mentions("import")
	m.Threads = m.Threads || file.mentions("worker_threads")
	return problems
}

// compile fails only for TypeScript: Node.js itself decides whether JavaScript is valid.
func compile(file source, isSibling bool) (unit, []api.Message) {
	compiled := unit{Module: file.isModule(), Typed: file.typed}
	if compiled.Module {
		compiled.Borrowed = file.commonJSNames()
	}
	if !file.typed {
		if file.rewritten && compiled.Module {
			compiled.Imported = file.text
		} else if file.rewritten {
			compiled.Required = file.text
		}
		return compiled, nil
	}
	options := api.TransformOptions{
		Sourcemap: api.SourceMapInline,
		Engines:   oldestNode(),
	}
	if file.rewritten {
		// Node.js then quotes an error's line from the file, which is as it was sent.
		options.SourcesContent = api.SourcesContentExclude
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
