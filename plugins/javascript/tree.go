package main

import (
	"bytes"
	"reflect"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"
)

// locatedNode is a node of the syntax tree, with its offset in the code.
type locatedNode struct {
	node, parent js.INode
	offset       int
}

// parseCode lists the nodes of code that esbuild printed without comments, in order.
func parseCode(code []byte) ([]locatedNode, error) {
	start := 0
	if bytes.HasPrefix(code, []byte("#!")) {
		start = bytes.IndexByte(code, '\n') + 1
	}
	tree, err := js.Parse(parse.NewInputBytes(bytes.Clone(code[start:])), js.Options{})
	if err != nil {
		// Only as the body of a function may a CommonJS file return.
		if tree, _ = js.Parse(parse.NewInputBytes(bytes.Clone(code[start:])), js.Options{Inline: true}); tree == nil {
			return nil, err
		}
	}
	p := nodeLocator{code: code, cursor: start}
	p.walk(reflect.ValueOf(&tree.BlockStmt), nil)
	return p.nodes, nil
}

// nodeLocator supplies the offsets that the parser doesn't keep. It meets names and literals in the order of the code,
// and only keywords and punctuation lie between them, so each is the next occurrence of its text.
type nodeLocator struct {
	code   []byte
	cursor int
	nodes  []locatedNode
	// The nodes from this index on have met no text yet.
	unplaced int
}

// walk goes through a node's fields, which unlike js.Walk follow the order of the code.
func (p *nodeLocator) walk(v reflect.Value, parent js.INode) {
	switch v.Kind() {
	case reflect.Interface:
		p.walk(v.Elem(), parent)
	case reflect.Pointer:
		if !v.IsNil() {
			p.walk(v.Elem(), parent)
		}
	case reflect.Slice:
		if v.Type().Elem().Kind() == reflect.Uint8 {
			p.advancePast(v.Bytes())
			return
		}
		for i := range v.Len() {
			p.walk(v.Index(i), parent)
		}
	case reflect.Struct:
		if !v.CanAddr() {
			addressable := reflect.New(v.Type()).Elem()
			addressable.Set(v)
			v = addressable
		}
		if node, isNode := v.Addr().Interface().(js.INode); isNode {
			p.nodes = append(p.nodes, locatedNode{node: node, parent: parent, offset: p.cursor})
			parent = node
		}
		if !p.walkIrregular(v.Addr().Interface()) {
			for i := range v.NumField() {
				p.walk(v.Field(i), parent)
			}
		}
	default:
	}
}

// walkIrregular handles the nodes whose fields don't match the code.
func (p *nodeLocator) walkIrregular(node any) bool {
	switch n := node.(type) {
	case *js.Scope:
	case *js.Var:
		p.advancePast(n.Data)
	case *js.ImportStmt:
		p.advancePast(n.Module)
	case *js.ExportStmt:
		p.advancePast(n.Module)
		p.walk(reflect.ValueOf(n.Decl), n)
	case *js.DoWhileStmt:
		p.walk(reflect.ValueOf(n.Body), n)
		p.walk(reflect.ValueOf(n.Cond), n)
	case *js.Property:
		if !isShorthand(n.Name, n.Value) {
			return false
		}
		p.walk(reflect.ValueOf(n.Value), n)
		p.walk(reflect.ValueOf(n.Init), n)
	case *js.BindingObjectItem:
		if !isShorthand(n.Key, n.Value.Binding) {
			return false
		}
		p.walk(reflect.ValueOf(&n.Value), n)
	default:
		return false
	}
	return true
}

func isShorthand(key *js.PropertyName, value js.INode) bool {
	variable, isVariable := value.(*js.Var)
	return isVariable && key != nil && key.IsIdent(variable.Data)
}

func (p *nodeLocator) advancePast(text []byte) {
	for from := p.cursor; len(text) > 0; from++ {
		i := bytes.Index(p.code[from:], text)
		if i < 0 {
			return
		}
		from += i
		if end := from + len(text); !p.splitsWord(from) && !p.splitsWord(end) {
			for ; p.unplaced < len(p.nodes); p.unplaced++ {
				p.nodes[p.unplaced].offset = from
			}
			p.cursor = end
			return
		}
	}
}

func (p *nodeLocator) splitsWord(offset int) bool {
	return offset > 0 && offset < len(p.code) &&
		js.IsIdentifierContinue(p.code[offset-1:offset]) && js.IsIdentifierContinue(p.code[offset:offset+1])
}
