package main

import (
	"context"
	"path"
	"slices"
	"strings"

	"sandbox/core/sdk"
)

// maxLookahead bounds the tokens that are read for one call's arguments.
const maxLookahead = 200

// Inspect takes every use of a watched name for a finding, in macros and in all branches too, unless the parser shows that
// the name is the program's own. So source that the parser can't read has more findings, never fewer. That is common, since
// macros change the syntax, and so syntax errors are left to the compiler.
func (plugin) Inspect(_ context.Context, req *sdk.InspectRequest) (*sdk.Facts, error) {
	source, report := req.GetSource().GetContent(), &sdk.Report{}
	// A sibling may be included in either language.
	for _, d := range dialects(source, req.GetLanguage() == cpp && !req.GetSibling()) {
		in := inspector{unit: newUnit(req, d), report: report, texts: map[string]sdk.Value{}}
		if err := in.inspect(); err != nil {
			return nil, err
		}
	}
	return report.Facts(source), nil
}

// unit is a source, read in one dialect.
type unit struct {
	file   *sdk.File
	groups []group
	macros []macro
	// isC is true if the source is certain to be compiled as C.
	isC bool
	// alone is true if no other file of the request's can add macros or names.
	alone bool
}

func newUnit(req *sdk.InspectRequest, d dialect) unit {
	u := unit{file: req.GetSource(), groups: lex(req.GetSource().GetContent(), d), alone: !req.GetSibling()}
	u.isC = u.alone && req.GetLanguage() == c
	for _, g := range u.groups {
		switch name := g.at(0); {
		case g.directive == "define":
			u.macros = append(u.macros, newMacro(g.tokens))
		case slices.Contains(fileDirectives, g.directive):
			u.alone = u.alone && name.kind == header && name.value[0] == '<' && isSearched(name.headerName())
		}
	}
	return u
}

// isSearched reports whether a name in angle brackets stays within the system's folders.
func isSearched(name string) bool { return !path.IsAbs(name) && !strings.Contains(name, "..") }

type inspector struct {
	unit
	report *sdk.Report
	// texts are the strings that macros and variables are given.
	texts map[string]sdk.Value
	// uses are the watched names in code, which may turn out to be the program's own.
	uses []use
}

// use is a watched name, with its neighbours.
type use struct {
	token
	called, qualified bool
	// qualifier is the name before ::, if there is one.
	qualifier string
}

func (in *inspector) inspect() error {
	for _, g := range in.groups {
		in.recordTexts(g)
	}
	for _, g := range in.groups {
		if slices.Contains(fileDirectives, g.directive) {
			in.inspectFile(g)
		}
		for i, t := range g.tokens {
			if t.kind == ambiguous {
				in.report.Uninspected(t.offset, "compilers differ on where one of its literals or header names ends")
			} else if t.kind == word && g.directive != "error" && g.directive != "warning" {
				in.inspectWord(g, i)
			}
		}
	}
	for _, offset := range in.suspectPastes() {
		in.report.Use(offset, sdk.Eval, "##")
	}
	foreign, err := in.foreign(in.uses)
	for _, u := range foreign {
		in.report.Use(u.offset, watched()[u.value], u.value)
	}
	return err
}

// inspectFile is for a directive that reads another file. Of the request's files, only sources are inspected.
func (in *inspector) inspectFile(g group) {
	file := g.at(0)
	if file.kind != header {
		in.report.Use(file.offset, sdk.Eval, "#"+g.directive)
		return
	}
	name := path.Clean(file.headerName())
	extension := strings.ToLower(path.Ext(name))
	isSystem := file.value[0] == '<' && isSearched(file.headerName())
	if path.IsAbs(name) || file.value[0] == '<' {
		in.report.Path(file.offset, name)
	} else {
		in.report.Path(file.offset, path.Join(path.Dir(in.file.GetPath()), name))
	}
	isSource := slices.Contains(extensions[c], extension) || slices.Contains(extensions[cpp], extension)
	if !isSystem && !isSource && g.directive != "embed" {
		in.report.Use(file.offset, sdk.Eval, "#"+g.directive)
	}
	if in.report.Use(file.offset, headerCapability(name), name); isSearched(name) {
		top, _, _ := strings.Cut(name, "/")
		in.report.ImportAt(file.offset, strings.TrimSuffix(top, path.Ext(top)))
	}
}

