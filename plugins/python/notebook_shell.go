package main

import (
	"bytes"
	"strconv"
	"strings"

	"sandbox/core/sdk"
)

// Plan has no guard against a slow parse, so the fields that it parses are short and few.
const (
	maxFieldBytes = 500
	maxFields     = 1000
)

var (
	fieldName   = lazyRegexp(`^\$[\pL_][\pL\d_]*(?:\.[\pL_][\pL\d_]*)*`)
	fieldFormat = lazyRegexp(`^(?:![rsa])?(?::[^{}]*)?\}`)
)

// shell writes a shell escape. One that only installs packages starts no process.
func (t *translator) shell(m invocation, captured bool) {
	had := len(t.packages)
	command, onlyInstalls := t.takeInstalls(m.start, t.source[m.start:m.end])
	if onlyInstalls {
		t.call("installed", t.packages[had:]...)
		t.write(")")
		return
	}
	program, _, _ := strings.Cut(t.arguments(m), " ")
	t.use(sdk.Process, "!"+program)
	if captured {
		t.call("output")
	} else {
		t.call("shell")
	}
	t.expand(m.start, command)
	t.write(")")
}

// expand writes the text at an offset of the source as arguments: a string for each literal part, and a tuple for each
// {expression} or $name. The tuple has the field as it was written, for the shell to get if it has no value in Python.
func (t *translator) expand(offset int, text []byte) {
	var literal []byte
	quoted, doubled := false, 0
	for i := 0; i < len(text); i++ {
		rest := text[i:]
		var code, end int // Both count from i.
		switch {
		case bytes.HasPrefix(rest, []byte("{{")):
			doubled++
			i++
		case bytes.HasPrefix(rest, []byte("}}")) && doubled > 0:
			doubled--
			i++
		case bytes.HasPrefix(rest, []byte("$$")):
			i++
		case rest[0] == '\'':
			quoted = !quoted
		case rest[0] == '$' && !quoted:
			code = len(fieldName().Find(rest[:min(len(rest), maxFieldBytes)]))
			end = code
		case rest[0] == '{' && !bytes.HasSuffix(text[:i], []byte("$")):
			code, end = t.bracedField(rest[:min(len(rest), maxFieldBytes)])
		}
		if code < 2 || !t.isField(rest[1:code]) {
			literal = append(literal, rest[0])
			continue
		}
		t.write(strconv.Quote(string(literal)) + ", (" + strconv.Quote(string(rest[:end])) + ", lambda: (")
		t.copy(offset+i+1, offset+i+code)
		t.write("), " + strconv.Quote(string(rest[code:max(code, end-1)])) + "), ")
		literal, i = nil, i+end-1
	}
	t.write(strconv.Quote(string(literal)))
}

// bracedField gives the ends of the expression and of the whole in {expression!r:format}, or zeros.
func (t *translator) bracedField(text []byte) (code, end int) {
	if t.fields > maxFields {
		return 0, 0
	}
	s := simplifier{text: bytes.Clone(text), at: 1, stops: "}:!"}
	for s.code(false); s.at < len(text) && text[s.at] == '!' && s.precedes("="); s.code(false) {
		s.at++
	}
	format := fieldFormat().Find(text[min(s.at, len(text)):])
	if format == nil {
		return 0, 0
	}
	return s.at, s.at + len(format)
}

// isField tells a Python expression that has a name in it from the shell's own braces, as in awk '{print $1}' or a{2}.
func (t *translator) isField(code []byte) bool {
	if t.fields++; t.fields > maxFields {
		if t.fields == maxFields+1 {
			t.refuse("the shell escapes have more than %d fields: send the commands as a Bash script", maxFields)
		}
		return false
	}
	source := []byte("(" + string(code) + ")")
	root, err := parse(source)
	if err != nil || len(root.parts()) != 1 || len(root.parts()[0].parts()) != 1 || bytes.ContainsAny(code, "\r\n") {
		return false
	}
	var report sdk.Report
	root.walk(syntaxChecker{source, &mappedReport{&report, &translation{}}}.check)
	named, keyword := false, false
	root.walk(func(n *node) {
		named = named || n.is("identifier")
		keyword = keyword || n.is("yield") || n.is("await") || n.is("list_splat") && !n.parent.is("argument_list") || n.is("identifier") && oneOf(n.text(source),
			"and as assert async await break class continue def del elif else except finally for from global if import in is lambda nonlocal not or pass raise return try while with")
	})
	return named && !keyword && len(report.Facts(source).GetSyntaxErrors()) == 0
}
