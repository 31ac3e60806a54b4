package main

import (
	"go/ast"
	"go/scanner"
	"go/token"
	"strconv"
)

// offset is valid for a file that is alone in its file set. Unlike a line number, no //line comment can move it.
func offset(pos token.Pos) int { return max(0, int(pos)-1) }

// unquote is empty for a literal that the parser has rejected.
func unquote(literal *ast.BasicLit) string {
	text, _ := strconv.Unquote(literal.Value)
	return text
}

// directives gives the //go: comments of that name.
func directives(source []byte, name string) (found []ast.Directive) {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(source)), source, nil, scanner.ScanComments)
	for pos, kind, text := s.Scan(); kind != token.EOF; pos, kind, text = s.Scan() {
		if directive, ok := ast.ParseDirective(pos, text); ok && directive.Tool == "go" && directive.Name == name {
			found = append(found, directive)
		}
	}
	return found
}

func directiveArguments(source []byte, name string) (all []ast.DirectiveArg) {
	for _, directive := range directives(source, name) {
		arguments, _ := directive.ParseArgs() // the compiler reports bad quoting
		all = append(all, arguments...)
	}
	return all
}