func (in *inspector) inspectWord(g group, i int) {
	t := g.tokens[i]
	if count := pathCounts()[t.value]; count > 0 {
		in.inspectPaths(g.tokens, i, count)
	}
	switch capability := watched()[t.value]; {
	case capability != "" && capability != sdk.Eval && (g.are(i-1, ".") || g.are(i-1, "->")):
		// A member is no function of the C library's.
	case capability != "" && g.directive == "" && !slices.Contains(strings.Fields(keywords), t.value):
		in.uses = append(in.uses, use{t, g.are(i+1, "("), g.are(i-1, "::"), g.name(i - 2)})
	case capability != "":
		in.report.Use(t.offset, capability, t.value)
	case t.value[0] == '_' && libraryMacro.MatchString(t.value):
		in.report.Use(t.offset, sdk.Eval, t.value)
	case t.value == "section" && g.are(i+1, "("):
		// As an attribute, it can put data among the machine code.
		if name := in.valueAt(g.tokens, i+2); len(name.Texts) > 0 && (g.are(i-2, "(", "(") || g.are(i-1, "::") || g.are(i-1, ",")) {
			in.report.Use(t.offset, sdk.Native, t.value)
		}
	case t.value == "_Pragma":
		if pragma, _ := g.literal(i + 2); !g.are(i+1, "(") || !harmlessPragma(pragma) {
			in.report.Use(t.offset, sdk.Eval, t.value)
		}
	}
}

func harmlessPragma(pragma string) bool {
	words := strings.Fields(pragma)
	return len(words) > 0 && slices.Contains([]string{"GCC", "once", "omp", "unroll", "STDC"}, words[0])
}

// inspectPaths reports the first count arguments of the call at i, or of a variable whose type is at i.
func (in *inspector) inspectPaths(ts tokens, i, count int) {
	if i++; ts.name(i) != "" {
		i++
	}
	if !ts.are(i, "(") && !ts.are(i, "{") {
		return
	}
	for depth, limit := 0, min(i+maxLookahead, len(ts)); i < limit && count > 0; i++ {
		switch ts[i].value {
		case "(", "{":
			depth++
		case ")", "}":
			if depth--; depth == 0 {
				return
			}
			continue
		case ",":
		default:
			continue
		}
		if depth == 1 {
			for _, literal := range in.valueAt(ts, i+1).Paths() {
				in.report.Path(ts.at(i+1).offset, literal)
			}
			count--
		}
	}
}

// valueAt gives the strings that an expression may start with.
func (in *inspector) valueAt(ts tokens, i int) sdk.Value {
	if literal, found := ts.literal(i); found {
		return sdk.Value{Texts: []string{literal}}
	}
	return in.texts[ts.name(i)]
}

// recordTexts remembers the literals in such as `#define NAME "a"`, `NAME = "a"`, `NAME[] = "a"` and `string NAME("a")`.
func (in *inspector) recordTexts(g group) {
	for i, t := range g.tokens {
		name := ""
		switch {
		case t.kind != text:
		case g.directive == "define" && i == 1:
			name = g.name(0)
		case g.are(i-3, "[", "]", "="):
			name = g.name(i - 4)
		case g.are(i-1, "="), g.name(i-3) != "" && (g.are(i-1, "(") || g.are(i-1, "{")):
			name = g.name(i - 2)
		}
		if name != "" {
			in.texts[name] = in.texts[name].Or(in.valueAt(g.tokens, i))
		}
	}
}
