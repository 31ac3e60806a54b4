// Package compare checks a program's output against the expected text as it is written, so that output of any length
// is compared whole and takes no more memory than the expected text does.
package compare

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Mode says which differences count.
type Mode string

// The modes.
const (
	// Lines ignores the style of line ends, and white space at the end of each line and of the text.
	Lines Mode = "lines"
	// Exact compares every byte.
	Exact Mode = "exact"
	// Tokens compares the words between white space, and numbers within a tolerance if there is one.
	Tokens Mode = "tokens"
)

const (
	blanks = " \t\v\f"
	spaces = blanks + "\r\n"
	// slack is how much longer than expected a line or token is kept: enough to quote it, or to be a longer form of a number.
	slack = 1024
	// quoted is about how many bytes of each side a difference shows.
	quoted = 60
)

// Comparer is a writer for the output. It works on units, which are lines or tokens.
type Comparer struct {
	mode      Mode
	tolerance float64
	// want is the expected unit, unless the text has ended, and rest is the text after it.
	want, rest string
	ended      bool
	// got is the start of the output's current unit, and overlong is true if more than white space was left off.
	got      []byte
	overlong bool
	// blankLines is how many lines that are empty have been read where the output may be about to end.
	blankLines int
	line       int
	afterCR    bool
	difference string
}

// New starts a comparison. Only Tokens uses the tolerance, which is absolute or relative, whichever allows more.
func New(expected string, mode Mode, tolerance float64) *Comparer {
	if mode != Exact {
		expected = strings.TrimRight(strings.TrimPrefix(expected, "\ufeff"), spaces)
	}
	c := &Comparer{mode: mode, tolerance: tolerance, rest: expected, line: 1}
	c.advance()
	return c
}

// advance takes the next expected unit.
func (c *Comparer) advance() {
	if c.mode == Tokens {
		c.rest = strings.TrimLeft(c.rest, spaces)
	}
	c.want, c.ended = c.rest, c.rest == ""
	end := strings.IndexAny(c.rest, c.separators())
	switch {
	case end < 0:
		c.rest = ""
	case c.mode == Exact:
		c.want, c.rest = c.rest[:end+1], c.rest[end+1:]
	case strings.HasPrefix(c.rest[end:], "\r\n"):
		c.want, c.rest = strings.TrimRight(c.rest[:end], blanks), c.rest[end+2:]
	default:
		c.want, c.rest = strings.TrimRight(c.rest[:end], blanks), c.rest[end+1:]
	}
}

func (c *Comparer) separators() string {
	switch c.mode {
	case Exact:
		return "\n"
	case Tokens:
		return spaces
	default:
		return "\r\n"
	}
}

// Write never fails.
func (c *Comparer) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0 && c.difference == ""; {
		if c.afterCR && rest[0] == '\n' {
			rest, c.afterCR = rest[1:], false
			continue
		}
		end := bytes.IndexAny(rest, c.separators())
		if c.afterCR = end >= 0 && rest[end] == '\r'; end < 0 {
			c.keep(rest)
			break
		}
		if c.keep(rest[:end]); c.mode == Exact {
			c.keep(rest[end : end+1])
		}
		if c.endUnit(); c.afterCR || rest[end] == '\n' {
			c.line++
		}
		rest = rest[end+1:]
	}
	return len(p), nil
}

func (c *Comparer) keep(p []byte) {
	n := min(len(p), len(c.want)+slack-len(c.got))
	c.got = append(c.got, p[:n]...)
	if left := p[n:]; len(left) > 0 && (c.mode == Exact || len(bytes.TrimLeft(left, blanks)) > 0) {
		c.overlong = true
	}
}

func (c *Comparer) endUnit() {
	got := c.got
	if c.got = c.got[:0]; c.mode == Lines && !c.overlong {
		got = bytes.TrimRight(got, blanks)
	}
	switch {
	case len(got) == 0 && (c.mode != Lines || c.ended):
	case len(got) == 0 && c.want != "":
		c.blankLines++
	case c.blankLines > 0:
		c.differ(c.line-c.blankLines, quote(c.want, 0), "an empty line")
	case c.ended:
		c.differ(c.line, "the end of the output", quote(string(got), 0))
	case c.overlong || string(got) != c.want && !c.isClose(string(got)):
		same := 0
		for same < min(len(got), len(c.want)) && got[same] == c.want[same] {
			same++
		}
		c.differ(c.line, quote(c.want, same), quote(string(got), same))
	default:
		c.advance()
	}
}

func (c *Comparer) differ(line int, expected, got string) {
	c.difference = fmt.Sprintf("line %d: expected %s, got %s", line, expected, got)
}

func (c *Comparer) isClose(token string) bool {
	if c.mode != Tokens || c.tolerance == 0 {
		return false
	}
	want, wantOK := parseDecimal(c.want)
	got, gotOK := parseDecimal(token)
	return wantOK && gotOK && math.Abs(got-want) <= c.tolerance*max(1, math.Abs(want))
}

// parseDecimal refuses the words and the hexadecimal forms that Go would read as numbers.
func parseDecimal(token string) (float64, bool) {
	number, err := strconv.ParseFloat(token, 64)
	return number, err == nil && strings.Trim(token, "0123456789+-.eE") == ""
}

// Finish ends the output. It describes the first difference, or gives "" if there is none.
func (c *Comparer) Finish() string {
	line := c.line - c.blankLines
	if c.difference == "" && len(c.got) > 0 {
		c.endUnit()
		if c.mode == Lines && c.blankLines == 0 {
			line++
		}
	}
	for ; c.want == "" && !c.ended; line++ {
		c.advance()
	}
	if c.difference == "" && !c.ended {
		c.differ(line, quote(c.want, 0), "the end of the output")
	}
	return c.difference
}

// quote shows the part of a text around a place in it.
func quote(text string, at int) string {
	start := 0
	if len(text) > quoted {
		start = max(0, at-quoted/2)
	}
	end := min(len(text), start+quoted)
	for i := 0; i < utf8.UTFMax && start > 0 && start < end && !utf8.RuneStart(text[start]); i++ {
		start--
	}
	for i := 0; i < utf8.UTFMax && end < len(text) && !utf8.RuneStart(text[end]); i++ {
		end++
	}
	shown := strconv.Quote(text[start:end])
	if start > 0 {
		shown = "..." + shown
	}
	if end < len(text) {
		shown += "..."
	}
	return shown
}
