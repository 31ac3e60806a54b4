package main

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"

	"sandbox/core/sdk"
)

// valueOf works each expression out once, which also ends a declaration that refers to itself.
func (in *inspector) valueOf(expr ast.Expr) sdk.Value {
	value, known := in.values[expr]
	if !known {
		in.values[expr] = value
		value = in.evaluate(expr)
		in.values[expr] = value
	}
	return value
}

func (in *inspector) evaluate(expr ast.Expr) sdk.Value {
	switch expr := ast.Unparen(expr).(type) {
	case *ast.BasicLit:
		if expr.Kind == token.STRING {
			return sdk.Value{Texts: []string{unquote(expr)}}
		}
	case *ast.BinaryExpr:
		if expr.Op == token.ADD {
			return in.valueOf(expr.X).Concat(in.valueOf(expr.Y))
		}
	case *ast.CallExpr:
		return in.evaluateCall(expr)
	case *ast.SelectorExpr:
		return sdk.Value{Symbols: in.symbols(expr)}
	case *ast.Ident:
		if initial := declaration(expr); initial != nil {
			return in.valueOf(initial)
		}
		return sdk.Value{Symbols: in.symbols(expr)}
	}
	return sdk.Value{}
}

func (in *inspector) evaluateCall(call *ast.CallExpr) (value sdk.Value) {
	switch callee := in.valueOf(call.Fun); {
	case callee.Is("path.Join", "path/filepath.Join"):
		var parts []sdk.Value
		for _, argument := range call.Args {
			parts = append(parts, in.valueOf(argument))
		}
		return sdk.JoinPath(parts)
	case callee.Is("fmt.Sprintf") && len(call.Args) > 0:
		for _, format := range in.valueOf(call.Args[0]).Texts {
			prefix, _, _ := strings.Cut(format, "%")
			value.Prefixes = append(value.Prefixes, prefix)
		}
	}
	return value
}

// declaration gives the expression that a constant or variable starts as, or nil. The parser's own scopes are enough
// for that, and unlike the type checker they need no other file and take no longer than the source is long.
func declaration(name *ast.Ident) ast.Expr {
	if name.Obj == nil {
		return nil
	}
	switch declared := name.Obj.Decl.(type) {
	case *ast.ValueSpec:
		if len(declared.Names) == len(declared.Values) {
			return declared.Values[slices.IndexFunc(declared.Names, func(left *ast.Ident) bool { return left.Name == name.Name })]
		}
	case *ast.AssignStmt:
		for i, left := range declared.Lhs {
			if left, ok := left.(*ast.Ident); ok && left.Name == name.Name && len(declared.Lhs) == len(declared.Rhs) {
				return declared.Rhs[i]
			}
		}
	}
	return nil
}
