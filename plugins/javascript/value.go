package main

import (
	"strconv"

	"github.com/tdewolff/parse/v2/js"

	"sandbox/core/sdk"
)

// bindings resolves expressions. A variable may be anything that is ever assigned to it.
type bindings struct {
	variables map[any]*binding
	values    map[js.INode]sdk.Value
}

type binding struct {
	value sdk.Value
	// pending gives what is not yet part of value.
	pending []func() sdk.Value
}

func newBindings() *bindings {
	return &bindings{variables: map[any]*binding{}, values: map[js.INode]sdk.Value{}}
}

// keyOf identifies a variable. Imports count as undeclared to the parser, so they go by name, like globals.
func keyOf(variable *js.Var) any {
	for variable.Link != nil {
		variable = variable.Link
	}
	if variable.Decl == js.NoDecl {
		return string(variable.Data)
	}
	return variable
}

func (b *bindings) variable(key any) *binding {
	if b.variables[key] == nil {
		b.variables[key] = &binding{}
		if name, undeclared := key.(string); undeclared && isGlobal(name) {
			b.variables[key].value = symbolValue(name)
		}
	}
	return b.variables[key]
}

// declare records what a node binds.
func (b *bindings) declare(node js.INode) {
	switch n := node.(type) {
	case *js.ImportStmt:
		module := moduleValue(stringValue(n.Module))
		b.variables[string(n.Default)] = &binding{value: module}
		for _, alias := range n.List {
			b.variables[string(alias.Binding)] = &binding{value: importedValue(module, alias)}
		}
	case *js.BindingElement:
		b.assign(n.Binding, n.Default)
	case *js.BinaryExpr:
		if n.Op == js.EqToken || n.Op == js.OrEqToken || n.Op == js.NullishEqToken {
			b.assign(n.X, n.Y)
		}
	case *js.CallExpr:
		// import("module").then((module) => ...)
		if callee, ok := n.X.(*js.DotExpr); ok && memberName(callee) == "then" && len(n.Args.List) > 0 {
			if callback, ok := n.Args.List[0].Value.(*js.ArrowFunc); ok && len(callback.Params.List) > 0 {
				b.assign(callback.Params.List[0].Binding, callee.X)
			}
		}
	}
}

func importedValue(module sdk.Value, alias js.Alias) sdk.Value {
	name := alias.Name
	if name == nil {
		name = alias.Binding
	}
	if string(name) == "*" {
		return module
	}
	return module.Member(unquote(name), canonical)
}

func (b *bindings) assign(target js.INode, value js.IExpr) {
	if value != nil {
		b.bind(target, func() sdk.Value { return b.valueOf(value) })
	}
}

func (b *bindings) bind(target js.INode, value func() sdk.Value) {
	bindMember := func(key *js.PropertyName, target js.INode) {
		if key != nil {
			b.bind(target, func() sdk.Value { return members(value(), b.keyValue(key)) })
		}
	}
	switch t := target.(type) {
	case *js.Var:
		variable := b.variable(keyOf(t))
		variable.pending = append(variable.pending, value)
	case *js.BindingObject:
		for _, item := range t.List {
			bindMember(item.Key, item.Value.Binding)
		}
		if t.Rest != nil {
			b.bind(t.Rest, value)
		}
	case *js.ObjectExpr:
		for _, property := range t.List {
			bindMember(property.Name, property.Value)
		}
	}
}

func (b *bindings) keyValue(key *js.PropertyName) sdk.Value {
	if key.IsComputed() {
		return b.valueOf(key.Computed)
	}
	return stringValue(key.Literal.Data)
}

// valueOf gives what an expression may stand for.
func (b *bindings) valueOf(node js.INode) sdk.Value {
	if variable, ok := node.(*js.Var); ok {
		return b.variable(keyOf(variable)).resolve()
	}
	if literal, ok := node.(*js.LiteralExpr); ok && literal.TokenType == js.StringToken {
		return stringValue(literal.Data)
	}
	value, known := b.values[node]
	if !known {
		value = b.evaluate(node)
		b.values[node] = value
	}
	return value
}

