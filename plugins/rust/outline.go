package main

import (
	"cmp"
	"slices"
)

// maxDepth bounds the nesting of braces and the length of an imported path, and so the cost of looking a name up.
const maxDepth = 1000

// outline is a source's declarations. They are gathered first, because in Rust their order does not matter.
type outline struct {
	tokens
	// scopes has each token's scope, or nil for those of an import.
	scopes  []*scope
	imports []importedPath
	// tooDeep is the token at which maxDepth was passed, if it was.
	tooDeep *token
}

// importedPath is a leaf of a use tree.
type importedPath struct {
	path   []string
	scope  *scope
	offset int
}

func newOutline(ts tokens) *outline {
	o := &outline{tokens: ts, scopes: make([]*scope, len(ts))}
	current, depth := newScope(nil, true), 0
	for i := 0; i < len(ts) && o.tooDeep == nil; i++ {
		switch {
		case ts.are(i, "use") && !ts.are(i+1, "<"):
			i = o.useTree(i+1, nil, current, depth) - 1
			continue
		case ts.are(i, "extern", "crate"):
			i = o.useTree(i+2, []string{""}, current, depth) - 1
			continue
		case ts.are(i, "{"):
			isModule := ts.are(i-2, "mod")
			if current, depth = newScope(current, isModule), depth+1; isModule {
				current.parent.items[ts.name(i-1)] = resolution{found: true, module: current}
			}
			if depth > maxDepth {
				o.tooDeep = &ts[i]
			}
		case ts.are(i, "}") && depth > 0:
			current, depth = current.parent, depth-1
		case ts.at(i).kind == word && slices.Contains([]string{"mod", "struct", "enum", "trait", "type"}, ts[i].value):
			current.items[ts.name(i+1)] = resolution{found: true}
		}
		o.scopes[i] = current
	}
	return o
}

// useTree reads such as a::{b as c, d::*}, and gives the index after it.
func (o *outline) useTree(i int, prefix []string, s *scope, depth int) int {
	start := i
	written, i := o.path(i)
	if len(prefix) > 0 && slices.Equal(written, []string{"self"}) {
		written = nil
	}
	path := slices.Concat(prefix, written)
	if o.are(i, "::") {
		i++
	}
	switch {
	case max(depth, len(path)) > maxDepth:
		o.tooDeep = new(o.at(start - 1))
		return len(o.tokens)
	case o.are(i, "{"):
		for o.are(i, "{") || o.are(i, ",") {
			i = o.useTree(i+1, path, s, depth+1)
		}
		if o.are(i, "}") {
			i++
		}
		return i
	case i == start && !o.are(i, "*"), len(path) == 0:
		return i
	case o.are(i, "*"):
		s.globs, i = append(s.globs, path), i+1
	case o.are(i, "as"):
		s.uses[cmp.Or(o.name(i+1), "_")], i = path, i+2
	default:
		s.uses[path[len(path)-1]] = path
	}
	o.imports = append(o.imports, importedPath{path, s, o.at(start).offset})
	return i
}
