package main

import (
	_ "embed"
	"encoding/json"
	"fmt"

	"sandbox/core/sdk"
)

//go:embed parser/parse.py
var parserSource []byte

func toolchainParser() *sdk.Parser {
	return &sdk.Parser{Program: &sdk.File{Path: "parse.py", Content: parserSource}, Conclusive: true}
}

// row is a node as parser/parse.py prints it. Its parent is an earlier row.
type row struct {
	Parent int     `json:"p"`
	Kind   string  `json:"k"`
	Field  string  `json:"f"`
	Start  int     `json:"s"`
	End    int     `json:"e"`
	Text   *string `json:"t"`
}

// decodeTree reads the toolchain's tree of a source that has size bytes.
func decodeTree(parsed []byte, size int) (*node, error) {
	var rows []row
	if err := json.Unmarshal(parsed, &rows); err != nil || len(rows) == 0 {
		return nil, fmt.Errorf("the toolchain's parser printed no tree: %.80q", parsed)
	}
	nodes := make([]node, len(rows))
	for i, r := range rows {
		start := min(max(r.Start, 0), size)
		nodes[i] = node{kind: r.Kind, field: r.Field, start: start, end: min(max(r.End, start), size), named: true, decoded: r.Text}
		if i == 0 {
			continue
		}
		if r.Parent < 0 || r.Parent >= i {
			return nil, fmt.Errorf("node %d of the toolchain's tree has no parent", i)
		}
		parent := &nodes[r.Parent]
		nodes[i].parent, parent.children = parent, append(parent.children, &nodes[i])
	}
	return &nodes[0], nil
}
