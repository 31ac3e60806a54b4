package main

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
	"sync"

	"sandbox/core/sdk"
)

// runtime is the name by which translated code reaches box/_sandbox/magics.py.
const runtime = "__magic__"

// translation is a source with its notebook syntax written as Python, line for line. That one text is both inspected and
// run, and the code inside a magic stays code in it. Only what Python could not parse is replaced.
type translation struct {
	source, text []byte
	spans        []span
	// uses are the findings that the magics themselves are.
	uses     []use
	packages []string
	refusals []refusal
}

// span is a piece of the text that was either copied from the source, or generated for what starts there.
type span struct {
	text, source int
	copied       bool
}

type use struct {
	offset             int
	capability, symbol string
}

type refusal struct {
	offset  int
	message string
}

func (t *translation) changed() bool { return len(t.spans) > 0 }

// origin gives the offset in the source for one in the text.
func (t *translation) origin(offset int) (_ int, copied bool) {
	if !t.changed() {
		return offset, true
	}
	s := t.spans[max(0, sort.Search(len(t.spans), func(i int) bool { return t.spans[i].text > offset })-1)]
	if !s.copied {
		return s.source, false
	}
	return s.source + offset - s.text, true
}

// refused gives the magics that can't be run. Then none of the source runs.
func (t *translation) refused() []*sdk.SyntaxError {
	var report sdk.Report
	for _, r := range t.refusals {
		report.SyntaxError(r.offset, r.message)
	}
	return report.Facts(t.source).GetSyntaxErrors()
}

// refuseNotebookSyntax refuses the first line that is not plain Python. The source can't be left for Python to refuse,
// because it is the translation that was inspected.
func (t *translation) refuseNotebookSyntax() {
	if i := slices.IndexFunc(t.spans, func(s span) bool { return !s.copied }); i >= 0 {
		t.refusals = []refusal{{t.spans[i].source, "invalid syntax: a run with cases or a CPU time limit takes plain Python, without magics or shell escapes"}}
	}
}

func translate(source []byte) *translation {
	unchanged := &translation{source: source, text: source}
	if !bytes.ContainsAny(source, "%!?") && !bytes.Contains(source, []byte("install")) {
		return unchanged
	}
	t := translator{translation: translation{source: source}}
	t.scanner = simplifier{text: bytes.ReplaceAll(source, []byte("\r"), []byte("\n")), stops: "\n=;:?"}
	for at := 0; at < len(source); at++ {
		at = t.line(at)
	}
	if !t.changed() || unreadableEncoding(source) != "" {
		return unchanged
	}
	t.finish()
	return &t.translation
}

type translator struct {
	translation
	// scanner has a copy of the source in which comments are blanked as they are passed.
	scanner simplifier
	// done is how much of the source the text accounts for, and at is where the current magic starts.
	done, at int
	// indent goes before each statement, for the blocks that cell magics have opened. endings close those magics.
	indent  string
	endings []func()
	// value is where the latest statement starts if it is an expression at the top level, or else 0.
	value          int
	magics, fields int
}

// statement is a logical line of Python.
type statement struct {
	// codeEnd leaves out a comment. colon is the first outside brackets, or 0.
	end, codeEnd, colon int
	expression          bool
	// magic is where one follows an equals sign, or 0. The scan stops there.
	magic int
}

var (
	magicStart   = lazyRegexp(`^(?:%%?[A-Za-z_]|![^=]|(?:pip3?|conda) +install )`)
	helpRequest  = lazyRegexp(`^(?:\?\??([\pL_][\pL\d_.]*)|([\pL_][\pL\d_.]*)\?\??)[ \t]*(?:#.*)?$`)
	keywordStart = lazyRegexp(`^(?:@|(?:assert|break|continue|del|from|global|import|nonlocal|pass|raise|return|yield)\b)`)
)

func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// line translates the logical line that starts at an offset, and returns its end.
func (t *translator) line(begin int) (end int) {
	start := t.skipBlanks(begin)
	if start == len(t.source) || t.scanner.text[start] == '\n' || t.source[start] == '#' {
		return t.lineEnd(start)
	}
	if t.value = 0; t.indent != "" {
		t.copyUpTo(begin)
		t.write(t.indent)
	}
	if t.startsMagic(start) {
		return t.replace(start, func() int { return t.magic(start, start == begin) })
	}
	s := t.scan(start)
	if s.magic > 0 {
		return t.replace(s.magic, func() int { return t.assignedMagic(s.magic) })
	}
	if code := t.source[start:s.codeEnd]; bytes.HasPrefix(code, []byte("?")) || bytes.HasSuffix(code, []byte("?")) {
		if at := helpRequest().FindSubmatchIndex(code); at != nil {
			return t.replace(start, func() int {
				t.help(start+max(at[2], at[4]), start+max(at[3], at[5]), bytes.Contains(code, []byte("??")))
				return s.end
			})
		}
	}
	if len(t.endings) > 0 && start == begin && t.isExpression(start, s) {
		t.value = start
	}
	return s.end
}

