package main

import (
	"strings"

	"golang.org/x/text/unicode/norm"

	"sandbox/core/sdk"
)

// scope holds the names of a module, class, function or comprehension. A name may be anything that is ever bound to it.
type scope struct {
	owner  *node
	parent *scope
	names  map[string]*binding
	// outer holds the names that are declared global or nonlocal, with the scope that has them.
	outer map[string]*scope
}

type binding struct {
	// from is the offset at which the name is first bound.
	from  int
	value sdk.Value
	// pending are assigned expressions that are not yet part of value.
	pending []*node
}

func (s *scope) bind(name string, from int) *binding {
	if outer := s.outer[name]; outer != nil {
		return outer.bind(name, from)
	}
	if s.names[name] == nil {
		s.names[name] = &binding{from: from}
	}
	return s.names[name]
}

// names resolves the identifiers of one source.
type names struct {
	source []byte
	module *scope
	// scopes gives the scope in which an identifier is read. One that is only bound or is a label has none.
	scopes map[*node]*scope
	// starred are the modules of `from module import *`.
	starred sdk.Value
	// aliased marks the expressions that are assigned to a plain name.
	aliased map[*node]bool
	values  map[*node]sdk.Value
	report  *mappedReport
}

func resolveNames(root *node, source []byte, report *mappedReport) *names {
	ns := &names{
		source: source, report: report, module: newScope(root, nil),
		scopes: map[*node]*scope{}, aliased: map[*node]bool{}, values: map[*node]sdk.Value{},
	}
	ns.declare(root, ns.module)
	return ns
}

func newScope(owner *node, parent *scope) *scope {
	return &scope{owner: owner, parent: parent, names: map[string]*binding{}, outer: map[string]*scope{}}
}

// name gives an identifier or dotted name as Python reads it.
func (ns *names) name(n *node) string {
	if !n.is("dotted_name") {
		return norm.NFKC.String(n.text(ns.source))
	}
	var parts []string
	for _, part := range n.parts() {
		parts = append(parts, ns.name(part))
	}
	return strings.Join(parts, ".")
}

// declare records what n binds, and the scope of each identifier that it reads.
func (ns *names) declare(n *node, s *scope) {
	switch n.kind {
	case "identifier":
		if n.field != "attribute" && (n.field != "name" || !n.parent.is("keyword_argument")) {
			ns.scopes[n] = s
		}
	case "import_statement", "import_from_statement", "future_import_statement":
		ns.declareImport(n, s)
	case "function_definition", "lambda", "class_definition":
		ns.declareDefinition(n, s)
	case "global_statement", "nonlocal_statement":
		ns.declareOuter(n, s)
	case "list_comprehension", "set_comprehension", "dictionary_comprehension", "generator_expression":
		ns.declareChildren(n, newScope(n, s))
	case "assignment", "for_statement", "for_in_clause":
		ns.declareBinding(n, n.child("left"), n.child("right"), s)
	case "named_expression":
		ns.declareBinding(n, n.child("name"), n.child("value"), s)
	case "as_pattern_target":
		ns.bindTarget(n, nil, n.end, s)
	default:
		ns.declareChildren(n, s)
	}
}

func (ns *names) declareChildren(n *node, s *scope) {
	for _, child := range n.children {
		ns.declare(child, s)
	}
}

func (ns *names) declareBinding(n, target, value *node, s *scope) {
	from := n.end
	if value != nil {
		from = value.end
	}
	if n.is("for_statement") || n.is("for_in_clause") {
		value = nil
	}
	for _, child := range n.children {
		if child == target {
			ns.bindTarget(target, value, from, s)
		} else {
			ns.declare(child, s)
		}
	}
}

// bindTarget binds the names in target. value is nil if it is unknown.
func (ns *names) bindTarget(target, value *node, from int, s *scope) {
	switch target.kind {
	case "identifier":
		b := s.bind(ns.name(target), from)
		if value != nil {
			b.pending = append(b.pending, value)
			ns.aliased[value] = true
		}
	case "attribute", "subscript":
		ns.declare(target, s)
	default:
		targets, values := target.parts(), value.parts()
		paired := len(targets) == len(values) && (value.is("expression_list") || value.is("tuple") || value.is("list"))
		for i, part := range targets {
			var partValue *node
			if paired {
				partValue = values[i]
			}
			ns.bindTarget(part, partValue, from, s)
		}
	}
}

