package main

import (
	"context"
	_ "embed"
	"slices"
	"strings"

	"sandbox/core/sdk"
)

// maxLookahead bounds the tokens that are read for one call's arguments or one variable's type.
const maxLookahead = 200

//go:embed parser/parse.rs
var parserSource []byte

func (plugin) Inspect(_ context.Context, req *sdk.InspectRequest) (*sdk.Facts, error) {
	source, report := req.GetSource().GetContent(), &sdk.Report{}
	ts, err := parse(source, report)
	if err != nil {
		return nil, err
	}
	in := inspector{newOutline(ts), report}
	for _, imported := range in.imports {
		in.inspectImport(imported)
	}
	// A constant can be used before its declaration, so strings are recorded in a first pass and again during
	// inspection.
	for i := range ts {
		if in.scopes[i] != nil && (in.are(i, "const") || in.are(i, "static")) {
			in.recordText(i)
		}
	}
	for i := 0; i < len(ts); {
		i = in.inspect(i)
	}
	if in.tooDeep != nil {
		report.Uninspected(in.tooDeep.offset, sdk.TooComplex)
		return report.Facts(source), nil
	}
	return sdk.WithParser(report.Facts(source), &sdk.Parser{Program: &sdk.File{Path: "parse.rs", Content: parserSource}, Conclusive: true}), nil
}

type inspector struct {
	*outline
	report *sdk.Report
}

func (in inspector) inspectImport(imported importedPath) {
	capability, symbol := classify(imported.scope.resolve(imported.path).symbol)
	in.report.Mention(imported.offset, capability, symbol)
	switch first := imported.path[0]; {
	case first == "" && len(imported.path) > 1:
		in.report.ImportAt(imported.offset, imported.path[1])
	case first != "" && imported.scope.lookUp(first) == crate(first):
		in.report.ImportAt(imported.offset, first)
	}
}

// inspect looks at what starts at a token, and gives the index to go on from.
func (in inspector) inspect(i int) int {
	switch {
	case in.scopes[i] == nil:
	case in.are(i, "extern"):
		if in.are(i+1, "{") || in.at(i+1).kind == text && in.are(i+2, "{") {
			in.report.Use(in.at(i).offset, sdk.Native, "extern")
		}
	case in.are(i, "let"):
		in.recordText(i)
	case in.are(i, "#", "[", "path", "="):
		in.inspectInclusion(i+4, "#[path]")
	case in.are(i-1, "."):
		if in.are(i, "open", "(") { // the last call on OpenOptions
			in.inspectArguments(i+2, 1)
		}
	case in.name(i) != "":
		return in.inspectPath(i)
	}
	return i + 1
}

func (in inspector) inspectPath(i int) (end int) {
	path, end := in.path(i)
	resolved := in.scopes[i].resolve(path)
	if in.are(i-1, "::") && crate(path[0]).found {
		resolved = in.scopes[i].resolve(append([]string{""}, path...))
	}
	capability, symbol := classify(resolved.symbol)
	in.report.Use(in.at(i).offset, capability, symbol)

	name := path[len(path)-1]
	if resolved.symbol != "" {
		name = strings.TrimPrefix(resolved.symbol, "std.")
	}
	switch isMacro := in.are(end, "!"); {
	case in.are(end, "("):
		in.inspectArguments(end+1, pathCounts()[resolved.symbol])
	case isMacro && (name == "include_str" || name == "include_bytes"):
		in.inspectArguments(end+2, 1)
	case isMacro && name == "include":
		in.inspectInclusion(end+2, "include!")
	}
	return end
}

// inspectInclusion is for source that comes from another file. Only files that end in .rs are inspected.
func (in inspector) inspectInclusion(i int, symbol string) {
	file := in.at(i)
	if file.kind == text {
		in.report.Path(file.offset, file.value)
	}
	if file.kind != text || !strings.HasSuffix(file.value, ".rs") {
		in.report.Use(file.offset, sdk.Eval, symbol)
	}
}

// inspectArguments reports the paths among the first count arguments, which start at i.
func (in inspector) inspectArguments(i, count int) {
	s := in.scopes[min(i, len(in.scopes))-1]
	for starts, depth, limit := true, 0, i+maxLookahead; count > 0 && depth >= 0 && i < limit; i++ {
		if starts {
			for _, path := range in.valueAt(i, s).Paths() {
				in.report.Path(in.at(i).offset, path)
			}
		}
		switch starts = false; {
		case in.at(i).kind != punctuation:
		case strings.ContainsAny(in.at(i).value, "([{"):
			depth++
		case strings.ContainsAny(in.at(i).value, ")]}"):
			depth--
		case depth == 0 && in.are(i, ","):
			starts, count = true, count-1
		}
	}
}

// valueAt gives the string that an expression starts with.
func (in inspector) valueAt(i int, s *scope) sdk.Value {
	if in.are(i, "&") {
		i++
	}
	if in.are(i, "String", "::", "from", "(") {
		i += 4
	}
	switch {
	case in.at(i).kind == text:
		return sdk.Value{Texts: []string{in.at(i).value}}
	case in.are(i, "format", "!") && in.at(i+3).kind == text:
		prefix, _, _ := strings.Cut(in.at(i+3).value, "{")
		return sdk.Value{Prefixes: []string{prefix}}
	}
	return s.text(in.name(i))
}

// recordText remembers what the variable or constant that is declared at i starts as.
func (in inspector) recordText(i int) {
	s := in.scopes[i]
	if in.are(i+1, "mut") {
		i++
	}
	if in.name(i+1) == "" || !in.are(i+2, "=") && !in.are(i+2, ":") {
		return
	}
	rest := in.tokens[i:min(i+maxLookahead, len(in.tokens))]
	end := slices.IndexFunc(rest, func(t token) bool { return t.kind == punctuation && (t.value == "=" || t.value == ";") })
	s.texts[in.name(i+1)] = in.valueAt(i+end+1, s)
}
