package main

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"
)

// outline is the top level of a cell.
type outline struct {
	statements []string
	// last is the expression of the last statement, if that is an expression whose value is worth showing.
	last js.IExpr
	// splitsLoop is set if a statement may be only the while of a do.
	splitsLoop bool
	// strict is set if the code would run in strict mode as a program.
	strict  bool
	imports []cellImport
	// names are declared at the top level, and unset are those of a let without a value. nested are those of a var in a
	// block or a loop's head.
	names, unset, nested []string
}

var elseClause = regexp.MustCompile(`^else\s`)

// outlineCell reads code as esbuild prints it, where only top-level statements, their clauses and closing brackets start a line.
func outlineCell(code string) (*outline, error) {
	input := parse.NewInputString(code)
	tree, err := js.Parse(input, js.Options{})
	if err != nil {
		// Only as the body of a function may the code return.
		input = parse.NewInputString(code)
		if inline, inlineErr := js.Parse(input, js.Options{Inline: true}); inlineErr == nil {
			tree, err = inline, nil
		}
	}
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
		if char == '\n' && (i+1 == len(masked) || !strings.ContainsRune(" })]\n", rune(masked[i+1])) && !elseClause.Match(masked[i+1:])) {
			o.statements = append(o.statements, code[start:i])
			start = i + 1
		}
	}
	written := slices.DeleteFunc(slices.Clone(o.statements), func(statement string) bool { return statement == "" })
	o.splitsLoop = len(written) > len(tree.List)
	return o, nil
}

func (o *outline) declare(statement js.INode) {
	o.last = nil
	switch n := statement.(type) {
	case *js.ExprStmt:
		if !isShownElsewhere(n.Value) {
			o.last = n.Value
		}
	case *js.DirectivePrologueStmt:
		o.last, o.strict = &js.LiteralExpr{}, o.strict || unquote(n.Value) == "use strict"
	case *js.ExportStmt:
		o.strict = true
		o.declare(n.Decl)
	case *js.ImportStmt:
		o.strict = true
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

// printing matches the functions that print, and those that esbuild calls after a decorated class.
var printing = regexp.MustCompile(`^(console\.\w+|process\.std(out|err)\.write|__decorat\w+|__runInitializers|__publicField)$`)

// isShownElsewhere reports whether an expression is a call that prints, or one that is part of a declaration.
func isShownElsewhere(expression js.IExpr) bool {
	if assignment, ok := expression.(*js.BinaryExpr); ok && assignment.Op == js.EqToken {
		expression = assignment.Y
	}
	call, ok := expression.(*js.CallExpr)
	return ok && printing.MatchString(dottedName(call.X))
}

func dottedName(expression js.IExpr) string {
	switch n := expression.(type) {
	case *js.Var:
		return string(n.Data)
	case *js.DotExpr:
		return dottedName(n.X) + "." + memberName(n)
	}
	return ""
}

// endsInCall reports whether the last value is what a function or a constructor returned.
func (o *outline) endsInCall() bool {
	switch o.last.(type) {
	case *js.CallExpr, *js.NewExpr:
		return true
	}
	return false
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
