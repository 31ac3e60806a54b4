package mcp

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"sandbox/core"
)

// gapLine matches what a [core.Capture] puts in place of the bytes that it drops.
var gapLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[\.\.\. (\d+) bytes omitted \.\.\.\]\n`) })

// shorten keeps n bytes of a text's start and end. Where the text had a gap already and the new one swallows it, the
// new one counts both.
func shorten(text string, n int) string {
	if len(text) <= n {
		return text
	}
	capture := core.NewCapture(core.Size(n))
	_, _ = capture.Write([]byte(text)) // never fails
	cut := capture.String()
	earlier, gaps := gapLine().FindStringSubmatch(text), gapLine().FindAllStringSubmatch(cut, 2)
	if earlier == nil || len(gaps) != 1 {
		return cut
	}
	before, err := strconv.ParseInt(earlier[1], 10, 63)
	if err != nil {
		return cut // the program's own text, which only looks like a gap
	}
	now, _ := strconv.ParseInt(gaps[0][1], 10, 63)
	return strings.Replace(cut, gaps[0][0], fmt.Sprintf("[... %d bytes omitted ...]\n", before+now-int64(len(earlier[0]))), 1)
}

// clip shortens a text until it takes at most size bytes as a JSON string.
func clip(text string, size int) string {
	if len(text)*len(`\u0000`)+len(`""`) <= size {
		return text
	}
	return shorten(text, largest(size, func(n int) bool { return jsonSize(shorten(text, n)) <= size }))
}
