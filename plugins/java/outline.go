package main

import (
	"slices"
	"strings"

	sitter "github.com/tree-sitter/go-tree-sitter"

	"sandbox/core/sdk"
)

// outline is a source's declarations. They are gathered first, because in Java their order does not matter.
type outline struct {
	*source
	// imports gives the full name of each class or member that is imported by name. wildcards are the other imports.
	imports   map[string]string
	wildcards []string
	// ownTypes gives the ranges in which each of the program's own types hides any other of its name.
	ownTypes map[string][]sitter.Range
	// ownMethods and variables are the names that are declared anywhere. words has every name, and each class literal.
	ownMethods, variables, words map[string]bool
	// texts are the strings that variables start as.
	texts   map[string]sdk.Value
	compact bool
}

func newOutline(s *source) *outline {
	o := &outline{
		source: s, imports: map[string]string{}, wildcards: []string{"java.lang"}, ownTypes: map[string][]sitter.Range{}, compact: s.isCompact(),
		ownMethods: map[string]bool{}, variables: map[string]bool{}, words: map[string]bool{}, texts: map[string]sdk.Value{},
	}
	s.walk(func(node *sitter.Node) bool {
		switch kind := node.Kind(); {
		case kind == "import_declaration":
			if name, isWildcard := o.imported(node); isWildcard {
				o.wildcards = append(o.wildcards, strings.Join(name, "."))
			} else if len(name) > 0 {
				o.imports[name[len(name)-1]] = strings.Join(name, ".")
			}
		case typeDeclarations[kind]:
			scope := node.Parent().Range()
			if node.Parent().Kind() != "program" && node.Parent().Kind() != "class_body" {
				scope.StartByte = node.StartByte() // A local class hides nothing that comes before it.
			}
			o.ownTypes[s.name(node)] = append(o.ownTypes[s.name(node)], scope)
		case kind == "method_declaration":
			o.ownMethods[s.name(node)] = true
		case kind == "variable_declarator", kind == "formal_parameter":
			name := s.name(node)
			o.variables[name], o.texts[name] = true, o.texts[name].Or(o.value(node.ChildByFieldName("value")))
		case kind == "identifier", kind == "type_identifier":
			o.words[node.Utf8Text(s.text)] = true
			// System's load can be called on a variable of that type too.
			o.words["System variable"] = o.words["System variable"] || kind == "type_identifier" && node.Utf8Text(s.text) == "System"
		case kind == "class_literal":
			o.words[kind] = true
		}
		return true
	})
	return o
}

func (o *outline) imported(declaration *sitter.Node) (name []string, isWildcard bool) {
	for _, child := range children(declaration) {
		if child.Kind() == "asterisk" {
			return name, true
		}
		name = o.dotted(child)
	}
	return name, false
}

// resolve gives the full name of what a dotted name may stand for at a node, or nothing for the program's own.
func (o *outline) resolve(name []string, at *sitter.Node) string {
	if len(name) == 0 {
		return ""
	}
	first, rest := name[0], strings.TrimPrefix(strings.Join(name, "."), name[0])
	class := bySimpleName()[first]
	_, isMethod := methods()[first] // A type does not hide a method.
	switch {
	case slices.ContainsFunc(o.ownTypes[first], func(r sitter.Range) bool { return r.StartByte <= at.StartByte() && at.EndByte() <= r.EndByte }) && !isMethod:
		return ""
	case o.imports[first] != "":
		return o.imports[first] + rest
	case class != "" && (o.compact || slices.Contains(o.wildcards, strings.TrimSuffix(class, "."+first))):
		return class + rest // A compact file imports all of java.base.
	case len(name) > 2: // A shorter name, such as sun.x, is more likely a variable's field than a class.
		return first + rest
	}
	for _, owner := range o.wildcards {
		// These are the static members of a class that is not listed as a whole.
		if capabilityOf()(owner) == "" && capabilityOf()(owner+"."+first) != "" && bySimpleName()[owner[strings.LastIndex(owner, ".")+1:]] == owner {
			return owner + "." + first + rest
		}
	}
	return ""
}
