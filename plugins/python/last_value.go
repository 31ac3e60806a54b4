package main

import (
	"bytes"
	"regexp"
	"slices"
)

var (
	// unindented matches up to the start of the last line that may begin a statement.
	unindented = regexp.MustCompile(`(?ms)\A.*^[^\s#)\]}]`)
	// valueless matches the start of the usual statements that have no value.
	valueless = regexp.MustCompile(`\A((if|elif|else|for|while|with|except|finally|def|class|import|from|assert|raise)\b|\w+ = )`)
	// loneCall matches a call with nothing after it but comments, and gives the function and its arguments.
	loneCall = regexp.MustCompile(`(?s)\A([\w.]+)\((.*)\)(\s*#[^\n]*)*\s*\z`)
	// givesValue matches what may give a function's call a value.
	givesValue = regexp.MustCompile(`\breturn[ \t]*[^\s#]|\byield\b|(?m)^\w+ *=`)
)

// lastValueMode tells box/_sandbox/__init__.py what a program needs: nothing, display(), or its last value as well.
// Getting the value takes time in the box, so it is left out where the source plainly has none.
func lastValueMode(wanted bool, source []byte) string {
	if !wanted {
		return ""
	}
	const window = 4 << 10
	end := source[max(0, len(source)-window):]
	start := max(0, len(unindented.Find(end))-1)
	before, last := end[:start], end[start:]
	// The line may be cut by the window, continue an earlier one, or have another statement after it.
	isDoubtful := len(last) == window || bytes.HasSuffix(bytes.TrimRight(before, "\r\n"), []byte(`\`)) ||
		closesEarlierBracket(last) || bytes.Contains(last, []byte(`"""`)) || bytes.Contains(last, []byte(`'''`)) || bytes.Contains(last, []byte(";"))
	if !isDoubtful && (valueless.Match(last) || isValuelessCall(before, last)) {
		return "display"
	}
	return "value"
}

// isValuelessCall recognises print(x), and main() where the code before it defines a function that returns nothing.
func isValuelessCall(before, last []byte) bool {
	call := loneCall.FindSubmatch(last)
	if call == nil || closesEarlierBracket(call[2]) {
		return false
	}
	name := string(call[1])
	if slices.Contains([]string{"print", "display", "plt.show", "plt.savefig"}, name) {
		return true
	}
	lines := append([]byte("\n"), before...)
	definition := bytes.LastIndex(lines, []byte("\ndef "+name+"("))
	return definition >= 0 && !bytes.Contains(lines, []byte("\n@")) && !givesValue.Match(lines[definition:])
}

func closesEarlierBracket(code []byte) bool {
	depth := 0
	for _, c := range code {
		switch c {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			if depth--; depth < 0 {
				return true
			}
		}
	}
	return false
}
