package main

import (
	"regexp"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
	"github.com/tdewolff/parse/v2/js"
)

// These match the usual ends of a program, which saves parsing it.
var (
	endsInPrint = regexp.MustCompile(`^console\.\w+\(.*\);?$`)
	// Nothing here can close a string or a comment, so the brace is code and the call is a statement of its own.
	endsInMain = regexp.MustCompile(`\n\}(?:\)?;)?\n(\n+)\w+\(\)(?:\.catch\([\w.]+\))?;?$`)
)

// withLastValue assigns the program's last expression to a setter that box/output.cjs defines. The rest of the text
// stays as it is, and so does a program that has no such expression.
func (s source) withLastValue() source {
	trimmed := strings.TrimSpace(s.text)
	if line := trimmed[strings.LastIndexByte(trimmed, '\n')+1:]; endsInPrint.MatchString(line) && strings.Count(line, ";") <= strings.Count(line[len(line)-1:], ";") {
		return s
	}
	if match := endsInMain.FindStringSubmatchIndex(strings.TrimRight(s.text, "\n")); match != nil {
		return s.assigning("__last.result", match[2])
	}
	printed := s.transform(api.TransformOptions{Sourcemap: api.SourceMapExternal, Engines: s.engines(), LegalComments: api.LegalCommentsNone})
	code := string(printed.Code)
	outline, err := outlineCell(code)
	if err != nil || outline.last == nil {
		return s
	}
	if _, isList := outline.last.(*js.CommaExpr); isList {
		return s // An assignment would take only the first of its values.
	}
	target := "__last.value"
	if outline.endsInCall() {
		target = "__last.result"
	}
	last := outline.statements[len(outline.statements)-1]
	before := code[:len(code)-len(last)-1]
	// The map leads to the expression's first token that is not a bracket.
	first := 0 // The map of a lone string is empty, and its parser refuses that.
	if mapper, err := newSourceMapper(s.text, code, printed.Map); err == nil {
		first = mapper.of(len(before) + len(last) - len(strings.TrimLeft(last, "(")))
	}
	want := source{name: s.name, text: before + target + "=" + last}.tokens()
	for _, at := range insertionPoints(s.text, first) {
		changed := s.assigning(target, at)
		// What runs must be what was inspected, so the program has to parse as it did, but for the assignment.
		if want != "" && changed.tokens() == want {
			return changed
		}
	}
	return s
}

// unquoted keeps Node.js from quoting the changed line above an uncaught error. The stack still gives its number.
const unquoted = "/*node-do-not-add-exception-line*/"

func (s source) assigning(target string, at int) source {
	s.text, s.rewritten = s.text[:at]+";"+unquoted+target+"="+s.text[at:], true
	return s
}

// engines has TypeScript printed as it will run. JavaScript runs as it was written.
func (s source) engines() []api.Engine {
	if s.typed {
		return oldestNode()
	}
	return nil
}

var emptyStatements = regexp.MustCompile(`;*__last\.`)

// tokens gives the code without its types, comments and layout. It is empty if the code is not valid.
func (s source) tokens() string {
	code := s.transform(api.TransformOptions{MinifyWhitespace: true, Engines: s.engines(), LegalComments: api.LegalCommentsNone}).Code
	return emptyStatements.ReplaceAllString(string(code), ";__last.")
}

// insertionPoints lists the offsets at which a statement may begin, given that of its first token after any brackets. The
// line before comes first, because there an insertion changes neither a column nor the line that an error quotes.
func insertionPoints(text string, first int) (points []int) {
	head := strings.TrimRight(text[:first], "( \t\n")
	start := first
	if bracket := strings.IndexByte(text[len(head):first], '('); bracket >= 0 {
		start = len(head) + bracket
	}
	if above, startsLine := strings.CutSuffix(strings.TrimRight(text[:start], " \t"), "\n"); startsLine {
		points = append(points, len(above), strings.LastIndexByte(above, '\n')+1)
	}
	return append(points, start, first)
}
