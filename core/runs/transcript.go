package runs

import (
	"fmt"
	"sort"
)

const (
	// transcriptWindow is how much of a run's latest output is kept for those who follow it.
	transcriptWindow = 1 << 20
	maxPiece         = 16 << 10
	pieceCost        = 64
)

// transcript is the latest output of a run, in order. A reader's place is a count of bytes, so readers cost nothing and
// never hold the program up.
type transcript struct {
	pieces []piece
	size   int
	end    int64
}

type piece struct {
	stream string
	start  int64
	text   []byte
}

// add takes whole characters.
func (t *transcript) add(stream string, text []byte) {
	if n := len(t.pieces); n == 0 || t.pieces[n-1].stream != stream || len(t.pieces[n-1].text) >= maxPiece {
		t.pieces = append(t.pieces, piece{stream: stream, start: t.end})
		t.size += pieceCost
	}
	last := &t.pieces[len(t.pieces)-1]
	last.text = append(last.text, text...)
	t.size, t.end = t.size+len(text), t.end+int64(len(text))
	for t.size > transcriptWindow && len(t.pieces) > 1 {
		t.size -= len(t.pieces[0].text) + pieceCost
		t.pieces[0], t.pieces = piece{}, t.pieces[1:]
	}
}

// read gives the text at a place, which is empty at the end, and the place after it.
func (t *transcript) read(at int64) (stream, text string, next int64) {
	if len(t.pieces) == 0 {
		return "", "", at
	}
	if first := t.pieces[0]; at < first.start {
		return first.stream, fmt.Sprintf("\n[... %d bytes omitted ...]\n", first.start-at), first.start
	}
	p := t.pieces[sort.Search(len(t.pieces), func(i int) bool { return t.pieces[i].start > at })-1]
	return p.stream, string(p.text[at-p.start:]), p.start + int64(len(p.text))
}
