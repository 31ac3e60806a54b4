package main

import (
	"bytes"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"

	"sandbox/core/sdk"
)

// Inspect has esbuild check the source and print it as plain JavaScript, since its own syntax tree is private.
// A second parser reads that, and the source map leads back to the user's lines.
func (plugin) Inspect(_ context.Context, req *sdk.InspectRequest) (*sdk.Facts, error) {
	file := newSource(req.GetSource(), req.GetLanguage())
	if len(req.GetParsed()) > 0 {
		return inspectParsed(file, req.GetParsed())
	}
	// A tsconfig.json chooses one of two kinds of decorator, which parse differently. The facts cover both.
	readings := []source{file}
	if file.typed && file.mentions("@") {
		legacy := file
		legacy.options = compilerOptions{legacyDecorators: true}
		readings = append(readings, legacy)
	}
	report := &sdk.Report{}
	var rejections []*sdk.Facts
	for _, reading := range readings {
		switch failure, err := inspectReading(reading, report); {
		case err != nil || failure.GetUninspected() != "":
			return failure, err
		case failure != nil:
			rejections = append(rejections, failure)
		}
	}
	if len(rejections) == len(readings) {
		return rejections[len(rejections)-1], nil
	}
	return report.Facts(req.GetSource().GetContent()), nil
}

// inspectReading adds to the report, or else gives the facts about a source that it can't read.
func inspectReading(file source, report *sdk.Report) (failure *sdk.Facts, err error) {
	printed := file.transform(api.TransformOptions{
		Sourcemap:        api.SourceMapExternal,
		MinifyWhitespace: true,
		LegalComments:    api.LegalCommentsNone,
		Supported:        map[string]bool{"decorators": false, "using": false},
		TsconfigRaw:      file.options.with(keepImports),
	})
	if len(printed.Errors) > 0 {
		return rejected(file, printed.Errors), nil
	}
	nodes, err := parseCode(printed.Code)
	if _, ok := errors.AsType[*parse.Error](err); ok {
		return askNode(file, sdk.Uninspected(unknownSyntax)), nil
	} else if err != nil {
		return nil, err
	}
	if bytes.Contains(printed.Map, []byte(`"mappings": ""`)) {
		return nil, nil // Nothing that runs is left, and the map's parser refuses an empty one.
	}
	sourceMapper, err := newSourceMapper(file.text, string(printed.Code), printed.Map)
	if err == nil {
		inspectNodes(file, nodes, report, sourceMapper.of)
	}
	return nil, err
}

func inspectNodes(file source, nodes []locatedNode, report *sdk.Report, origin func(offset int) int) {
	in := inspector{bindings: newBindings(), origin: origin, report: report, folder: path.Dir(file.name), pathArguments: map[js.INode]bool{}}
	for _, at := range nodes {
		in.declare(at.node)
	}
	for _, at := range nodes {
		in.inspect(at)
	}
}

type inspector struct {
	*bindings
	// origin maps an offset in the parsed code to one in the source.
	origin func(offset int) int
	// folder holds the source, which may be a sibling.
	folder string
	report *sdk.Report
	// pathArguments marks the arguments of calls already seen that are paths.
	pathArguments map[js.INode]bool
}

func (in *inspector) inspect(at locatedNode) {
	switch n := at.node.(type) {
	case *js.ImportStmt:
		in.importStatement(at, n.Module, n.List, n.Default != nil)
	case *js.ExportStmt:
		if n.Module != nil {
			in.importStatement(at, n.Module, n.List, false)
		}
	case *js.CallExpr:
		in.call(at, n)
		in.reference(at)
	case *js.NewExpr:
		if n.Args != nil {
			in.markPaths(n.X, n.Args)
		}
	case *js.Var, *js.DotExpr, *js.IndexExpr:
		in.reference(at)
	case *js.Arg:
		if in.pathArguments[n] {
			for _, literal := range in.valueOf(n.Value).Paths() {
				in.report.Path(in.origin(at.offset), literal)
			}
		}
	}
}

