package main

import (
	"strconv"
	"strings"

	"sandbox/core/sdk"
)

func symbolValue(symbol string) sdk.Value { return sdk.Value{Symbols: []string{canonical(symbol)}} }

// valueOf gives what an expression may stand for.
func (ns *names) valueOf(n *node) sdk.Value {
	if n == nil {
		return sdk.Value{}
	}
	value, known := ns.values[n]
	if !known {
		value = ns.evaluate(n)
		ns.values[n] = value
	}
	return value
}

func (ns *names) evaluate(n *node) sdk.Value {
	var value sdk.Value
	switch n.kind {
	case "identifier":
		if ns.scopes[n] != nil {
			value = ns.lookUp(n)
		}
	case "attribute":
		value = ns.valueOf(n.child("object")).Member(ns.name(n.child("attribute")), canonical)
	case "subscript":
		value = ns.member(ns.valueOf(n.child("value")), n.child("subscript"))
	case "call":
		value = ns.result(n)
	case "assignment":
		value = ns.valueOf(n.child("right"))
	case "named_expression":
		value = ns.valueOf(n.child("value"))
	case "parenthesized_expression", "boolean_operator", "conditional_expression":
		for i, part := range n.parts() {
			if isCondition := i == 1 && n.is("conditional_expression"); !isCondition {
				value = value.Or(ns.valueOf(part))
			}
		}
	case "binary_operator":
		if n.child("operator").is("+") {
			value = ns.valueOf(n.child("left")).Concat(ns.valueOf(n.child("right")))
		}
	case "string", "concatenated_string":
		value = sdk.Value{Texts: []string{""}}
		for _, part := range n.parts() {
			if !part.is("string_start") && !part.is("string_end") {
				value = value.Concat(ns.valueOf(part))
			}
		}
	case "string_content":
		value = sdk.Value{Texts: []string{ns.unescape(n)}}
	case "interpolation":
		value = ns.valueOf(n.child("expression"))
	}
	return value
}

// member gives the member of owner that a string names, as in getattr(os, "system") and sys.modules["os"].
func (ns *names) member(owner sdk.Value, name *node) sdk.Value {
	var value sdk.Value
	if len(owner.Symbols) == 0 {
		return value
	}
	for _, text := range ns.valueOf(name).Texts {
		if owner.Is("sys.modules") {
			value = value.Or(symbolValue(text))
		}
		value = value.Or(owner.Member(text, canonical))
	}
	return value
}

func (ns *names) result(call *node) sdk.Value {
	function, arguments := ns.valueOf(call.child("function")), call.child("arguments").parts()
	var value sdk.Value
	switch {
	case len(arguments) == 0:
	case function.Is("getattr") && len(arguments) > 1:
		value = ns.member(ns.valueOf(arguments[0]), arguments[1])
	case importsByName(function):
		for _, module := range ns.valueOf(arguments[0]).Texts {
			top, _, _ := strings.Cut(module, ".")
			value = value.Or(symbolValue(module)).Or(symbolValue(top))
		}
	case function.Is("os.path.join", "os.path.expanduser", "os.path.abspath", "os.path.realpath", "os.path.normpath"):
		parts := make([]sdk.Value, len(arguments))
		for i, argument := range arguments {
			parts[i] = ns.valueOf(argument)
		}
		value = sdk.JoinPath(parts)
	}
	return value
}

func importsByName(function sdk.Value) bool {
	return function.Is("__import__", "importlib.import_module", "importlib.__import__")
}

// unescape decodes a string's content. The escapes that can spell a name or path are the same in Go.
func (ns *names) unescape(content *node) string {
	if content.decoded != nil {
		return *content.decoded
	}
	var text strings.Builder
	offset := content.start
	for _, escape := range content.children {
		if r, _, _, err := strconv.UnquoteChar(escape.text(ns.source), 0); err == nil && escape.is("escape_sequence") {
			text.Write(ns.source[offset:escape.start])
			text.WriteRune(r)
			offset = escape.end
		}
	}
	text.Write(ns.source[offset:content.end])
	return text.String()
}
