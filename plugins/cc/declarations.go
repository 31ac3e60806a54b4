package main

import (
	"bytes"
	"slices"
	"strings"

	sitter "github.com/tree-sitter/go-tree-sitter"
	grammar "github.com/tree-sitter/tree-sitter-cpp/bindings/go"
)

// maxUses bounds the names that are looked up in one source. Past it, none counts as the program's own.
const maxUses = 500

var typeKeywords = strings.Fields("char short int long signed unsigned float double bool")

// declaration is one of the program's own, and hides the library's name in a range of the source.
type declaration struct {
	name       string
	start, end int
	callable   bool
}

// outline is a source's syntax tree. C is parsed as C++, which has the same declarations.
type outline struct {
	unit
	code []byte
	root *sitter.Node
	// doubtful has the offsets, in order, of the tokens that the preprocessor may drop or turn into anything.
	doubtful []int
}

// foreign leaves out the uses that refer to the program's own variables, members and functions.
func (u unit) foreign(uses []use) ([]use, error) {
	if len(uses) == 0 || len(uses) > maxUses || !u.alone || !u.keepsBlocks() {
		return uses, nil
	}
	parser := sitter.NewParser()
	defer parser.Close()
	if err := parser.SetLanguage(sitter.NewLanguage(grammar.Language())); err != nil {
		return nil, err
	}
	o := newOutline(u)
	// The binding copies each piece that it is given.
	tree := parser.ParseWithOptions(func(offset int, _ sitter.Point) []byte {
		return o.code[min(offset, len(o.code)):min(offset+1024, len(o.code))]
	}, nil, nil)
	defer tree.Close()
	o.root = tree.RootNode()

	var declared []declaration
	external := map[int]bool{}
	for _, use := range uses {
		d, isExternal := o.declare(use)
		declared, external[use.offset] = append(declared, d), isExternal
	}
	types := u.definedTypes()
	return slices.DeleteFunc(uses, func(use use) bool {
		if use.qualified {
			return types[use.qualifier]
		}
		return !external[use.offset] && slices.ContainsFunc(declared, func(d declaration) bool {
			return d.name == use.value && d.start <= use.offset && use.offset < d.end && (d.callable || !use.called)
		})
	}), nil
}

// keepsBlocks reports whether the source's blocks end where they seem to, whatever the preprocessor does.
func (u unit) keepsBlocks() bool {
	return !slices.ContainsFunc(u.groups, func(g group) bool { return (g.directive != "" || g.conditional) && !g.balanced() })
}

// definedTypes has the names that are certain to be classes or enumerations, and so to have nothing of the C library's.
func (u unit) definedTypes() map[string]bool {
	types := map[string]bool{}
	for _, g := range u.groups {
		for i := range g.tokens {
			if name := g.name(i + 1); name != "" && name != "std" && slices.Contains([]string{"struct", "class", "enum"}, g.name(i)) {
				types[name] = true
			}
		}
	}
	for _, g := range u.groups {
		for i := range g.tokens {
			if g.are(i-1, "namespace") || g.directive == "define" {
				delete(types, g.name(i))
			}
		}
	}
	return types
}

// newOutline gives the parser the code alone, at the same offsets.
func newOutline(u unit) *outline {
	source := u.file.GetContent()
	o := &outline{unit: u, code: bytes.Repeat([]byte(" "), len(source))}
	opaque := map[string]bool{}
	for _, m := range u.macros {
		isType := len(m.body) > 0 && !slices.ContainsFunc(m.body, func(t token) bool { return !slices.Contains(typeKeywords, t.value) })
		opaque[m.name] = opaque[m.name] || !isType
	}
	for _, g := range u.groups {
		for i := 0; i < len(g.tokens) && g.directive == ""; i++ {
			t := g.tokens[i]
			if copy(o.code[t.offset:], source[t.offset:t.end]); g.conditional || opaque[t.value] {
				o.doubtful = append(o.doubtful, t.offset)
			}
		}
	}
	return o
}

// declare gives what a use declares, if it is certain to hide the library's name. isExternal is true for a declaration
// that could bring the library's name back.
func (o *outline) declare(use use) (d declaration, isExternal bool) {
	name := o.root.NamedDescendantForByteRange(uint(use.offset), uint(use.end))
	if name == nil {
		return d, false
	}
	owner, through := declarationOf(name)
	if owner == nil {
		return d, false
	}
	d = declaration{name: use.value, start: use.offset, callable: slices.Contains(through, "function_declarator")}
	head := strings.Fields(string(o.code[owner.StartByte():use.offset]))
	scope := owner.Parent()
	switch kind := owner.Kind(); {
	case scope.Kind() == "field_declaration_list" && (kind == "field_declaration" || kind == "function_definition"):
		d.start = int(scope.StartByte())
	case kind == "function_definition":
		// In C++ it would only add an overload. An inline definition leaves the library's in use.
		if !o.isC || scope.Kind() != "translation_unit" || strings.Contains(strings.Join(head, ""), "inline") {
			return declaration{}, true
		}
		d.start = 0
	case kind == "declaration":
		// Without a value or a built-in type, it could declare a function through a typedef, or be an expression.
		isVariable := slices.Contains(through, "init_declarator") || o.isBuiltIn(owner.ChildByFieldName("type"))
		if !isVariable || d.callable || use.called || slices.Contains(head, "extern") {
			return declaration{}, true
		}
	case kind == "parameter_declaration" || kind == "optional_parameter_declaration":
		if function := scope.Parent().Parent(); function != nil && slices.Contains([]string{"function_definition", "lambda_expression"}, function.Kind()) {
			owner, scope = function, function
		}
	case kind == "for_range_loop":
		scope = owner
	case kind == "enumerator":
		scope = name
	default:
		return declaration{}, false
	}
	// The parser's view counts only where it is the compiler's too.
	if next, _ := slices.BinarySearch(o.doubtful, int(owner.StartByte())); scope.HasError() || next < len(o.doubtful) && o.doubtful[next] <= use.offset {
		return declaration{}, false
	}
	d.end = int(scope.EndByte())
	return d, false
}

func (o *outline) isBuiltIn(typeNode *sitter.Node) bool {
	return typeNode != nil && slices.Contains(typeKeywords, strings.SplitN(typeNode.Utf8Text(o.code), " ", 2)[0])
}

// declarationOf gives the node that declares a name, or nil, and the kinds of declarator in between.
func declarationOf(name *sitter.Node) (owner *sitter.Node, through []string) {
	for node := name; ; node = owner {
		if owner = node.Parent(); owner == nil {
			return nil, nil
		}
		kind, isDeclared := owner.Kind(), false
		cursor := owner.Walk()
		for _, field := range []string{"declarator", "name"} {
			isDeclared = isDeclared || slices.ContainsFunc(owner.ChildrenByFieldName(field, cursor), func(child sitter.Node) bool { return child.Equals(*node) })
		}
		cursor.Close()
		switch {
		case !isDeclared && !slices.Contains([]string{"reference_declarator", "structured_binding_declarator", "parenthesized_declarator"}, kind):
			return nil, nil
		case !strings.HasSuffix(kind, "_declarator"):
			return owner, through
		}
		through = append(through, kind)
	}
}
