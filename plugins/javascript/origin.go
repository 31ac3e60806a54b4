package main

import (
	"slices"
	"unicode/utf16"

	"github.com/go-sourcemap/sourcemap"
)

// origins maps offsets in what esbuild printed to offsets in the user's source.
type origins struct {
	mapping           *sourcemap.Consumer
	printed, original grid
}

func newOrigins(original, printed string, sourceMap []byte) (origins, error) {
	mapping, err := sourcemap.Parse("", sourceMap)
	return origins{mapping: mapping, printed: newGrid(printed), original: newGrid(original)}, err
}

func (o origins) of(offset int) int {
	_, _, line, column, found := o.mapping.Source(o.printed.position(offset))
	if !found {
		return 0
	}
	return o.original.offset(line, column)
}

// grid measures text as source maps do: lines from 1, and columns from 0 in UTF-16 units.
type grid struct {
	// offsets holds the byte offset of each unit, and lines the first unit of each line.
	offsets, lines []int
}

func newGrid(text string) grid {
	g := grid{lines: []int{0}}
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

func (g grid) position(offset int) (line, column int) {
	unit, _ := slices.BinarySearch(g.offsets, offset)
	line, _ = slices.BinarySearch(g.lines, unit+1)
	return line, unit - g.lines[line-1]
}

func (g grid) offset(line, column int) int {
	return g.offsets[min(g.lines[min(line, len(g.lines))-1]+column, len(g.offsets)-1)]
}
