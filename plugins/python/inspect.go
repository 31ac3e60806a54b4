package main

import (
	"context"
	"errors"

	"sandbox/core/sdk"
)

func (plugin) Inspect(_ context.Context, req *sdk.InspectRequest) (*sdk.Facts, error) {
	original := req.GetSource().GetContent()
	t := &translation{source: original, text: original}
	if !req.GetSibling() { // Python imports a sibling as it is.
		t = translate(original)
	}
	if refused := t.refused(); len(refused) > 0 {
		return &sdk.Facts{SyntaxErrors: refused, SyntaxConfirmed: true}, nil // Plan refuses it too, so none of it runs.
	}
	if reason := unreadableEncoding(t.text); reason != "" {
		return sdk.Uninspected(reason), nil
	}
	facts, err := inspectText(t, req.GetParsed())
	if err != nil {
		return nil, err
	}
	if facts.GetParser() != nil && t.changed() {
		facts.Parser.Input = t.text
	}
	return facts, nil
}

// inspectText inspects the text that would run, by the toolchain's tree of it if there is one.
func inspectText(t *translation, parsed []byte) (*sdk.Facts, error) {
	report := &mappedReport{&sdk.Report{}, t}
	if len(parsed) > 0 {
		root, err := decodeTree(parsed, len(t.text))
		if err != nil {
			return nil, err
		}
		root.walk(resolveNames(root, t.text, report).inspect)
		return report.facts(), nil
	}
	source, unclosed := simplify(t.text)
	if unclosed >= 0 {
		report.SyntaxError(unclosed, "this bracket is never closed")
	}
	root, err := parse(source)
	if offset, tooDeep := errors.AsType[tooDeepError](err); tooDeep {
		report.report.Uninspected(report.at(int(offset)), sdk.TooComplex)
		return report.facts(), nil
	} else if err != nil {
		return nil, err
	}
	if unclosed < 0 {
		root.walk(syntaxChecker{source, report}.check)
	}
	root.walk(resolveNames(root, source, report).inspect)
	return sdk.WithParser(report.facts(), toolchainParser()), nil
}

func (ns *names) inspect(n *node) {
	switch n.kind {
	case "call":
		ns.inspectCall(n)
		ns.inspectReference(n)
	case "identifier", "attribute", "subscript":
		ns.inspectReference(n)
	}
}

// inspectReference reports any reference, not only a call, for map(eval, texts) evaluates too.
func (ns *names) inspectReference(n *node) {
	if n.field == "object" {
		return // The whole dotted name is reported.
	}
	record := ns.report.Use
	if ns.aliased[n] {
		record = ns.report.Mention
	}
	for _, symbol := range ns.valueOf(n).Symbols {
		record(n.start, capabilityOf()(symbol), symbol)
	}
}

func (ns *names) inspectCall(call *node) {
	function, arguments := call.child("function"), call.child("arguments").parts()
	callee := ns.valueOf(function)
	if importsByName(callee) && len(arguments) > 0 {
		for _, module := range ns.valueOf(arguments[0]).Texts {
			ns.imported(module, arguments[0].start)
		}
	}

	count := pathCounts()["."+ns.name(function.child("attribute"))]
	for _, symbol := range callee.Symbols {
		count = max(count, pathCounts()[symbol])
	}
	for i, argument := range arguments {
		if argument.is("keyword_argument") {
			if count == 0 || !isPathKeyword(ns.name(argument.child("name"))) {
				continue
			}
			argument = argument.child("value")
		} else if i >= count {
			continue
		}
		for _, path := range ns.valueOf(argument).Paths() {
			ns.report.Path(argument.start, path)
		}
	}
}