func (in *inspector) importStatement(at locatedNode, literal []byte, names []js.Alias, hasDefault bool) {
	in.imported(at, unquote(literal))
	module := moduleValue(stringValue(literal))
	if hasDefault || len(names) == 0 {
		in.record(in.report.Mention, at, module)
	}
	for _, name := range names {
		in.record(in.report.Mention, at, importedValue(module, name))
	}
}

func (in *inspector) imported(at locatedNode, specifier string) {
	offset := in.origin(at.offset)
	switch name := packageOf(specifier); {
	case strings.HasSuffix(specifier, ".node"):
		in.report.Use(offset, sdk.Native, specifier)
	case strings.HasPrefix(specifier, "data:"):
		in.report.Use(offset, sdk.Eval, "import")
	case strings.HasPrefix(specifier, "."):
		in.importedFile(offset, path.Join(in.folder, specifier))
	case name == "":
		in.importedFile(offset, strings.TrimPrefix(specifier, "file://"))
	default:
		in.report.ImportAt(offset, name)
		if name == "os" {
			in.report.Use(offset, sdk.OS, name)
		}
	}
}

// importedFile takes a path that is absolute, or relative to the working folder.
func (in *inspector) importedFile(offset int, file string) {
	in.report.Path(offset, file)
	if path.Ext(file) == ".json" {
		return
	}
	if path.IsAbs(file) {
		in.report.Use(offset, sdk.Load, file)
	} else if sdk.OutsideBox(file) {
		in.report.Use(offset, sdk.Load, path.Join("/sandbox/work", file))
	}
}

func (in *inspector) call(at locatedNode, call *js.CallExpr) {
	in.markPaths(call.X, &call.Args)
	if len(call.Args.List) == 0 {
		return
	}
	if loader := in.loader(call); loader != "" {
		argument := call.Args.List[0].Value
		specifiers := in.valueOf(argument).Texts
		for _, specifier := range specifiers {
			in.imported(at, specifier)
		}
		if !isConstant(argument) {
			in.report.Use(in.origin(at.offset), sdk.Eval, loader)
		}
	}
	// The constructor of any function is Function.
	if callee, ok := call.X.(*js.DotExpr); ok && memberName(callee) == "constructor" {
		in.report.Use(in.origin(at.offset), sdk.Eval, "Function")
	}
}

func isConstant(expression js.IExpr) bool {
	if template, ok := expression.(*js.TemplateExpr); ok {
		return template.Tag == nil && len(template.List) == 0
	}
	_, isLiteral := expression.(*js.LiteralExpr)
	return isLiteral
}

func (in *inspector) markPaths(callee js.IExpr, arguments *js.Args) {
	for _, symbol := range in.valueOf(callee).Symbols {
		for i := range min(pathCount(symbol), len(arguments.List)) {
			in.pathArguments[&arguments.List[i]] = true
		}
	}
}

// reference reports any reference, not only a call, for texts.map(eval) evaluates too.
func (in *inspector) reference(at locatedNode) {
	record := in.report.Use
	switch parent := at.parent.(type) {
	case *js.DotExpr:
		if memberName(parent) != "then" {
			return // The whole dotted name is reported.
		}
		record = in.report.Mention
	case *js.IndexExpr:
		if len(in.valueOf(parent).Symbols) > 0 {
			return
		}
	case *js.BindingElement, *js.BindingObject:
		record = in.report.Mention
	case *js.BinaryExpr:
		if slices.Contains([]js.TokenType{js.InstanceofToken, js.EqEqEqToken, js.NotEqEqToken}, parent.Op) {
			return
		} else if _, toVariable := parent.X.(*js.Var); toVariable && parent.Op == js.EqToken {
			record = in.report.Mention
		}
	case *js.UnaryExpr:
		if parent.Op == js.TypeofToken {
			return
		}
		record = in.report.Mention
	}
	in.record(record, at, in.valueOf(at.node))
}

func (in *inspector) record(record func(offset int, capability, symbol string), at locatedNode, value sdk.Value) {
	for _, symbol := range value.Symbols {
		if capability := capabilityOf()(symbol); capability != "" {
			record(in.origin(at.offset), capability, symbol)
		}
	}
}
