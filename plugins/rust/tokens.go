package main

import (
	"strconv"
	"strings"

	sitter "github.com/tree-sitter/go-tree-sitter"
	grammar "github.com/tree-sitter/tree-sitter-rust/bindings/go"

	"sandbox/core/sdk"
)

type tokenKind int

const (
	punctuation tokenKind = iota
	word                  // a name or a keyword
	text                  // a string literal
	other                 // any other literal
)

// token is a leaf of the parser's tree. Inspection works on these, because the tree has nothing more for a macro's
// arguments and body, and much of a program is in those.
type token struct {
	kind tokenKind
	// value is a string literal's content, and else the source.
	value  string
	offset int
}

// tokens can be read past either end.
type tokens []token

func (ts tokens) at(i int) token {
	if i < 0 || i >= len(ts) {
		return token{kind: other}
	}
	return ts[i]
}

// are reports whether these words and signs come at i.
func (ts tokens) are(i int, values ...string) bool {
	for n, value := range values {
		if t := ts.at(i + n); t.kind > word || t.value != value {
			return false
		}
	}
	return true
}

// name gives the word at i, or nothing. A raw identifier differs from a keyword, but not from the same name.
func (ts tokens) name(i int) string {
	if t := ts.at(i); t.kind == word {
		return strings.TrimPrefix(t.value, "r#")
	}
	return ""
}

// path reads names joined by ::, and gives the index after them. A leading :: becomes an empty name.
func (ts tokens) path(i int) (path []string, end int) {
	if ts.name(i) != "" {
		path, i = []string{ts.name(i)}, i+1
	} else if ts.are(i, "::") {
		path = []string{""}
	}
	for ; ts.are(i, "::") && ts.name(i+1) != ""; i += 2 {
		path = append(path, ts.name(i+1))
	}
	return path, i
}

// parse reports the source's syntax errors, and gives its tokens without comments.
func parse(source []byte, report *sdk.Report) (tokens, error) {
	parser := sitter.NewParser()
	defer parser.Close()
	if err := parser.SetLanguage(sitter.NewLanguage(grammar.Language())); err != nil {
		return nil, err
	}
	// Small pieces, as the binding copies each one that it is given.
	tree := parser.ParseWithOptions(func(offset int, _ sitter.Point) []byte {
		rest := source[min(offset, len(source)):]
		return rest[:min(len(rest), 1024)]
	}, nil, nil)
	defer tree.Close()

	var found tokens
	cursor := tree.Walk()
	defer cursor.Close()
	for {
		node := cursor.Node()
		start := int(node.StartByte())
		switch kind := node.Kind(); {
		case node.IsMissing():
			report.SyntaxError(start, "invalid syntax: expected "+kind)
		case kind == "line_comment" || kind == "block_comment":
		case kind == "string_literal" || kind == "raw_string_literal":
			found = append(found, token{text, content(node.Utf8Text(source)), start})
		default:
			if node.IsError() {
				report.SyntaxError(start, "invalid syntax")
			}
			if cursor.GotoFirstChild() {
				continue
			}
			found = append(found, leaf(kind, node.Utf8Text(source), start))
		}
		for !cursor.GotoNextSibling() {
			if !cursor.GotoParent() {
				return found, nil
			}
		}
	}
}

func leaf(kind, value string, offset int) token {
	switch {
	case strings.HasSuffix(kind, "_literal"):
		return token{other, value, offset}
	case strings.Trim(value, "!#$%&'()*+,-./:;<=>?@[]^{|}~") == "":
		return token{punctuation, value, offset}
	}
	return token{word, value, offset}
}

// content reads the escapes that Rust shares with Go, and leaves a literal with others as it is written.
func content(literal string) string {
	prefix, rest, _ := strings.Cut(literal, `"`)
	inside := rest[:max(0, strings.LastIndexByte(rest, '"'))]
	if unescaped, err := strconv.Unquote(`"` + inside + `"`); err == nil && !strings.Contains(prefix, "r") {
		return unescaped
	}
	return inside
}