func (ns *names) declareOuter(n *node, s *scope) {
	outer := ns.module
	if n.is("nonlocal_statement") && s.parent != nil {
		outer = s.parent
	}
	for _, name := range n.parts() {
		if outer != s {
			s.outer[ns.name(name)] = outer
		}
	}
}

func (ns *names) declareDefinition(n *node, s *scope) {
	inner := newScope(n, s)
	for _, child := range n.children {
		switch child.field {
		case "name":
			s.bind(ns.name(child), n.end)
		case "parameters":
			for _, parameter := range child.parts() {
				ns.declareParameter(parameter, s, inner)
			}
		case "body":
			ns.declare(child, inner)
		default:
			ns.declare(child, s)
		}
	}
}

// declareParameter binds the name inside the function, and reads the default and the annotation outside.
func (ns *names) declareParameter(parameter *node, outer, inner *scope) {
	if parameter.is("identifier") {
		inner.bind(ns.name(parameter), 0)
	}
	for i, part := range parameter.parts() {
		if i == 0 {
			ns.bindTarget(part, parameter.child("value"), 0, inner)
		} else {
			ns.declare(part, outer)
		}
	}
}

func (ns *names) declareImport(statement *node, s *scope) {
	from := statement.child("module_name")
	// What comes from a sibling or from __future__ stands for nothing known.
	known := statement.is("import_statement") || from.is("dotted_name")
	if known && from != nil {
		ns.imported(ns.name(from), from.start)
	}
	for _, item := range statement.parts() {
		if item.is("wildcard_import") && known {
			ns.starred = ns.starred.Or(symbolValue(ns.name(from)))
			ns.mention(item.start, ns.name(from))
		}
		if item.field != "name" {
			continue
		}
		full := ns.name(item)
		local, _, _ := strings.Cut(full, ".")
		bound := local
		if item.is("aliased_import") {
			full, local = ns.name(item.child("name")), ns.name(item.child("alias"))
			bound = full
		}
		b := s.bind(local, statement.end)
		if !known {
			continue
		}
		if from == nil {
			ns.imported(full, item.start)
		} else {
			full = ns.name(from) + "." + full
			bound = full
		}
		b.value = b.value.Or(symbolValue(bound))
		ns.mention(item.start, full)
	}
}

func (ns *names) imported(module string, offset int) {
	top, _, _ := strings.Cut(module, ".")
	if top == "" {
		return
	}
	ns.report.Import(offset, top)
	if canonical(top) == "os" {
		ns.report.Use(offset, sdk.OS, top)
	}
}

func (ns *names) mention(offset int, symbol string) {
	symbol = canonical(symbol)
	ns.report.Mention(offset, capabilityOf()(symbol), symbol)
}

// lookUp gives what an identifier may stand for where it is read.
func (ns *names) lookUp(identifier *node) sdk.Value {
	name, home := ns.name(identifier), ns.scopes[identifier]
	var value sdk.Value
	for s := home; s != nil; s = s.parent {
		isClass := s.owner.is("class_definition")
		b := s.names[name]
		if b == nil || isClass && s != home {
			continue
		}
		value = value.Or(ns.resolve(b))
		// In a module or class, a name that is not bound yet is looked up further out.
		if s != home || identifier.start >= b.from || !isClass && s != ns.module {
			return value
		}
	}
	value = value.Or(ns.starredMember(name))
	if isBuiltin(name) {
		value = value.Or(symbolValue(name))
	}
	return value
}

// starredMember keeps to members of interest: a module that is listed as a whole would otherwise claim every name.
func (ns *names) starredMember(name string) sdk.Value {
	var value sdk.Value
	for _, module := range ns.starred.Symbols {
		symbol := canonical(module + "." + name)
		listed := capabilityOf()(module) == "" && capabilityOf()(symbol) != ""
		if listed || pathCounts()[symbol] > 0 || isEntryPoint(symbol) {
			value = value.Or(symbolValue(symbol))
		}
	}
	return value
}

func (ns *names) resolve(b *binding) sdk.Value {
	// Taking the expressions out first ends a cycle such as a = b; b = a.
	pending := b.pending
	b.pending = nil
	for _, expression := range pending {
		value := ns.valueOf(expression)
		b.value = b.value.Or(value)
	}
	return b.value
}
