package main

import (
	"slices"
	"unicode/utf16"

	"github.com/go-sourcemap/sourcemap"
)

// sourceMapper maps offsets in what esbuild printed to offsets in the user's source.
type sourceMapper struct {
	mapping           *sourcemap.Consumer
	printed, original lineIndex
}

func newSourceMapper(original, printed string, sourceMap []byte) (sourceMapper, error) {
	mapping, err := sourcemap.Parse("", sourceMap)
	return sourceMapper{mapping: mapping, printed: newLineIndex(printed), original: newLineIndex(original)}, err
}

func (o sourceMapper) of(offset int) int {
	_, _, line, column, found := o.mapping.Source(o.printed.position(offset))
	if !found {
		return 0
	}
	return o.original.offset(line, column)
}

// lineIndex measures text as source maps do: lines from 1, and columns from 0 in UTF-16 units.
type lineIndex struct {
	// offsets holds the byte offset of each unit, and lines the first unit of each line.
	offsets, lines []int
}

func newLineIndex(text string) lineIndex {
	g := lineIndex{lines: []int{0}}
	for offset, r := range text {
		for range utf16.RuneLen(r) {
			g.offsets = append(g.offsets, offset)
		}
		if r == '\n' || r == '\r' || r == '\u2028' || r == '\u2029' {
			g.lines = append(g.lines, len(g.offsets))
		}
	}
	g.offsets = append(g.offsets, len(text))
	return g
}

func (g lineIndex) position(offset int) (line, column int) {
	unit, _ := slices.BinarySearch(g.offsets, offset)
	line, _ = slices.BinarySearch(g.lines, unit+1)
	return line, unit - g.lines[line-1]
}

func (g lineIndex) offset(line, column int) int {
	return g.offsets[min(g.lines[min(line, len(g.lines))-1]+column, len(g.offsets)-1)]
}
