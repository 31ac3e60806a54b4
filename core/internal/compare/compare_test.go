package compare

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func difference(expected, output string, mode Mode, tolerance float64, chunk int) string {
	c := New(expected, mode, tolerance)
	for part := range slices.Chunk([]byte(output), chunk) {
		_, _ = c.Write(part)
	}
	return c.Finish()
}

func TestTheFirstDifference(t *testing.T) {
	long, wide := strings.Repeat("x", 5000), strings.Repeat(" ", 5000)
	for _, c := range []struct {
		mode                   Mode
		tolerance              float64
		expected, output, want string
	}{
		{Lines, 0, "\ufeff1 \r\n2\r\n", "1\n2" + wide + "\n\n \n", ""},
		{Lines, 0, "1\n2\n", "1\r\n3\r\n", `line 2: expected "2", got "3"`},
		{Lines, 0, "1", " 1", `line 1: expected "1", got " 1"`},
		{Lines, 0, "1\n2", "1", `line 2: expected "2", got the end of the output`},
		{Lines, 0, "1\n2", "1\n\n\n", `line 2: expected "2", got the end of the output`},
		{Lines, 0, "1\n2", "1\n\n2", `line 2: expected "2", got an empty line`},
		{Lines, 0, "1", "1\n\n2", `line 3: expected the end of the output, got "2"`},
		{Lines, 0, "1", "1" + wide + "2", `line 1: expected "1", got "1` + wide[:59] + `"...`},
		{Lines, 0, long + "a", long + "b", `line 1: expected ..."` + long[:30] + `a", got ..."` + long[:30] + `b"`},
		{Exact, 0, "1\n", "1", `line 1: expected "1\n", got "1"`},
		{Exact, 0, "1\n", "1\r\n", `line 1: expected "1\n", got "1\r\n"`},
		{Tokens, 0, "1 2\n3", "1\n2  3 ", ""},
		{Tokens, 0, "1.0", "1", `line 1: expected "1.0", got "1"`},
		{Tokens, 1e-3, "0 1000000 yes", "-0.0009 1.0009e6 yes", ""},
		{Tokens, 1e-3, "0\n1", "0\n1.002", `line 2: expected "1", got "1.002"`},
		{Tokens, 1e-3, "1", "NaN", `line 1: expected "1", got "NaN"`},
		{Tokens, 1e-3, "inf", "5", `line 1: expected "inf", got "5"`},
		{Tokens, 1e-3, "1", "0x1p0", `line 1: expected "1", got "0x1p0"`},
	} {
		for _, chunk := range []int{1, 1 << 20} {
			assert.Equal(t, c.want, difference(c.expected, c.output, c.mode, c.tolerance, chunk), "%.40q and %.40q", c.expected, c.output)
		}
	}
}

func TestItAgreesWithAComparisonOfWholeTexts(t *testing.T) {
	normal := map[Mode]func(string) string{
		Exact:  func(text string) string { return text },
		Tokens: func(text string) string { return strings.Join(strings.Fields(text), " ") },
		Lines: func(text string) string {
			lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n")
			for i := range lines {
				lines[i] = strings.TrimRight(lines[i], " ")
			}
			return strings.TrimRight(strings.Join(lines, "\n"), "\n")
		},
	}
	random := rand.New(rand.NewPCG(1, 2))
	text := func() (s string) {
		for range random.IntN(6) {
			s += string("aab \n\n\r"[random.IntN(7)])
		}
		return s
	}
	for range 30000 {
		expected, output := text(), text()
		for mode, normalize := range normal {
			found := difference(expected, output, mode, 0, 1+random.IntN(4))
			require.Equal(t, normalize(expected) == normalize(output), found == "", "%s: %q and %q: %s", mode, expected, output, found)
		}
	}
}
