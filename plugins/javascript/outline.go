package main

import (
	"errors"
	"strings"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"
)

// outline is the top level of a cell.
type outline struct {
	statements  []string
	endsInValue bool
	imports     []cellImport
	// names are declared at the top level, and unset are those of a let without a value. nested are those of a var in a
	// block or a loop's head.
	names, unset, nested []string
}

// outlineCell reads code as esbuild prints it, where only top-level statements and closing brackets start a line.
func outlineCell(code string) (*outline, error) {
	input := parse.NewInputString(code)
	tree, err := js.Parse(input, js.Options{})
	if problem, ok := errors.AsType[*parse.Error](err); ok {
		return nil, errors.New(problem.Message)
	} else if err != nil {
		return nil, err
	}
	o := &outline{}
	for _, statement := range tree.List {
		o.declare(statement)
	}
	js.Walk(templateMasker{}, tree)

	masked, start := input.Bytes(), 0
	for i, char := range masked {
		if char == '\n' && (i+1 == len(masked) || !strings.ContainsRune(" })]\n", rune(masked[i+1]))) {
			o.statements = append(o.statements, code[start:i])
			start = i + 1
		}
	}
	return o, nil
}

func (o *outline) declare(statement js.INode) {
	o.endsInValue = false
	switch n := statement.(type) {
	case *js.ExprStmt, *js.DirectivePrologueStmt:
		o.endsInValue = true
	case *js.ExportStmt:
		o.declare(n.Decl)
	case *js.ImportStmt:
		o.declareImport(n)
	case *js.FuncDecl:
		o.names = append(o.names, boundNames(n.Name)...)
	case *js.ClassDecl:
		o.names = append(o.names, boundNames(n.Name)...)
	case *js.VarDecl:
		for _, element := range n.List {
			o.names = append(o.names, boundNames(element.Binding)...)
			if n.TokenType == js.LetToken && element.Default == nil {
				o.unset = append(o.unset, boundNames(element.Binding)...)
			}
		}
	default:
		js.Walk(nestedVarFinder{o}, statement)
	}
}

func (o *outline) declareImport(statement *js.ImportStmt) {
	names := map[string]string{}
	if statement.Default != nil {
		names[string(statement.Default)] = "default"
	}
	for _, alias := range statement.List {
		if alias.Name != nil {
			names[string(alias.Binding)] = strings.Trim(string(alias.Name), `"'`)
		} else if alias.Binding != nil {
			names[string(alias.Binding)] = string(alias.Binding)
		}
	}
	for name := range names {
		o.names = append(o.names, name)
	}
	o.imports = append(o.imports, cellImport{From: unquote(statement.Module), Names: names})
}

func boundNames(binding js.IBinding) []string {
	var names []string
	switch b := binding.(type) {
	case *js.Var:
		if b != nil {
			names = append(names, string(b.Data))
		}
	case *js.BindingArray:
		for _, element := range b.List {
			names = append(names, boundNames(element.Binding)...)
		}
		names = append(names, boundNames(b.Rest)...)
	case *js.BindingObject:
		for _, item := range b.List {
			names = append(names, boundNames(item.Value.Binding)...)
		}
		names = append(names, boundNames(b.Rest)...)
	}
	return names
}

type nestedVarFinder struct{ *outline }

func (f nestedVarFinder) Enter(node js.INode) js.IVisitor {
	switch n := node.(type) {
	case *js.FuncDecl, *js.ArrowFunc, *js.MethodDecl, *js.ClassDecl:
		return nil
	case *js.VarDecl:
		if n.TokenType == js.VarToken {
			for _, element := range n.List {
				f.nested = append(f.nested, boundNames(element.Binding)...)
			}
		}
	}
	return f
}

func (nestedVarFinder) Exit(js.INode) {}

// templateMasker blanks the text of templates in the parser's input, since their lines can start with anything.
type templateMasker struct{}

func (m templateMasker) Enter(node js.INode) js.IVisitor {
	switch n := node.(type) {
	case *js.TemplatePart:
		clear(n.Value)
	case *js.TemplateExpr:
		clear(n.Tail)
	}
	return m
}

func (templateMasker) Exit(js.INode) {}