// startsMagic spares ordinary lines the regular expression.
func (t *translator) startsMagic(at int) bool {
	rest := t.source[at:]
	return (bytes.IndexAny(rest[:min(1, len(rest))], "%!") == 0 || bytes.HasPrefix(rest, []byte("pip")) || bytes.HasPrefix(rest, []byte("conda "))) &&
		magicStart().Match(rest[:min(32, len(rest))])
}

func (t *translator) scan(start int) statement {
	s, result := &t.scanner, statement{expression: true}
	for s.at = start; ; s.at++ {
		if s.code(false); s.at >= len(s.text) || s.text[s.at] == '\n' {
			break
		}
		switch c := s.text[s.at]; {
		case c == '=' && s.precedes("="):
			s.at++
		case c == '=' && s.at > start && strings.IndexByte("!<>", s.text[s.at-1]) >= 0 && !bytes.HasSuffix(s.text[:s.at-1], s.text[s.at-1:s.at]), c == '?':
		case c == '=':
			if next := t.skipBlanks(s.at + 1); t.startsMagic(next) && !isLetter(rune(s.text[next])) {
				result.magic = next
			}
			result.expression = false
		case c == ':' && result.colon == 0:
			result.colon, result.expression = s.at, false
		default:
			result.expression = false
		}
		if result.magic > 0 {
			break
		}
	}
	result.end = min(s.at, len(s.text))
	result.codeEnd = start + len(bytes.TrimRight(s.text[start:result.end], " \t"))
	return result
}

func (t *translator) isExpression(start int, s statement) bool {
	return s.expression && !keywordStart().Match(t.source[start:min(s.codeEnd, start+16)])
}

func (t *translator) skipBlanks(at int) int {
	return len(t.source) - len(bytes.TrimLeft(t.source[at:], " \t\f"))
}

func (t *translator) lineEnd(at int) int {
	if i := bytes.IndexAny(t.source[at:], "\r\n"); i >= 0 {
		return at + i
	}
	return len(t.source)
}

// continuedEnd is like lineEnd, but goes on after a backslash.
func (t *translator) continuedEnd(at int) int {
	end := t.lineEnd(at)
	for end < len(t.source) && t.source[end-1] == '\\' {
		end = t.lineEnd(end + 1)
	}
	return end
}

// replace has generate write the Python for a magic and return the magic's end. The lines after it keep their numbers.
func (t *translator) replace(start int, generate func() int) int {
	t.copyUpTo(start)
	if t.at, t.magics = start, t.magics+1; t.magics > maxMagics {
		t.refuse("there are more than %d magics and shell escapes: use a loop", maxMagics)
		t.done = len(t.source)
		return t.done
	}
	written := len(t.text)
	t.done = generate()
	lines := func(text []byte) int { return bytes.Count(text, []byte("\n")) + bytes.Count(text, []byte("\r")) }
	t.write(strings.Repeat("\n", max(0, lines(t.source[start:t.done])-lines(t.text[written:]))))
	return t.done
}

// finish ends the cell magics, on lines after the source's last.
func (t *translator) finish() {
	for i := len(t.endings) - 1; i >= 0; i-- {
		t.endings[i]()
	}
	t.copyUpTo(len(t.source))
}

// appendLine starts a line after the end of the source.
func (t *translator) appendLine(text string) {
	t.copyUpTo(len(t.source))
	t.write("\n\n" + text) // The blank line ends what a last backslash would continue.
	t.value = 0
}

func (t *translator) copyUpTo(end int) {
	t.copy(t.done, end)
	t.done = end
}

func (t *translator) copy(start, end int) {
	if start < end {
		t.spans, t.text = append(t.spans, span{len(t.text), start, true}), append(t.text, t.source[start:end]...)
	}
}

func (t *translator) write(text string) {
	if text != "" {
		t.spans, t.text = append(t.spans, span{len(t.text), t.at, false}), append(t.text, text...)
	}
}

// call starts a call to the runtime, with the texts as its first arguments. Go's escapes are all Python's too.
func (t *translator) call(function string, texts ...string) {
	t.write(runtime + "." + function + "(")
	for _, text := range texts {
		t.write(strconv.Quote(text) + ", ")
	}
}

func (t *translator) use(capability, symbol string) {
	t.uses = append(t.uses, use{t.at, capability, symbol})
}

func (t *translator) refuse(format string, arguments ...any) {
	t.refusals = append(t.refusals, refusal{t.at, fmt.Sprintf(format, arguments...)})
}
