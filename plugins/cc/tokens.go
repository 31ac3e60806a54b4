package main

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

type tokenKind int

const (
	other       tokenKind = iota
	punctuation           // with digraphs replaced
	word                  // a name or a keyword
	number
	text      // a string literal
	header    // a header's name, with its quotes or brackets
	ambiguous // something that compilers may split in another way
)

type token struct {
	kind        tokenKind
	value       string
	offset, end int
}

var digraphs = map[string]string{"%:%:": "##", "%:": "#", "<%": "{", "%>": "}"}

func newToken(kind tokenKind, value string, offset, end int) token {
	return token{kind, cmp.Or(digraphs[value], value), offset, end}
}

func (t token) headerName() string { return t.value[1 : len(t.value)-1] }

// content gives a string literal's value. An escape that Go does not share with C is left as it is written.
func (t token) content() string {
	prefix, inside, _ := strings.Cut(strings.TrimSuffix(t.value, `"`), `"`)
	if delimiter, raw, _ := strings.Cut(inside, "("); strings.HasSuffix(prefix, "R") {
		return strings.TrimSuffix(raw, ")"+delimiter)
	}
	if unescaped, err := strconv.Unquote(`"` + inside + `"`); err == nil {
		return unescaped
	}
	return inside
}

// tokens can be read past either end.
type tokens []token

func (ts tokens) at(i int) token {
	if 0 <= i && i < len(ts) {
		return ts[i]
	}
	return token{}
}

// are reports whether these words and signs come at i.
func (ts tokens) are(i int, values ...string) bool {
	return i >= 0 && i+len(values) <= len(ts) &&
		slices.EqualFunc(ts[i:i+len(values)], values, func(t token, value string) bool { return t.value == value })
}

// name gives the word at i, or nothing.
func (ts tokens) name(i int) string {
	if ts.at(i).kind != word {
		return ""
	}
	return ts[i].value
}

// literal joins the string literals that start at i.
func (ts tokens) literal(i int) (value string, found bool) {
	var joined strings.Builder
	for ; ts.at(i).kind == text && joined.Len() < maxPath; i++ {
		joined.WriteString(ts[i].content())
		found = true
	}
	return joined.String(), found
}

// maxPath is the longest path that Linux takes.
const maxPath = 4096

// balanced reports whether each brace is closed, and none is closed that was not opened.
func (ts tokens) balanced() bool {
	depth := 0
	for i := 0; i < len(ts) && depth >= 0; i++ {
		switch ts[i].value {
		case "{":
			depth++
		case "}":
			depth--
		}
	}
	return depth == 0
}

// fileDirectives are followed by a file's name.
var fileDirectives = []string{"include", "include_next", "import", "embed"}

// group is the tokens after a directive's name, or the code between two directives.
type group struct {
	tokens
	// directive is empty for code, and "#" for a directive without a name.
	directive string
	// conditional is true between #if and #endif. Which branch is compiled depends on the toolchain, so all are inspected.
	conditional bool
}

// groups gathers lines.
type groups struct {
	all   []group
	depth int
}

func (gs *groups) add(line tokens) {
	last := len(gs.all) - 1
	switch name := line.name(1); {
	case len(line) == 0:
	case line.are(0, "#") && name == "":
		gs.all = append(gs.all, group{line, "#", gs.depth > 0})
	case line.are(0, "#"):
		if strings.HasPrefix(name, "if") {
			gs.depth++
		} else if name == "endif" {
			gs.depth--
		}
		gs.all = append(gs.all, group{line[2:], name, gs.depth > 0})
	case last >= 0 && gs.all[last].directive == "":
		gs.all[last].tokens = append(gs.all[last].tokens, line...)
	default:
		gs.all = append(gs.all, group{line, "", gs.depth > 0})
	}
}
