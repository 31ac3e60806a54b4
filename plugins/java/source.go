package main

import (
	"bytes"
	"regexp"
	"strconv"
	"unicode"
	"unicode/utf8"

	sitter "github.com/tree-sitter/go-tree-sitter"
	grammar "github.com/tree-sitter/tree-sitter-java/bindings/go"
)

// source is a parsed file. Close it after use.
type source struct {
	*sitter.Tree
	// text is what the compiler reads, and origin has the offset in the file of each of its bytes, and of its end.
	text   []byte
	origin []int
	// doubt is the offset of an escape that versions of javac read differently, or -1.
	doubt int
}

var unicodeEscape = regexp.MustCompile(`^\\u+([0-9a-fA-F]{4})`)

// translate does what the compiler does before it looks for comments and names. A Unicode escape can end a comment or
// spell a name, a carriage return ends a line, and invisible characters in a name don't count.
func translate(file []byte) *source {
	s := &source{doubt: -1}
	for i, escaped := 0, false; i < len(file); {
		char, size := utf8.DecodeRune(file[i:])
		if char == '\\' && !escaped && bytes.HasPrefix(file[i+1:], []byte("u")) {
			if match := unicodeEscape.FindSubmatch(file[i:]); match != nil {
				code, _ := strconv.ParseUint(string(match[1]), 16, 16) // The pattern has checked it.
				char, size = rune(code), len(match[0])
			}
		}
		escaped = char == '\\' && size == 1 && !escaped
		if char == '\\' && size > 1 {
			s.doubt = i
		}
		switch {
		case char == '\r':
			char = '\n'
		case isIgnorable(char) && len(s.text) > 0 && isNameEnd(s.text):
			i += size
			continue
		case char == 0:
			char = ' ' // The parser would take it for the end.
		}
		for s.text = utf8.AppendRune(s.text, char); len(s.origin) < len(s.text); {
			s.origin = append(s.origin, i)
		}
		i += size
	}
	s.origin = append(s.origin, len(file))
	return s
}

func isIgnorable(char rune) bool {
	return char <= 0x08 || 0x0e <= char && char <= 0x1b || 0x7f <= char && char <= 0x9f || unicode.Is(unicode.Cf, char)
}

func isNameEnd(text []byte) bool {
	last, _ := utf8.DecodeLastRune(text)
	return unicode.IsLetter(last) || unicode.IsDigit(last) || last == '_' || last == '$'
}

func parse(file []byte) (*source, error) {
	s, parser := translate(file), sitter.NewParser()
	defer parser.Close()
	if err := parser.SetLanguage(sitter.NewLanguage(grammar.Language())); err != nil {
		return nil, err
	}
	// The binding copies each piece that it is given.
	s.Tree = parser.ParseWithOptions(func(offset int, _ sitter.Point) []byte {
		return s.text[min(offset, len(s.text)):min(offset+1024, len(s.text))]
	}, nil, nil)
	return s, nil
}

func (s *source) offset(node *sitter.Node) int { return s.origin[node.StartByte()] }

// name gives the name that a node declares or calls, or nothing.
func (s *source) name(node *sitter.Node) string {
	if child := node.ChildByFieldName("name"); child != nil {
		return child.Utf8Text(s.text)
	}
	return ""
}

// dotted gives the parts of such as a.b.c, or nil for any other node.
func (s *source) dotted(node *sitter.Node) (parts []string) {
	if node == nil {
		return nil
	}
	switch node.Kind() {
	case "identifier", "type_identifier":
		return []string{node.Utf8Text(s.text)}
	case "scoped_identifier", "scoped_type_identifier", "field_access":
		if parts = s.dotted(node.Child(0)); parts != nil {
			return append(parts, node.Child(node.ChildCount()-1).Utf8Text(s.text))
		}
	}
	return nil
}

// children leaves out punctuation and comments.
func children(node *sitter.Node) (found []*sitter.Node) {
	if node == nil {
		return nil
	}
	cursor := node.Walk()
	defer cursor.Close()
	for _, child := range node.NamedChildren(cursor) {
		if !child.IsExtra() || child.IsError() {
			found = append(found, &child)
		}
	}
	return found
}

// walk visits each node before its children, which it skips if visit returns false.
func (s *source) walk(visit func(node *sitter.Node) bool) {
	cursor := s.Walk()
	defer cursor.Close()
	for {
		if visit(cursor.Node()) && cursor.GotoFirstChild() {
			continue
		}
		for !cursor.GotoNextSibling() {
			if !cursor.GotoParent() {
				return
			}
		}
	}
}

var typeDeclarations = map[string]bool{
	"class_declaration": true, "interface_declaration": true, "enum_declaration": true, "record_declaration": true, "annotation_type_declaration": true,
}

// isCompact reports whether the file has methods outside a class, as Java 25 allows.
func (s *source) isCompact() bool {
	for _, node := range children(s.RootNode()) {
		if node.Kind() == "method_declaration" {
			return true
		}
	}
	return false
}
