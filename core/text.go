package core

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// CleanText undoes how an editor saved a file: its byte-order mark and its CRLF or CR line ends. In text that has
// LF line ends, a lone CR ends no line and stays, since it may be part of a string.
func CleanText(data []byte) []byte {
	// The decoders replace what they can't read, so they never fail.
	decoded, _, _ := transform.Bytes(encoding.BOMOverride(transform.Nop), data)
	// Tools add an LF to the end of a file, whatever its line ends are.
	onlyCR := !bytes.Contains(bytes.TrimSuffix(decoded, []byte("\r\n")), []byte("\n"))
	if decoded = bytes.ReplaceAll(decoded, []byte("\r\n"), []byte("\n")); onlyCR {
		return bytes.ReplaceAll(decoded, []byte("\r"), []byte("\n"))
	}
	return decoded
}

// Printable escapes every character that could drive a terminal or break a line.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

// Capture is a writer that keeps the start and the end of a stream, in memory bounded by its limit.
type Capture struct {
	limit      int
	head, tail []byte
	total      int64
}

// NewCapture keeps at most limit bytes.
func NewCapture(limit Size) *Capture { return &Capture{limit: int(limit)} }

func (c *Capture) Write(p []byte) (int, error) {
	c.total += int64(len(p))
	n := min(len(p), c.limit/2-len(c.head))
	c.head = append(c.head, p[:n]...)
	c.tail = append(c.tail, p[n:]...)
	// Sliding only when the tail has doubled keeps the copying linear.
	if keep := c.limit - c.limit/2; len(c.tail) > 2*keep {
		c.tail = c.tail[:copy(c.tail, c.tail[len(c.tail)-keep:])]
	}
	return len(p), nil
}

// Truncated reports whether more was written than is kept.
func (c *Capture) Truncated() bool { return c.total > int64(c.limit) }

// String gives the stream as valid UTF-8. A gap falls between lines where it can, else between characters, and a
// line in its place says how much is missing.
func (c *Capture) String() string {
	if !c.Truncated() {
		return strings.ToValidUTF8(string(c.head)+string(c.tail), "\uFFFD")
	}
	head := wholeEnd(c.head)
	tail := wholeStart(c.tail[len(c.tail)-(c.limit-c.limit/2):])
	missing := c.total - int64(len(head)+len(tail))
	lineBreak := "\n"
	if len(head) == 0 || head[len(head)-1] == '\n' {
		lineBreak = ""
	}
	return strings.ToValidUTF8(fmt.Sprintf("%s%s[... %d bytes omitted ...]\n%s", head, lineBreak, missing, tail), "\uFFFD")
}

// wholeEnd drops an unfinished last line, if that costs little, or else an unfinished last character.
func wholeEnd(p []byte) []byte {
	if i := bytes.LastIndexByte(p, '\n'); i >= len(p)*3/4 {
		return p[:i+1]
	}
	for i := len(p) - 1; i >= max(0, len(p)-utf8.UTFMax); i-- {
		if utf8.RuneStart(p[i]) {
			if !utf8.FullRune(p[i:]) {
				return p[:i]
			}
			break
		}
	}
	return p
}

// wholeStart is wholeEnd for the other end.
func wholeStart(p []byte) []byte {
	if i := bytes.IndexByte(p, '\n'); i >= 0 && i < len(p)/4 {
		return p[i+1:]
	}
	for range utf8.UTFMax - 1 {
		if len(p) > 0 && !utf8.RuneStart(p[0]) {
			p = p[1:]
		}
	}
	return p
}

// ShellQuote writes any bytes as one word of Bash, on one line that cleaning a source leaves as it is.
func ShellQuote(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%"
	switch {
	case word != "" && strings.Trim(word, plain) == "":
		return word
	case Printable(word) == word && !strings.ContainsAny(word, "\r\n"):
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	var escaped strings.Builder
	for _, b := range []byte(word) {
		if b >= ' ' && b <= '~' && b != '\'' && b != '\\' {
			escaped.WriteByte(b)
		} else {
			fmt.Fprintf(&escaped, `\x%02x`, b)
		}
	}
	return "$'" + escaped.String() + "'"
}
