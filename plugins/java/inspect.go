package main

import (
	"context"
	_ "embed"
	"slices"
	"strconv"
	"strings"

	sitter "github.com/tree-sitter/go-tree-sitter"

	"sandbox/core/sdk"
)

//go:embed parser/Parse.java
var parserSource []byte

func (plugin) Inspect(_ context.Context, req *sdk.InspectRequest) (*sdk.Facts, error) {
	file := req.GetSource().GetContent()
	s, err := parse(file)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	in := inspector{outline: newOutline(s), report: &sdk.Report{}}
	s.walk(in.inspect)
	if s.doubt >= 0 {
		in.report.Uninspected(s.doubt, "it writes a backslash as a Unicode escape, which compilers read differently")
		return in.report.Facts(file), nil
	}
	return sdk.WithParser(in.report.Facts(file), &sdk.Parser{Program: &sdk.File{Path: "Parse.java", Content: parserSource}, Conclusive: true}), nil
}

type inspector struct {
	*outline
	report *sdk.Report
}

// inspect looks at a node, and reports whether its children are still to be looked at.
func (in inspector) inspect(node *sitter.Node) bool {
	switch kind := node.Kind(); {
	case node.IsMissing():
		in.report.SyntaxError(in.offset(node), "invalid syntax: expected "+kind)
	case node.IsError():
		in.report.SyntaxError(in.offset(node), "invalid syntax")
	case kind == "import_declaration":
		in.inspectImport(node)
		return node.HasError()
	case kind == "package_declaration":
		return node.HasError()
	case kind == "native":
		in.report.Use(in.offset(node), sdk.Native, "native")
	case kind == "method_invocation":
		in.inspectMethod(node.ChildByFieldName("object"), node.ChildByFieldName("name"))
		in.inspectPath(append(in.dotted(node.ChildByFieldName("object")), in.name(node)), node)
	case kind == "method_reference":
		in.inspectMethod(node.Child(0), node.Child(node.ChildCount()-1))
	case kind == "object_creation_expression":
		in.inspectPath(in.dotted(node.ChildByFieldName("type")), node)
	default:
		if name := in.dotted(node); name != nil {
			in.use(node, in.resolve(name, node))
			return node.HasError()
		}
	}
	return true
}

func (in inspector) use(node *sitter.Node, symbol string) {
	in.report.Use(in.offset(node), capabilityOf()(symbol), symbol)
}

func (in inspector) inspectImport(node *sitter.Node) {
	name, isWildcard := in.imported(node)
	symbol := strings.Join(name, ".")
	if len(name) == 0 {
		return
	}
	in.report.ImportAt(in.offset(node), name[0])
	// The classes of a package that is listed as a whole are not known, so their uses could not be found.
	if isWildcard {
		in.use(node, symbol)
	} else {
		in.report.Mention(in.offset(node), capabilityOf()(symbol), symbol)
	}
}

// inspectMethod is for a call or a method reference. The object is nil for a call without one.
func (in inspector) inspectMethod(object, nameNode *sitter.Node) {
	if nameNode == nil {
		return
	}
	name := nameNode.Utf8Text(in.text)
	class := in.resolve(in.dotted(object), object)
	switch symbol := class + "." + name; {
	case object == nil:
		// What a static import brings is found as a plain name, but these can also be inherited.
		if listed, found := methods()[name]; found && !listed.common && !in.ownMethods[name] {
			in.report.Use(in.offset(nameNode), listed.capability, listed.symbol)
		}
	case capabilityOf()(class) != "": // The class is a finding already.
	case capabilityOf()(symbol) != "":
		in.use(nameNode, symbol)
	case class == "java.lang.reflect.Array", strings.HasSuffix("."+strings.Join(in.dotted(object), "."), ".Charset") && !in.variables["Charset"]:
		// They have harmless methods with the names of Class's.
	default:
		listed, found := methods()[name]
		hints := hintsOfClass[strings.TrimSuffix(listed.symbol, "."+name)]
		mayBeListed := slices.ContainsFunc(hints, func(hint string) bool { return in.words[hint] }) || hints == nil
		if found && (mayBeListed || !listed.common && !in.ownMethods[name]) {
			in.report.Use(in.offset(nameNode), listed.capability, listed.symbol)
		}
	}
}

// inspectPath reports the first argument of a call that takes a path.
func (in inspector) inspectPath(callee []string, call *sitter.Node) {
	if !slices.ContainsFunc(pathTakers, func(taker string) bool { return strings.HasSuffix("."+strings.Join(callee, "."), "."+taker) }) {
		return
	}
	if arguments := children(call.ChildByFieldName("arguments")); len(arguments) > 0 {
		for _, path := range in.value(arguments[0]).Paths() {
			in.report.Path(in.offset(arguments[0]), path)
		}
	}
}

// value gives the strings that an expression may be.
func (o *outline) value(node *sitter.Node) sdk.Value {
	if node == nil {
		return sdk.Value{}
	}
	switch node.Kind() {
	case "identifier":
		return o.texts[node.Utf8Text(o.text)]
	case "string_literal":
		literal := node.Utf8Text(o.text)
		if unescaped, err := strconv.Unquote(literal); err == nil {
			return sdk.Value{Texts: []string{unescaped}}
		}
		return sdk.Value{Texts: []string{strings.TrimSpace(strings.Trim(literal, `"`))}}
	case "binary_expression":
		return o.value(node.ChildByFieldName("left")).Concat(o.value(node.ChildByFieldName("right")))
	}
	return sdk.Value{}
}
