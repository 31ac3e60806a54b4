package auditlog

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"sandbox/core"
)

// encode gives a record's line. JSON escapes only the C0 controls; this escapes all that a terminal wouldn't print.
func encode(record *core.Record) ([]byte, error) {
	var plain bytes.Buffer
	encoder := json.NewEncoder(&plain)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(record); err != nil {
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

// tail describes a log's last line.
type tail struct {
	// hash is the hexadecimal SHA-256 of the line without its line end, and empty for an empty log.
	hash string
	// torn holds when the line end is missing.
	torn bool
}

// readTail reads the last line alone, in fixed memory however long that is.
func readTail(file io.ReaderAt, size int64) (tail, error) {
	if size == 0 {
		return tail{}, nil
	}
	block := make([]byte, 4096)
	if _, err := file.ReadAt(block[:1], size-1); err != nil {
		return tail{}, err
	}
	end, torn := size, block[0] != '\n'
	if !torn {
		end--
	}
	start := end
	for found := false; !found && start > 0; {
		part := block[:min(start, int64(len(block)))]
		start -= int64(len(part))
		if _, err := file.ReadAt(part, start); err != nil {
			return tail{}, err
		}
		i := bytes.LastIndexByte(part, '\n')
		start, found = start+int64(i+1), i >= 0
	}
	hash := sha256.New()
	if _, err := io.CopyBuffer(hash, io.NewSectionReader(file, start, end-start), block); err != nil {
		return tail{}, err
	}
	return tail{hash: hex.EncodeToString(hash.Sum(nil)), torn: torn}, nil
}