func (v *binding) resolve() sdk.Value {
	// Taking them out first ends a cycle such as a = b; b = a.
	pending := v.pending
	v.pending = nil
	for _, assigned := range pending {
		value := assigned()
		v.value = v.value.Or(value)
	}
	return v.value
}

func (b *bindings) evaluate(node js.INode) sdk.Value {
	switch n := node.(type) {
	case *js.DotExpr:
		if name := memberName(n); name != "then" {
			return b.valueOf(n.X).Member(name, canonical)
		}
	case *js.IndexExpr:
		return members(b.valueOf(n.X), b.valueOf(n.Y))
	case *js.CallExpr:
		return b.result(n)
	case *js.GroupExpr:
		return b.valueOf(n.X)
	case *js.CommaExpr:
		return b.valueOf(n.List[len(n.List)-1])
	case *js.CondExpr:
		return b.valueOf(n.X).Or(b.valueOf(n.Y))
	case *js.UnaryExpr:
		if n.Op == js.AwaitToken {
			return b.valueOf(n.X)
		}
	case *js.BinaryExpr:
		switch n.Op {
		case js.AddToken:
			return b.valueOf(n.X).Concat(b.valueOf(n.Y))
		case js.OrToken, js.NullishToken, js.EqToken:
			return b.valueOf(n.X).Or(b.valueOf(n.Y))
		default:
		}
	case *js.TemplateExpr:
		if n.Tag == nil {
			return b.templateValue(n)
		}
	}
	return sdk.Value{}
}

func (b *bindings) templateValue(template *js.TemplateExpr) sdk.Value {
	value := sdk.Value{Texts: []string{""}}
	for _, part := range template.List {
		text := string(part.Value[1 : len(part.Value)-len("${")])
		value = value.Concat(sdk.Value{Texts: []string{text}}).Concat(b.valueOf(part.Expr))
	}
	return value.Concat(sdk.Value{Texts: []string{string(template.Tail[1 : len(template.Tail)-1])}})
}

func (b *bindings) result(call *js.CallExpr) sdk.Value {
	callee, arguments := b.valueOf(call.X), call.Args.List
	switch {
	case len(arguments) == 0:
	case b.loader(call) != "":
		return moduleValue(b.valueOf(arguments[0].Value))
	case callee.Is("module.createRequire"):
		return symbolValue("require")
	case callee.Is("util.promisify"):
		return b.valueOf(arguments[0].Value)
	case callee.Is("path.join", "path.resolve", "path.normalize"):
		parts := make([]sdk.Value, len(arguments))
		for i, argument := range arguments {
			parts[i] = b.valueOf(argument.Value)
		}
		return sdk.JoinPath(parts)
	}
	return sdk.Value{}
}

// loader gives "import" or "require" for a call that loads a module.
func (b *bindings) loader(call *js.CallExpr) string {
	if keyword, ok := call.X.(*js.LiteralExpr); ok && keyword.TokenType == js.ImportToken {
		return "import"
	}
	if b.valueOf(call.X).Is("require") {
		return "require"
	}
	return ""
}

func memberName(dot *js.DotExpr) string { return dot.Y.String() }

func members(owner, names sdk.Value) sdk.Value {
	var value sdk.Value
	for _, name := range names.Texts {
		value = value.Or(owner.Member(name, canonical))
	}
	return value
}

func moduleValue(specifiers sdk.Value) sdk.Value {
	var value sdk.Value
	for _, specifier := range specifiers.Texts {
		if name := packageOf(specifier); name != "" {
			value = value.Or(symbolValue(name))
		}
	}
	return value
}

func symbolValue(symbol string) sdk.Value { return sdk.Value{Symbols: []string{canonical(symbol)}} }

func stringValue(literal []byte) sdk.Value { return sdk.Value{Texts: []string{unquote(literal)}} }

// unquote reads a string as esbuild prints it, with only the escapes that it needs. A name is left as it is.
func unquote(literal []byte) string {
	if len(literal) < 2 || literal[0] != '"' && literal[0] != '\'' {
		return string(literal)
	}
	if text, err := strconv.Unquote(string(literal)); err == nil {
		return text
	}
	return string(literal[1 : len(literal)-1])
}
