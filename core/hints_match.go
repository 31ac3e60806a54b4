package core

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// hintWindow is how much of the end of stderr is searched for the cause of a failure.
const hintWindow = 2048

// systemHints are the C library's words, and so the same in every language and in the programs that code starts.
var systemHints = []Hint{
	{systemError("no space left on device|file too large|disk quota exceeded", "ENOSPC|EFBIG|EDQUOT"), "disk"},
	{`(?m)\b(?:v?fork|fork/exec \S+|pthread_create\b.*): (?:retry: )?[Rr]esource temporarily unavailable|\bspawn\w* \S+ EAGAIN\b|: Cannot fork$`, "processes"},
	{systemError("cannot allocate memory", "ENOMEM"), "memory"},
	{systemError("network is unreachable|temporary failure in name resolution|name or service not known", "ENETUNREACH"), "network"},
	{`\b(?:getaddrinfo|query[A-Z]\w*) (?:EAI_AGAIN|ENOTFOUND)\b|\bconnect ENETUNREACH\b|Could not resolve host: |unable to resolve host address`, "network"},
	{systemError("read-only file system", "EROFS"), "read-only"},
	{systemError("permission denied", "EACCES"), "denied"},
	{`\[Errno 2\] [^:\n]+: b?['"]([^'"\n]+)['"]`, "file"},
	{`\bENOENT: no such file or directory, \w+ '([^'\n]+)'`, "file"},
	{`(?m)\b(?:open|l?stat|mkdir|chdir) ([^:\n]+): no such file or directory$`, "file"},
	{`(?m)['‘"]([^'’"\n]+)['’"](?: for \w+)?: No such file or directory$`, "file"},
	{`(?m): (?:can't read )?([^:\n]+): No such file or directory$`, "file"},
	{`()No such file or directory(?:"| \(os error 2\))`, "file"},
}

// systemError matches an error of the system's in the forms in which runtimes and commands report one. Its words alone
// could be part of a file's name, or of a program's own message.
func systemError(words, codes string) string {
	words = `(?i:` + words + `)`
	return `(?m)\[Errno -?\d+\] ` + words + `|\b(?:` + codes + `): ` + words + `|message: "` + words + `"|` + words + ` \(os error \d+\)|` +
		`^\S+ .*: ` + words + `\r?$`
}

// symptom is what a hint found in stderr.
type symptom struct {
	cause, subject string
	// line is the one on which the match ends, and position is where that line starts.
	line     string
	position int
}

// findSymptoms gives the last sign of a missing file or program, and the last of any other cause. A failed download
// often leads to a missing file, so neither hides the other. On one line, the first hint wins.
func (t *task) findSymptoms(stderr string) (cause, missing symptom) {
	for _, hint := range slices.Concat(t.language.Describe().Hints, systemHints) {
		best := &cause
		if hint.Cause == "file" || hint.Cause == "program" {
			best = &missing
		}
		if found, ok := t.lastMatch(hint, stderr); ok && (best.cause == "" || found.position > best.position) {
			*best = found
		}
	}
	return cause, missing
}

func (t *task) lastMatch(hint Hint, stderr string) (symptom, bool) {
	pattern, err := compiled(hint.Pattern)
	if err != nil {
		return symptom{}, false // a plugin's broken hint must not cost the caller a result
	}
	lineStart := func(at int) int { return strings.LastIndexByte(stderr[:at], '\n') + 1 }
	for _, match := range slices.Backward(pattern.FindAllStringSubmatchIndex(stderr, -1)) {
		found := symptom{cause: hint.Cause, position: lineStart(max(match[0], match[1]-1))}
		var rest string
		found.line, rest, _ = strings.Cut(stderr[found.position:], "\n")
		if underline().MatchString(rest) || t.quotesSource(stderr[lineStart(match[0]):found.position+len(found.line)]) {
			continue
		}
		if group := match[min(2, len(match)-2):]; group[0] >= 0 {
			found.subject = stderr[group[0]:group[1]]
		}
		return found, true
	}
	return symptom{}, false
}

// underline follows a quoted line of code, which may be a module's, or one that a plugin has rewritten.
var underline = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[ \t]*\^+\n`) })

// quotingPrefix is what comes before the code's own text: a line number in a compiler's error, or an exception's type.
var quotingPrefix = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:\d+ +\||[\w.]*(?:Error|Exception):) +`) })

// quotesSource reports whether a line only repeats the code, as a traceback does, or a message that the code spells out.
func (t *task) quotesSource(line string) bool {
	line = strings.TrimSpace(line)
	return bytes.Contains(t.source.Data, []byte(line[len(quotingPrefix().FindString(line)):]))
}

// patterns holds the expressions of plugins and hints that were needed so far.
var patterns sync.Map

func compiled(expression string) (*regexp.Regexp, error) {
	if pattern, ok := patterns.Load(expression); ok {
		return pattern.(*regexp.Regexp), nil
	}
	pattern, err := regexp.Compile(expression)
	if err == nil {
		patterns.Store(expression, pattern)
	}
	return pattern, err
}
