package main

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"

	"sandbox/core/sdk"
)

//go:embed parser/parse.sh
var parserSource []byte

func (plugin) Inspect(_ context.Context, req *sdk.InspectRequest) (*sdk.Facts, error) {
	source := req.GetSource().GetContent()
	in := &inspector{functions: map[string]bool{}, assigned: map[string][]*syntax.Word{}}
	// On an error, the statements before it are still returned. Bash would run them.
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(bytes.NewReader(maskInvalid(source)), "")
	if problem, ok := errors.AsType[syntax.ParseError](err); ok {
		in.report.SyntaxError(offsetOf(problem.Pos), problem.Text)
	} else if problem, ok := errors.AsType[syntax.LangError](err); ok {
		in.report.SyntaxError(offsetOf(problem.Pos), "Bash has no "+problem.Feature)
	} else if err != nil {
		return nil, err
	}
	if file != nil {
		syntax.Walk(file, in.declare)
		syntax.Walk(file, in.visit)
	}
	return sdk.WithParser(in.report.Facts(source), &sdk.Parser{Program: &sdk.File{Path: "parse.sh", Content: parserSource}}), nil
}

// maskInvalid replaces each byte that is not UTF-8, which Bash accepts and the parser doesn't.
func maskInvalid(source []byte) []byte {
	masked := bytes.Clone(source)
	for i := 0; i < len(masked); {
		r, size := utf8.DecodeRune(masked[i:])
		if r == utf8.RuneError && size == 1 {
			masked[i] = '_'
		}
		i += size
	}
	return masked
}

func offsetOf(pos syntax.Pos) int { return int(pos.Offset()) }

type inspector struct {
	report sdk.Report
	// functions are those that the script has defined so far.
	functions map[string]bool
	// assigned holds every value that a variable is given. A nil one is unknown.
	assigned map[string][]*syntax.Word
	// leftFolder is true once the script may have changed its folder to one outside the working folder.
	leftFolder bool
}

func (in *inspector) declare(node syntax.Node) bool {
	switch n := node.(type) {
	case *syntax.Assign:
		if n.Name != nil && !n.Naked {
			value := n.Value
			if n.Append {
				value = nil
			}
			in.assigned[n.Name.Value] = append(in.assigned[n.Name.Value], value)
		}
	case *syntax.WordIter:
		in.assigned[n.Name.Value] = append(in.assigned[n.Name.Value], nil)
	}
	return true
}

func (in *inspector) visit(node syntax.Node) bool {
	switch n := node.(type) {
	case *syntax.FuncDecl:
		if n.Name != nil {
			in.functions[n.Name.Value] = true
		}
	case *syntax.CallExpr:
		if words := in.words(n.Args); len(words) > 0 && (!words[0].fixed() || !in.functions[words[0].text]) {
			in.command(words)
		}
	case *syntax.Redirect:
		if n.Op != syntax.Hdoc && n.Op != syntax.DashHdoc && n.Op != syntax.WordHdoc {
			in.redirect(in.word(n.Word))
		}
	case *syntax.WordIter:
		for _, item := range in.words(n.Items) {
			if item.pattern {
				in.path(item)
			}
		}
	case *syntax.UnaryTest:
		if operand, ok := n.X.(*syntax.Word); ok && isFileTest(n.Op.String()) {
			in.path(in.word(operand))
		}
	}
	return true
}

func (in *inspector) redirect(target word) {
	for _, device := range []string{"/dev/tcp", "/dev/udp"} {
		if strings.HasPrefix(target.text, device+"/") {
			in.report.Use(target.offset, sdk.Network, device)
			return
		}
	}
	in.path(target)
}

func (in *inspector) path(w word) {
	value := sdk.Value{Texts: []string{w.text}}
	if w.computed {
		value = sdk.Value{Prefixes: value.Texts}
	}
	for _, path := range value.Paths() {
		in.report.Path(w.offset, path)
	}
}
