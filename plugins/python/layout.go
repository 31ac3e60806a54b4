package main

import (
	"bytes"
	"regexp"
	"strings"
	"sync"
)

// simplify rewrites what tree-sitter's grammar misreads into the same program, keeping every offset. The grammar takes
// a dedented line inside brackets for the end of a block, is quadratic in a run of comments, and lacks a few forms.
// unclosed is the offset of a bracket that is never closed, or -1.
func simplify(source []byte) (simple []byte, unclosed int) {
	s := simplifier{text: bytes.ReplaceAll(source, []byte("\r"), []byte("\n"))}
	s.code(false)
	if len(s.brackets) > 0 {
		return source, s.brackets[len(s.brackets)-1].offset
	}
	return s.text, -1
}

type simplifier struct {
	text     []byte
	at       int
	brackets []bracket
	// fields counts the replacement fields around the cursor.
	fields int
	// stops are the characters before which a scan ends, outside brackets and strings.
	stops string
}

type bracket struct {
	offset         int
	typeParameters bool
}

var genericHeader = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b(?:def|class|type) +\w+ *$`) })

// code scans to the end of the source, or of the expression in an f-string's field.
func (s *simplifier) code(inField bool) {
	depth := len(s.brackets)
	var previous byte
	for ; s.at < len(s.text); s.at++ {
		c := s.text[s.at]
		switch {
		case inField && len(s.brackets) == depth && (c == '}' || c == ':'),
			s.stops != "" && !inField && len(s.brackets) == 0 && strings.IndexByte(s.stops, c) >= 0:
			return
		case c == '#':
			for ; s.at < len(s.text) && s.text[s.at] != '\n'; s.at++ {
				s.text[s.at] = ' '
			}
			s.at--
		case c == '\\':
			s.at++
		case c == '"' || c == '\'':
			s.literal()
		case c == '(' || c == '[' || c == '{':
			generic := c == '[' && len(s.brackets) == 0 && s.followsGenericHeader()
			s.brackets = append(s.brackets, bracket{s.at, generic})
		case (c == ')' || c == ']' || c == '}') && len(s.brackets) > depth:
			s.brackets = s.brackets[:len(s.brackets)-1]
		case c == '\n' && len(s.brackets) > 0:
			s.text[s.at] = ' '
		case c == '=' && len(s.brackets) == 1 && s.brackets[0].typeParameters:
			s.text[s.at] = ',' // def f[T = int]
		case c == '*' && (previous == '=' || previous == ',') && len(s.brackets) == 0 && s.precedes(`([{"'`):
			s.text[s.at] = '+' // a = *[1], 2
		}
		if c != ' ' {
			previous = c
		}
	}
}

func (s *simplifier) followsGenericHeader() bool {
	before := s.text[max(0, s.at-128):s.at]
	before = bytes.TrimLeft(before[bytes.LastIndexByte(before, '\n')+1:], " \t")
	return len(before) > 0 && strings.IndexByte("adct", before[0]) >= 0 && genericHeader().Match(before)
}

func (s *simplifier) precedes(characters string) bool {
	return s.at+1 < len(s.text) && strings.IndexByte(characters, s.text[s.at+1]) >= 0
}

// literal moves from a string's first quote to its last.
func (s *simplifier) literal() {
	prefix := strings.ToLower(string(s.text[len(bytes.TrimRightFunc(s.text[:s.at], isLetter)):s.at]))
	formatted := len(prefix) <= 2 && (strings.Trim(prefix, "r") == "f" || strings.Trim(prefix, "r") == "t")
	quote := s.text[s.at : s.at+1]
	if triple := bytes.Repeat(quote, 3); bytes.HasPrefix(s.text[s.at:], triple) {
		quote = triple
	}
	// open counts the fields whose format specifications are being read.
	open := 0
	for s.at += len(quote); s.at < len(s.text); s.at++ {
		switch c := s.text[s.at]; {
		case bytes.HasPrefix(s.text[s.at:], quote):
			s.at += len(quote) - 1
			return
		case c == '\n' && len(quote) == 1 && open == 0:
			return
		case c == '\\' && prefix == "b" && s.precedes("NuU"):
			s.text[s.at] = '_' // No escape in bytes, but the grammar then skips a character too many.
		case c == '\\' && formatted && !strings.Contains(prefix, "r") && bytes.HasPrefix(s.text[s.at:], []byte(`\N{`)):
			s.at += 2
		case c == '\\' && (!formatted || !s.precedes("{}")), c == '{' && open == 0 && s.precedes("{"):
			s.at++
		case c == '{' && formatted && s.fields < maxDepth:
			s.at++
			s.fields++
			s.code(true)
			s.fields--
			s.at--
			open++
		case c == '}' && open > 0:
			open--
		}
	}
}

func isLetter(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }
