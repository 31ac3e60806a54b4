package auditlog

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"sandbox/core"
)

// Entry is a record as the log stores it. Its Prev is the hash of the last whole record before it.
type Entry struct {
	core.Record
	// Torn is the hash of the unfinished lines, if any, between that record and this one.
	Torn string `json:"torn,omitempty"`
	// Rotated marks the first record after a rotation, the only place where a log may start in mid-chain.
	Rotated bool `json:"rotated,omitempty"`
}

// Line gives the entry's line, with its end. JSON escapes only the C0 controls; this escapes all that a terminal wouldn't print.
func (e *Entry) Line() ([]byte, error) {
	var plain bytes.Buffer
	encoder := json.NewEncoder(&plain)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(e); err != nil {
		return nil, err
	}
	line := make([]byte, 0, plain.Len())
	for _, r := range plain.String() {
		if unicode.IsPrint(r) || r == '\n' {
			line = utf8.AppendRune(line, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			line = fmt.Appendf(line, `\u%04x`, unit)
		}
	}
	return line, nil
}

// isRecord tells a whole record from what a crash or an editor left. No proper prefix of a record passes.
func isRecord(line []byte) bool { return bytes.HasPrefix(line, []byte("{")) && json.Valid(line) }

// isTorn reports whether a write that was cut short could have left the line. A power cut may leave zeros too.
func isTorn(line []byte) bool {
	written := bytes.TrimRight(line, "\x00")
	if len(written) == 0 {
		return len(line) > 0
	}
	err := json.NewDecoder(bytes.NewReader(written)).Decode(new(json.RawMessage))
	return written[0] == '{' && errors.Is(err, io.ErrUnexpectedEOF)
}

// trimLine removes a line's end, and what an editor adds when it saves a file unchanged.
func trimLine(line []byte) []byte {
	return bytes.TrimPrefix(bytes.TrimRight(line, "\r\n"), []byte("\ufeff"))
}

// hashLines is the hexadecimal SHA-256 of lines with line feeds between them, and empty for no lines.
func hashLines(lines ...[]byte) string {
	if len(lines) == 0 {
		return ""
	}
	sum := sha256.Sum256(bytes.Join(lines, []byte("\n")))
	return hex.EncodeToString(sum[:])
}
