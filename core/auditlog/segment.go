package auditlog

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"syscall"
)

// A writer wants one line, so reading backward starts small.
const (
	firstBlock   = 4 << 10
	largestBlock = 256 << 10
)

var errNotRegular = errors.New("it is not a regular file")

// segment is one of the log's files, up to the size that it had when it was opened.
type segment struct {
	file *os.File
	// number stays the same when the live file rotates.
	number int
	size   int64
}

func newSegment(file *os.File, number int) (segment, error) {
	info, err := file.Stat()
	if err != nil {
		return segment{}, err
	}
	if !info.Mode().IsRegular() {
		return segment{}, errNotRegular
	}
	return segment{file, number, info.Size()}, nil
}

func openSegment(path string, number int) (segment, error) {
	// Opening a named pipe would otherwise wait, with the lock held.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return segment{}, err
	}
	opened, err := newSegment(file, number)
	if err != nil {
		_ = file.Close()
	}
	return opened, err
}

// endsInLineFeed is also true for an empty file.
func (s segment) endsInLineFeed() bool {
	last := []byte{'\n'}
	if s.size > 0 {
		_, _ = s.file.ReadAt(last, s.size-1) // the caller has just read this byte as part of the last line
	}
	return last[0] == '\n'
}

// position is a segment's number and an offset in it.
type position struct {
	number int
	offset int64
}

// Place is a line of one of the log's files.
type Place struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

func (p Place) String() string { return fmt.Sprintf("%s, line %d", p.File, p.Line) }

// segments are in order, oldest first. The lines that they give are valid only during the call.
type segments []segment

func (all segments) close() {
	for _, s := range all {
		_ = s.file.Close()
	}
}

func (all segments) end() position {
	last := all[len(all)-1]
	return position{last.number, last.size}
}

// forward visits the lines from a position on, and counts them from there.
func (all segments) forward(from position, visit func(line []byte, at Place) error) error {
	for _, s := range all {
		var start int64
		if s.number == from.number {
			start = from.offset
		}
		if s.number < from.number || start >= s.size {
			continue
		}
		lines := bufio.NewScanner(io.NewSectionReader(s.file, start, s.size-start))
		lines.Buffer(make([]byte, largestBlock), math.MaxInt)
		for n := 1; lines.Scan(); n++ {
			if err := visit(trimLine(lines.Bytes()), Place{s.file.Name(), n}); err != nil {
				return err
			}
		}
		if err := lines.Err(); err != nil {
			return err
		}
	}
	return nil
}

// backward visits the lines from the last one until visit says no more, and reads little beyond those.
func (all segments) backward(visit func(line []byte, at position) (more bool)) error {
	var buffer []byte
	for i := len(all) - 1; i >= 0; i-- {
		s := all[i]
		for end, block := s.size, int64(firstBlock); end > 0; {
			start := max(0, end-block)
			if int64(len(buffer)) < end-start {
				buffer = make([]byte, end-start)
			}
			part := buffer[:end-start]
			if _, err := s.file.ReadAt(part, start); err != nil {
				return err
			}
			for len(part) > 0 {
				cut := bytes.LastIndexByte(part[:len(part)-1], '\n') + 1
				if cut == 0 && start > 0 {
					break // the line starts in the next block
				}
				if !visit(trimLine(part[cut:]), position{s.number, start + int64(cut)}) {
					return nil
				}
				part = part[:cut]
			}
			end, block = start+int64(len(part)), max(min(2*block, largestBlock), 2*int64(len(part)))
		}
	}
	return nil
}
