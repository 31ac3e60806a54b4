package main

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

// dialect has the choices that change where a comment or a literal ends. They depend on -std, which Inspect does not get.
type dialect struct{ trigraphs, rawStrings, digitSeparators bool }

var (
	trigraph       = regexp.MustCompile(`\?\?[=/'()!<>-]`)
	digitSeparator = regexp.MustCompile(`\d[\w.+-]*'\w`)
)

// dialects lists those in which the source may read differently. Every allowed C++ standard has raw strings.
func dialects(source []byte, isCPP bool) []dialect {
	all := []dialect{{rawStrings: true, digitSeparators: true}}
	vary := func(matters bool, change func(*dialect)) {
		for _, d := range all {
			if change(&d); matters {
				all = append(all, d)
			}
		}
	}
	// A line can be continued in the middle of any token.
	plain, _ := splice(source, false)
	hasTrigraphs := trigraph.Match(source)
	vary(hasTrigraphs, func(d *dialect) { d.trigraphs = true })
	vary(!isCPP && (hasTrigraphs || bytes.Contains(plain, []byte(`R"`))), func(d *dialect) { d.rawStrings = false })
	vary(hasTrigraphs || digitSeparator.Match(plain), func(d *dialect) { d.digitSeparators = false })
	return all
}

// splice replaces trigraphs and joins continued lines. origin has the offset in the source of each byte, and of the end.
func splice(source []byte, trigraphs bool) (text []byte, origin []int) {
	for i := 0; i < len(source); {
		char, next := source[i], i+1
		if trigraphs && char == '?' && trigraph.Match(source[i:min(i+3, len(source))]) {
			char, next = `#\^[]|{}~`[strings.IndexByte(`=/'()!<>-`, source[i+2])], i+3
		}
		if char == '\\' {
			// Compilers allow spaces after the backslash.
			if rest := bytes.TrimLeft(source[next:], spaces); len(rest) > 0 && isLineEnd(rest[0]) {
				if i = len(source) - len(rest) + 1; bytes.HasPrefix(rest, []byte("\r\n")) {
					i++
				}
				continue
			}
		}
		text, origin, i = append(text, char), append(origin, i), next
	}
	return text, append(origin, len(source))
}

const spaces = " \t\f\v\x00"

func isLineEnd(char byte) bool { return char == '\n' || char == '\r' }

func isDigit(char byte) bool { return '0' <= char && char <= '9' }

// isWordByte is false beyond ASCII, because clang takes some of those characters for spaces.
func isWordByte(char byte) bool {
	return isDigit(char) || char == '_' || char == '$' || 'a' <= char|0x20 && char|0x20 <= 'z'
}

// lexer splits a source into the preprocessor's tokens. A parser's own tokens won't do: it reads a macro's body as plain
// text, and does not join lines in the middle of a name.
type lexer struct {
	dialect
	source, text []byte
	origin       []int
	// line has the tokens of the current line so far.
	line tokens
}

// lex gives the source's directives, and the code between them, without comments.
func lex(source []byte, d dialect) []group {
	l := lexer{dialect: d, source: source}
	l.text, l.origin = splice(source, d.trigraphs)
	var found groups
	for i := 0; i < len(l.text); {
		switch rest := l.text[i:]; {
		case isLineEnd(rest[0]):
			found.add(l.line)
			l.line, i = nil, i+1
		case strings.IndexByte(spaces, rest[0]) >= 0, rest[0] >= 0x80:
			i++
		case bytes.HasPrefix(rest, []byte("//")):
			i = l.lineEnd(i)
		case bytes.HasPrefix(rest, []byte("/*")):
			_, after, _ := bytes.Cut(rest[2:], []byte("*/"))
			i = len(l.text) - len(after)
		default:
			kind, end := l.scan(i)
			l.line = append(l.line, newToken(kind, string(l.text[i:end]), l.origin[i], l.origin[end-1]+1))
			i = end
		}
	}
	found.add(l.line)
	return found.all
}

func (l *lexer) lineEnd(i int) int {
	for i < len(l.text) && !isLineEnd(l.text[i]) {
		i++
	}
	return i
}

// at is zero past the end.
func (l *lexer) at(i int) byte {
	if i < 0 || i >= len(l.text) {
		return 0
	}
	return l.text[i]
}

