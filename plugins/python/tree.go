package main

import (
	"fmt"

	sitter "github.com/tree-sitter/go-tree-sitter"
	grammar "github.com/tree-sitter/tree-sitter-python/bindings/go"
)

// maxDepth is beyond what CPython compiles.
const maxDepth = 20_000

// node is a copy of a tree-sitter node. Each question to the original is a call into C, and some are linear.
type node struct {
	kind, field    string
	start, end     int
	named, missing bool
	parent         *node
	children       []*node
	// decoded is the name or string that the toolchain's parser read, which stands in for the source's text.
	decoded *string
}

// child gives the first child in that field, or nil. A nil node has no children.
func (n *node) child(field string) *node {
	if n != nil {
		for _, child := range n.children {
			if child.field == field {
				return child
			}
		}
	}
	return nil
}

// parts gives the children that are not punctuation or keywords.
func (n *node) parts() []*node {
	var parts []*node
	if n != nil {
		for _, child := range n.children {
			if child.named {
				parts = append(parts, child)
			}
		}
	}
	return parts
}

func (n *node) is(kind string) bool { return n != nil && n.kind == kind }

func (n *node) text(source []byte) string {
	if n == nil {
		return ""
	}
	if n.decoded != nil {
		return *n.decoded
	}
	return string(source[n.start:n.end])
}

// walk visits n and all beneath it, in the order of the source.
func (n *node) walk(visit func(*node)) {
	visit(n)
	for _, child := range n.children {
		child.walk(visit)
	}
}

// tooDeepError is the offset at which the tree passes maxDepth.
type tooDeepError int

func (e tooDeepError) Error() string { return fmt.Sprintf("nested too deeply at byte %d", int(e)) }

// parse gives the source's tree, without comments.
func parse(source []byte) (*node, error) {
	parser := sitter.NewParser()
	defer parser.Close()
	if err := parser.SetLanguage(sitter.NewLanguage(grammar.Language())); err != nil {
		return nil, err
	}
	// The binding keeps a copy of every piece that it reads, and Parse would hand it all the rest each time.
	const piece = 1024
	tree := parser.ParseWithOptions(func(offset int, _ sitter.Point) []byte {
		return source[min(offset, len(source)):min(offset+piece, len(source))]
	}, nil, nil)
	defer tree.Close()
	cursor := tree.Walk()
	defer cursor.Close()
	return (&copier{cursor: cursor, kinds: map[uint16]*node{}}).copy(nil, 0)
}

type copier struct {
	cursor *sitter.TreeCursor
	// kinds holds a node of each kind that was met, to save asking about it again.
	kinds map[uint16]*node
}

func (c *copier) copy(parent *node, depth int) (*node, error) {
	cursor := c.cursor
	original := cursor.Node()
	n := &node{parent: parent, field: cursor.FieldName(), start: int(original.StartByte()), end: int(original.EndByte())}
	if id := original.KindId(); c.kinds[id] != nil {
		n.kind, n.named = c.kinds[id].kind, c.kinds[id].named
	} else {
		n.kind, n.named, c.kinds[id] = original.Kind(), original.IsNamed(), n
	}
	n.missing = n.start == n.end && original.IsMissing()
	if depth > maxDepth {
		return nil, tooDeepError(n.start)
	}
	if !cursor.GotoFirstChild() {
		return n, nil
	}
	for more := true; more; more = cursor.GotoNextSibling() {
		child, err := c.copy(n, depth+1)
		if err != nil {
			return nil, err
		}
		if child.kind != "comment" && child.kind != "line_continuation" {
			n.children = append(n.children, child)
		}
	}
	cursor.GotoParent()
	return n, nil
}
