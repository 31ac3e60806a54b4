package e2b

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"
	"unicode/utf16"
	"unicode/utf8"
)

const cellKeepAlive = 5 * time.Second

type line map[string]any

// lines is the answer to a cell: one JSON object a line. It is safe for concurrent use.
type lines struct {
	w http.ResponseWriter

	mu        sync.Mutex
	buffer    *bufio.Writer
	keepAlive *time.Timer
	begun     bool
}

func newLines(w http.ResponseWriter) *lines {
	l := &lines{w: w, buffer: bufio.NewWriter(w)}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.keepAlive = time.AfterFunc(cellKeepAlive, l.tick)
	return l
}

func (l *lines) tick() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.keepAlive != nil {
		l.write(line{"type": "keepalive"})
		_ = l.flush() // the request's context ends the cell of a client that has gone
		l.keepAlive.Reset(cellKeepAlive)
	}
}

// stopKeepAlive reports whether the status has been sent.
func (l *lines) stopKeepAlive() (begun bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.keepAlive != nil {
		l.keepAlive.Stop()
		l.keepAlive = nil
	}
	return l.begun
}

// begin sends the status, at which the SDKs start the cell's timeout.
func (l *lines) begin() { _ = l.send(nil) }

// send writes a line, if there is one, and all that was added before it.
func (l *lines) send(next line) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.write(next)
	return l.flush()
}

// add is send for a line that can wait for the next.
func (l *lines) add(next line) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.write(next)
}

func (l *lines) close() {
	l.stopKeepAlive()
	_ = l.buffer.Flush() // only a client that has gone can make this fail
}

func (l *lines) write(next line) {
	if !l.begun {
		l.begun = true
		l.w.Header().Set("Content-Type", "application/x-ndjson")
		l.w.Header().Set("X-Accel-Buffering", "no")
	}
	if next != nil {
		data, _ := json.Marshal(next) // a line always encodes
		writeASCII(l.buffer, data)
		_ = l.buffer.WriteByte('\n') // the buffer keeps its error for flush
	}
}

func (l *lines) flush() error {
	if err := l.buffer.Flush(); err != nil {
		return err
	}
	return http.NewResponseController(l.w).Flush()
}

// writeASCII escapes the other characters of a JSON text, because the SDKs break one that is split between two reads.
func writeASCII(w io.Writer, text []byte) {
	start := 0
	for i := 0; i < len(text); {
		c, size := utf8.DecodeRune(text[i:])
		if c >= utf8.RuneSelf {
			_, _ = w.Write(text[start:i])
			for _, unit := range utf16.AppendRune(nil, c) {
				fmt.Fprintf(w, `\u%04x`, unit)
			}
			start = i + size
		}
		i += size
	}
	_, _ = w.Write(text[start:])
}

// textStream sends what a cell prints, in whole characters.
type textStream struct {
	lines *lines
	name  string
	// partial is the start of a character.
	partial []byte
}

func (s *textStream) Write(p []byte) (int, error) {
	text := append(s.partial, p...) //nolint:gocritic // partial is replaced below.
	end := len(text)
	for i := max(0, end-utf8.UTFMax+1); i < end; i++ {
		if !utf8.FullRune(text[i:]) {
			end = i
		}
	}
	if s.partial = append([]byte(nil), text[end:]...); end == 0 {
		return len(p), nil
	}
	return len(p), s.lines.send(s.line(text[:end]))
}

func (s *textStream) finish() {
	if len(s.partial) > 0 {
		s.lines.add(s.line(s.partial))
	}
}

func (s *textStream) line(text []byte) line {
	return line{"type": s.name, "text": string(text), "timestamp": time.Now().UnixNano()}
}
