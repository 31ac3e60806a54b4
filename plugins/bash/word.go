package main

import (
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// word is what can be known of a shell word without running anything.
type word struct {
	offset int
	// text is the word without its quotes, up to the first part that is computed.
	text     string
	computed bool
	// pattern is set if the shell expands globs or braces in it.
	pattern bool
	// variable is set if text relies on a variable that is assigned once. It may be changed in other ways, as by read.
	variable bool
}

// fixed reports whether the word is certain to be its text.
func (w word) fixed() bool { return !w.computed && !w.pattern && !w.variable }

func (w word) isOption() bool { return len(w.text) > 1 && w.text[0] == '-' }

func (in *inspector) words(nodes []*syntax.Word) []word {
	words := make([]word, len(nodes))
	for i, node := range nodes {
		words[i] = in.word(node)
	}
	return words
}

func (in *inspector) word(node *syntax.Word) word {
	if node == nil {
		return word{computed: true}
	}
	w := word{offset: offsetOf(node.Pos())}
	var text strings.Builder
	w.computed = !in.writeParts(&w, &text, node.Parts, false)
	w.text = text.String()
	return w
}

// writeParts writes the parts' text, and stops with false at the first that is computed.
func (in *inspector) writeParts(w *word, text *strings.Builder, parts []syntax.WordPart, quoted bool) bool {
	for _, part := range parts {
		switch p := part.(type) {
		case *syntax.Lit:
			w.pattern = unescape(text, p.Value, quoted) || w.pattern
		case *syntax.SglQuoted:
			value := p.Value
			if p.Dollar {
				value, _ = expand.Literal(&expand.Config{}, &syntax.Word{Parts: []syntax.WordPart{p}})
			}
			text.WriteString(value)
		case *syntax.DblQuoted:
			if !in.writeParts(w, text, p.Parts, true) {
				return false
			}
		case *syntax.ParamExp:
			// Following one variable a word keeps the work linear.
			value := in.onlyValue(p)
			if value == nil || w.variable {
				return false
			}
			w.variable = true
			if !in.writeParts(w, text, value.Parts, quoted) {
				return false
			}
		default:
			return false
		}
	}
	return true
}

// onlyValue gives the value of a plain $name or ${name} that is assigned once, to something of a path's size.
func (in *inspector) onlyValue(p *syntax.ParamExp) *syntax.Word {
	const maxLength = 1024
	if p.Param == nil || p.End().Offset()-p.Pos().Offset() > uint(len("${}")+len(p.Param.Value)) {
		return nil
	}
	values := in.assigned[p.Param.Value]
	if len(values) != 1 || values[0] == nil || values[0].End().Offset()-values[0].Pos().Offset() > maxLength {
		return nil
	}
	return values[0]
}

// unescape writes a literal without its backslashes, and reports whether it has a glob or braces.
func unescape(text *strings.Builder, literal string, quoted bool) (pattern bool) {
	for i := 0; i < len(literal); i++ {
		if literal[i] == '\\' && i+1 < len(literal) && (!quoted || strings.IndexByte("$`\"\\", literal[i+1]) >= 0) {
			i++
		} else if !quoted && strings.IndexByte("*?[{", literal[i]) >= 0 && literal != "[" {
			pattern = true
		}
		text.WriteByte(literal[i])
	}
	return pattern
}
