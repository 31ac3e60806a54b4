package gitignore

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

type pattern struct {
	negated, onlyFolders bool
	// anchored patterns match the path from their file's folder. The others match its last element.
	anchored bool
	match    func(string) bool
}

// rules are the patterns of one file.
type rules []pattern

func parse(text string, ignoreCase bool) (parsed rules) {
	for line := range strings.SplitSeq(strings.TrimPrefix(text, "\ufeff"), "\n") {
		line = trimSpaces(strings.TrimSuffix(line, "\r"))
		if line == "" || line[0] == '#' {
			continue
		}
		var p pattern
		line, p.negated = strings.CutPrefix(line, "!")
		line, p.onlyFolders = strings.CutSuffix(line, "/")
		p.anchored = strings.Contains(line, "/")
		if p.match = compile(strings.TrimPrefix(line, "/"), ignoreCase); p.match != nil {
			parsed = append(parsed, p)
		}
	}
	return parsed
}

// trimSpaces removes the spaces at the end that no backslash protects.
func trimSpaces(line string) string {
	trimmed := strings.TrimRight(line, " ")
	if backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`)); backslashes%2 == 1 && trimmed != line {
		return trimmed + " "
	}
	return trimmed
}

// decide gives the verdict of the last pattern that matches.
func (r rules) decide(name string, isDir bool) (ignored, matched bool) {
	base := path.Base(name)
	for _, p := range slices.Backward(r) {
		subject := base
		if p.anchored {
			subject = name
		}
		if (isDir || !p.onlyFolders) && p.match(subject) {
			return !p.negated, true
		}
	}
	return false, false
}

// compile returns nil for a malformed glob, which in git matches nothing.
func compile(glob string, ignoreCase bool) func(string) bool {
	if suffix, star := strings.CutPrefix(glob, "*"); !ignoreCase && !strings.ContainsAny(suffix, `*?[\/`) {
		if star {
			return func(name string) bool { return strings.HasSuffix(name, suffix) && !strings.Contains(name, "/") }
		}
		return func(name string) bool { return name == glob }
	}
	var expr strings.Builder
	if ignoreCase {
		expr.WriteString("(?i)")
	}
	expr.WriteString("(?s)^")
	for i := 0; i < len(glob); i++ {
		switch glob[i] {
		case '*':
			rest := strings.TrimLeft(glob[i:], "*")
			crossesFolders := len(glob)-len(rest)-i > 1 && (i == 0 || glob[i-1] == '/')
			i = len(glob) - len(rest) - 1
			switch {
			case crossesFolders && rest == "":
				expr.WriteString(".*")
			case crossesFolders && rest[0] == '/':
				expr.WriteString("(?:.*/)?")
				i++
			default:
				expr.WriteString("[^/]*")
			}
		case '?':
			expr.WriteString("[^/]")
		case '[':
			class, length := translateClass(glob[i:])
			if length == 0 {
				return nil
			}
			expr.WriteString(class)
			i += length - 1
		case '\\':
			if i++; i == len(glob) {
				return nil
			}
			fallthrough
		default:
			expr.WriteString(regexp.QuoteMeta(glob[i : i+1]))
		}
	}
	compiled, err := regexp.Compile(bytewise(expr.String()) + "$")
	if err != nil {
		return nil
	}
	return func(name string) bool { return compiled.MatchString(bytewise(name)) }
}

// bytewise makes a character of each byte, because git's ? and brackets take one byte.
func bytewise(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }) {
		return text
	}
	runes := make([]rune, len(text))
	for i := range len(text) {
		runes[i] = rune(text[i])
	}
	return string(runes)
}

// translateClass reads the bracket expression at the start of glob. The length is 0 if it has no end.
func translateClass(glob string) (class string, length int) {
	expr, first, end := []byte("["), 1, "]"
	if strings.HasPrefix(glob, "[!") || strings.HasPrefix(glob, "[^") {
		expr, first = []byte("[^/"), 2
	}
	for i := first; i < len(glob); i++ {
		switch c := glob[i]; {
		case c == ']' && i > first:
			return string(expr) + end, i + 1
		case strings.HasPrefix(glob[i:], "[:"):
			name, _, closed := strings.Cut(glob[i:], ":]")
			if !closed {
				return "", 0
			}
			expr = append(expr, name+":]"...)
			i += len(name) + 1
		case c == '\\' && i+1 < len(glob):
			i++
			expr = append(expr, strings.ReplaceAll(regexp.QuoteMeta(glob[i:i+1]), "-", `\-`)...)
		case c == '-' && i == first:
			expr = append(expr, `\-`...)
		default:
			expr = append(expr, regexp.QuoteMeta(glob[i:i+1])...)
		}
	}
	return "", 0
}
