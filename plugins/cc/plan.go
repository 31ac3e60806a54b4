package main

import (
	"context"
	_ "embed"
	"path"
	"slices"
	"strings"

	"sandbox/core/sdk"
)

var (
	//go:embed box/seed.sh
	seedScript []byte
	//go:embed box/stack.c
	stackSource []byte
	//go:embed box/stack.h
	stackHeader []byte
)

// stackPath is compiled with every program, to give main a large stack.
const stackPath = sdk.SupportDir + "stack.c"

var (
	defaultStandard = map[string]string{c: "-std=gnu17", cpp: "-std=gnu++20"}
	// compilerName is how the compiler's -x names a language.
	compilerName = map[string]string{c: "c", cpp: "c++"}
	// unitExtensions are those of the files that are compiled, as opposed to included.
	unitExtensions = map[string][]string{c: {".c"}, cpp: {".cpp", ".cc", ".cxx", ".c++", ".c"}}
	// precompiled are the headers that take most of a small program's build. Only a source's first header can be one.
	precompiled = []string{"bits/stdc++.h", "iostream"}
)

const optimization = "-O2"

func (plugin) Plan(_ context.Context, req *sdk.PlanRequest) (*sdk.RunPlan, error) {
	language, options := req.GetLanguage(), req.GetCompilerOptions()
	standard := defaultStandard[language]
	for _, option := range options {
		if strings.HasPrefix(option, "-std=") {
			standard = option
		}
	}
	plan := &sdk.RunPlan{
		Files: []*sdk.File{sdk.InWorkDir(req.GetSource()), {Path: stackPath, Content: stackSource}, {Path: sdk.SupportDir + "stack.h", Content: stackHeader}},
		Run:   &sdk.Step{Command: []string{sdk.BoxRoot + "/build/main"}},
	}
	command := []string{sdk.Executable, standard, optimization, "-pipe"}
	if headers := includes(req.GetSource()); language == cpp && len(headers) > 0 && slices.Contains(precompiled, headers[0]) {
		// gcc passes over a precompiled header that does not suit the other options.
		command = append(command, "-I", "../seed")
		plan.Seed = &sdk.Seed{
			Files: []*sdk.File{{Path: sdk.SupportDir + "seed.sh", Content: seedScript}},
			Step:  &sdk.Step{Command: []string{"/bin/sh", "../" + sdk.SupportDir + "seed.sh", headers[0], sdk.Executable, standard, optimization}},
		}
	}
	plan.Build = &sdk.Step{Command: slices.Concat(command, options, []string{"-o", "../build/main", "-x", compilerName[language]},
		units(req), []string{"../" + stackPath, "-Wl,--wrap=main", "-lm"})}
	return plan, nil
}

// units lists the files to compile: the source, and each sibling that no other file includes.
func units(req *sdk.PlanRequest) []string {
	included := map[string]bool{}
	for _, file := range append([]*sdk.File{req.GetSource()}, req.GetSiblings()...) {
		for _, header := range includes(file) {
			included[path.Join(path.Dir(file.GetPath()), header)] = true
		}
	}
	names := []string{operand(req.GetSource().GetPath())}
	for _, file := range req.GetSiblings() {
		if name := file.GetPath(); !included[name] && slices.Contains(unitExtensions[req.GetLanguage()], strings.ToLower(path.Ext(name))) {
			names = append(names, operand(name))
		}
	}
	return names
}

// operand keeps the compiler from taking a file's name for an option, or for a file of options.
func operand(name string) string {
	if strings.HasPrefix(name, "-") || strings.HasPrefix(name, "@") {
		return "./" + name
	}
	return name
}

// includes lists the headers that a file names, in order.
func includes(file *sdk.File) (headers []string) {
	for _, g := range lex(file.GetContent(), dialect{rawStrings: true, digitSeparators: true}) {
		if g.directive == "include" && g.at(0).kind == header {
			headers = append(headers, g.at(0).headerName())
		}
	}
	return headers
}
