package main

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"path"
	"slices"
	"strings"

	"sandbox/core/sdk"
)

//go:embed parser/parse.go
var parserSource []byte

func (plugin) Inspect(_ context.Context, req *sdk.InspectRequest) (*sdk.Facts, error) {
	source, report := req.GetSource().GetContent(), &sdk.Report{}
	// Without AllErrors, the parser would give up after ten, and keep no tree.
	file, err := parser.ParseFile(token.NewFileSet(), "", source, parser.AllErrors)
	problems, _ := errors.AsType[scanner.ErrorList](err)
	problems.RemoveMultiples()
	for _, problem := range problems {
		report.SyntaxError(problem.Pos.Offset, problem.Msg)
	}

	in := inspector{report: report, packages: map[string]string{}, free: map[*ast.Ident]bool{}, values: map[ast.Expr]sdk.Value{}}
	for _, spec := range file.Imports {
		in.addImport(spec)
	}
	for _, name := range file.Unresolved {
		in.free[name] = true
	}
	ast.Inspect(file, in.visit)
	for _, directive := range directives(source, "linkname") {
		report.Use(offset(directive.Pos()), sdk.Native, "go:linkname")
	}
	for _, pattern := range directiveArguments(source, "embed") {
		report.Path(offset(pattern.Pos), strings.TrimPrefix(pattern.Arg, "all:"))
	}
	return sdk.WithParser(report.Facts(source), &sdk.Parser{Program: &sdk.File{Path: "parse.go", Content: parserSource}, Conclusive: true}), nil
}

type inspector struct {
	report *sdk.Report
	// packages has the standard library's import paths by their name in the file, and dotted those imported as ".".
	packages map[string]string
	dotted   []string
	// free are the uses of names that the file does not declare.
	free   map[*ast.Ident]bool
	values map[ast.Expr]sdk.Value
}

// addImport leaves most findings to the package's uses, since Go allows no import without one.
func (in *inspector) addImport(spec *ast.ImportSpec) {
	imported, at := unquote(spec.Path), offset(spec.Path.Pos())
	in.report.ImportAt(at, imported)
	if imported == "C" {
		in.report.Use(at, sdk.Native, imported)
	}
	if !inLibrary(imported) {
		return
	}
	in.report.ImportAt(at, strings.Split(imported, "/")[0])
	if imported == "os" {
		in.report.Use(at, sdk.OS, imported)
	}
	switch name := cmp.Or(spec.Name, ast.NewIdent(path.Base(imported))).Name; {
	case name != ".":
		in.packages[name] = imported
	case !slices.Contains(in.dotted, imported):
		in.dotted = append(in.dotted, imported)
	}
}

func (in *inspector) visit(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.CallExpr:
		count := 0
		for _, symbol := range in.valueOf(node.Fun).Symbols {
			count = max(count, pathCount(symbol))
		}
		for _, argument := range node.Args[:min(count, len(node.Args))] {
			for _, literal := range in.valueOf(argument).Paths() {
				in.report.Path(offset(argument.Pos()), literal)
			}
		}
	case *ast.Ident, *ast.SelectorExpr:
		for _, symbol := range in.symbols(node) {
			in.report.Use(offset(node.Pos()), capabilityOf(symbol), symbol)
		}
	}
	return true
}

// symbols gives the members of imported packages that a name may be.
func (in *inspector) symbols(node ast.Node) (symbols []string) {
	switch node := node.(type) {
	case *ast.SelectorExpr:
		if name, ok := node.X.(*ast.Ident); ok && in.free[name] && in.packages[name.Name] != "" {
			return []string{in.packages[name.Name] + "." + node.Sel.Name}
		}
	case *ast.Ident:
		if in.free[node] && node.IsExported() {
			for _, imported := range in.dotted {
				symbols = append(symbols, imported+"."+node.Name)
			}
		}
	}
	return symbols
}
