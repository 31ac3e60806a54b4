package core

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func randomText(r *rand.Rand, alphabet []string, most int) string {
	var text strings.Builder
	for range r.IntN(most) {
		text.WriteString(alphabet[r.IntN(len(alphabet))])
	}
	return text.String()
}

func TestCaptureKeepsWholeCharactersAndCountsTheRest(t *testing.T) {
	gap := regexp.MustCompile(`(?s)^(.*)\[\.\.\. (\d+) bytes omitted \.\.\.\]\n(.*)$`)
	r := rand.New(rand.NewPCG(1, 1))
	for range 3000 {
		text, limit := randomText(r, []string{"a", "b", "é", "語", "😀", "\n"}, 300), 1+r.IntN(200)
		capture := NewCapture(Size(limit))
		for rest := []byte(text); len(rest) > 0; {
			n := 1 + r.IntN(len(rest))
			_, _ = capture.Write(rest[:n])
			rest = rest[n:]
		}
		got := capture.String()
		require.Equal(t, len(text) > limit, capture.Truncated())
		if !capture.Truncated() {
			require.Equal(t, text, got)
			continue
		}
		require.NotContains(t, got, "\uFFFD")
		parts := gap.FindStringSubmatch(got)
		require.NotNil(t, parts, got)
		missing, _ := strconv.Atoi(parts[2])
		head, tail := text[:len(text)-missing-len(parts[3])], parts[3]
		require.True(t, strings.HasSuffix(text, tail))
		require.Equal(t, strings.TrimSuffix(head, "\n"), strings.TrimSuffix(parts[1], "\n"))
		require.LessOrEqual(t, len(head)+len(tail), limit)
	}
}

func TestCaptureCutsBetweenLines(t *testing.T) {
	capture := NewCapture(100)
	for i := range 1000 {
		fmt.Fprintf(capture, "line %d\n", i)
	}
	assert.Regexp(t, `^line 0\n(line \d+\n)+\[.*\]\n(line \d+\n)+line 999\n$`, capture.String())
}

func TestCaptureHoldsLittleAndGivesValidText(t *testing.T) {
	capture := NewCapture(KiB)
	for range 10_000 {
		_, _ = capture.Write(bytes.Repeat([]byte{0xff}, 1000))
	}
	assert.Less(t, cap(capture.head)+cap(capture.tail), 8<<10)
	assert.True(t, utf8.ValidString(capture.String()))
}

func TestCleanText(t *testing.T) {
	for _, saved := range []string{"é\nb\n", "é\r\nb\r\n", "é\rb\r", "é\rb\r\n", "\xef\xbb\xbfé\r\nb\n", "\xff\xfe\xe9\x00\r\x00\n\x00b\x00\n\x00"} {
		assert.Equal(t, "é\nb\n", string(CleanText([]byte(saved))), "%q", saved)
	}
	assert.Equal(t, "\xe9\r.\n.", string(CleanText([]byte("\xe9\r.\n."))), "other bytes stay, as does a CR in a file of LF lines")
}

func TestPrintable(t *testing.T) {
	assert.Equal(t, `é 'a' \x1b[2J\n\u202e\u009b`, Printable("é 'a' \x1b[2J\n\u202e\u009b"))
}