func (l *lexer) scan(i int) (kind tokenKind, end int) {
	switch char := l.text[i]; {
	case (char == '<' || char == '"') && l.expectsHeader():
		return l.scanHeader(i)
	case char == '"' || char == '\'':
		return l.scanQuoted(i)
	case isDigit(char) || char == '.' && isDigit(l.at(i+1)):
		return l.scanNumber(i)
	case isWordByte(char):
		return l.scanWord(i)
	}
	for _, sign := range []string{"%:%:", "...", "##", "%:", "<%", "%>", "::", "--", "->"} {
		if bytes.HasPrefix(l.text[i:], []byte(sign)) {
			return punctuation, i + len(sign)
		}
	}
	return punctuation, i + 1
}

func (l *lexer) expectsHeader() bool {
	last := len(l.line) - 1
	return l.line.are(0, "#") && (last == 1 && slices.Contains(fileDirectives, l.line.name(1)) ||
		l.line.are(last, "(") && slices.Contains([]string{"__has_include", "__has_include_next", "__has_embed"}, l.line.name(last-1)))
}

// scanHeader gives ambiguous for a name that would read differently in a branch that the compiler skips.
func (l *lexer) scanHeader(i int) (kind tokenKind, end int) {
	closing := map[byte]byte{'<': '>', '"': '"'}[l.text[i]]
	for end = i + 1; end < len(l.text) && l.text[end] != closing && !isLineEnd(l.text[end]); {
		end++
	}
	if name := l.text[i+1 : end]; l.at(end) != closing || bytes.ContainsAny(name, `\*"'`) || bytes.Contains(name, []byte("//")) {
		return ambiguous, end
	}
	return header, end + 1
}

// scanQuoted takes the rest of the line for a literal that does not end, as compilers do.
func (l *lexer) scanQuoted(i int) (kind tokenKind, end int) {
	for end = i + 1; end < len(l.text) && !isLineEnd(l.text[end]); end++ {
		switch {
		case l.text[end] == '\\' && !isLineEnd(l.at(end+1)):
			end++
		case l.text[end] == l.text[i] && l.text[i] == '"':
			return text, end + 1
		case l.text[end] == l.text[i]:
			return other, end + 1
		}
	}
	return other, min(end, len(l.text))
}

func (l *lexer) scanNumber(i int) (kind tokenKind, end int) {
	for end = i + 1; ; end++ {
		switch char := l.at(end); {
		case isWordByte(char), char == '.':
		case (char == '+' || char == '-') && strings.IndexByte("eEpP", l.at(end-1)) >= 0:
		case char == '\'' && l.digitSeparators && isWordByte(l.at(end+1)):
		case char >= 0x80, char == '\\':
			return ambiguous, end
		default:
			return number, end
		}
	}
}

func (l *lexer) scanWord(i int) (kind tokenKind, end int) {
	for end = i; isWordByte(l.at(end)); {
		end++
	}
	switch prefix, isRaw := strings.CutSuffix(string(l.text[i:end]), "R"); {
	case l.at(end) != '"' || !slices.Contains([]string{"", "L", "u", "U", "u8"}, prefix) || isRaw && !l.rawStrings:
		return word, end
	case !isRaw:
		return l.scanQuoted(end)
	case l.at(i-1) >= 0x80 || l.at(i-1) == '"' || l.at(i-1) == '\'':
		return ambiguous, end // The R may be the end of a name, or a literal's suffix.
	}
	return l.scanRaw(end)
}

var rawOpening = regexp.MustCompile(`^"([^\s()\\]{0,16})\(`)

// scanRaw reads the source itself, because a raw string has neither trigraphs nor continued lines.
func (l *lexer) scanRaw(quote int) (kind tokenKind, end int) {
	rest := l.source[l.origin[quote]:]
	opening := rawOpening.FindSubmatch(rest[:min(len(rest), 18)])
	if opening == nil {
		return ambiguous, quote + 1
	}
	content, after, closed := bytes.Cut(rest[len(opening[0]):], slices.Concat([]byte(")"), opening[1], []byte(`"`)))
	end, _ = slices.BinarySearch(l.origin, len(l.source)-len(after))
	if !closed || l.line.are(0, "#") && bytes.ContainsAny(content, "\r\n") {
		return ambiguous, end
	}
	return text, end
}
