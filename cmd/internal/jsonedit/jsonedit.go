// Package jsonedit changes values in a JSON document. All other bytes stay, and new ones follow the document's layout.
package jsonedit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/tailscale/hujson"
)

// Path leads from the root to a value, by keys and int indexes.
type Path []any

// To extends a path.
func (p Path) To(steps ...any) Path { return slices.Concat(p, steps) }

// Document is a JSON object.
type Document struct {
	root    hujson.Value
	lineEnd string
	// indent is one level's, and empty if the document is all on one line.
	indent string
}

// Parse takes strict JSON, or blank text for an empty object.
func Parse(text []byte, lineEnd string) (*Document, error) {
	if len(bytes.TrimSpace(text)) == 0 {
		text = []byte("{}" + lineEnd)
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
		return nil, fmt.Errorf("line %d is not valid JSON (%w)", 1+bytes.Count(text[:max(0, syntax.Offset-1)], []byte("\n")), syntax)
	}
	root, err := hujson.Parse(bytes.Clone(text))
	if err != nil {
		return nil, err
	}
	object, ok := root.Value.(*hujson.Object)
	if !ok {
		return nil, errors.New("it is not a JSON object")
	}
	d := &Document{root: root, lineEnd: lineEnd, indent: "  "}
	if len(object.Members) > 0 {
		d.indent, _ = indentOf(object.Members[0].Name.BeforeExtra)
	}
	return d, nil
}

// Text returns the document as it now is.
func (d *Document) Text() []byte { return d.root.Pack() }

// Raw returns a value as it is written, or nil if there is none.
func (d *Document) Raw(path Path) json.RawMessage {
	if value := d.find(path); value != nil {
		return hujson.Value{Value: value.Value}.Pack()
	}
	return nil
}

// Get decodes a value, and reports whether there is one that fits the target.
func (d *Document) Get(path Path, target any) bool { return json.Unmarshal(d.Raw(path), target) == nil }

// Len counts the items of a list or object.
func (d *Document) Len(path Path) int { return len(starts(d.find(path))) }

// Set writes a value unless an equal one is there, and makes the objects on the way. Those that exist must be objects.
func (d *Document) Set(path Path, value any) {
	parent, last := path[:len(path)-1], path[len(path)-1]
	switch existing := d.find(path); {
	case existing != nil:
		var have, want any
		if !d.Get(path, &have) || json.Unmarshal(encode(value, "", ""), &want) != nil || !reflect.DeepEqual(have, want) {
			existing.Value = d.render(value, starts(d.find(parent))[index(d.find(parent), last)].BeforeExtra)
		}
	case d.find(parent) == nil:
		d.Set(parent, map[string]any{last.(string): value})
	default:
		object := d.find(parent).Value.(*hujson.Object)
		before, afterColon := d.makeRoom(parent, &object.AfterExtra), hujson.Extra(" ")
		if n := len(object.Members); n > 0 {
			afterColon = object.Members[n-1].Value.BeforeExtra
		}
		object.Members = append(object.Members, hujson.ObjectMember{
			Name:  hujson.Value{BeforeExtra: before, Value: hujson.String(last.(string))},
			Value: hujson.Value{BeforeExtra: afterColon, Value: d.render(value, before)},
		})
	}
}

// Append adds an item to a list, which it makes if need be.
func (d *Document) Append(path Path, item any) {
	if d.find(path) == nil {
		d.Set(path, []any{item})
		return
	}
	list := d.find(path).Value.(*hujson.Array)
	before := d.makeRoom(path, &list.AfterExtra)
	list.Elements = append(list.Elements, hujson.Value{BeforeExtra: before, Value: d.render(item, before)})
}

// Remove takes a value out, if it is there.
func (d *Document) Remove(path Path) {
	parent := d.find(path[:len(path)-1])
	i := index(parent, path[len(path)-1])
	if i < 0 {
		return
	}
	if items := starts(parent); i == 0 && len(items) > 1 {
		items[1].BeforeExtra = items[0].BeforeExtra
	}
	// Space after the last item would be written with a comma.
	switch container := parent.Value.(type) {
	case *hujson.Object:
		if container.Members = slices.Delete(container.Members, i, i+1); len(container.Members) > 0 {
			container.Members[len(container.Members)-1].Value.AfterExtra = nil
		}
	case *hujson.Array:
		if container.Elements = slices.Delete(container.Elements, i, i+1); len(container.Elements) > 0 {
			container.Elements[len(container.Elements)-1].AfterExtra = nil
		}
	}
}

// Pad sets the space between the brackets of an empty list or object.
func (d *Document) Pad(path Path, space string) {
	switch container := d.find(path).Value.(type) {
	case *hujson.Object:
		container.AfterExtra = hujson.Extra(space)
	case *hujson.Array:
		container.AfterExtra = hujson.Extra(space)
	}
}

func (d *Document) find(path Path) *hujson.Value {
	value := &d.root
	for _, step := range path {
		i := index(value, step)
		if i < 0 {
			return nil
		}
		switch container := value.Value.(type) {
		case *hujson.Object:
			value = &container.Members[i].Value
		case *hujson.Array:
			value = &container.Elements[i]
		}
	}
	return value
}

// index is -1 for a step that leads nowhere. Of a repeated key the last counts, as it does in JavaScript.
func index(container *hujson.Value, step any) int {
	for i, item := range slices.Backward(starts(container)) {
		if container.Value.Kind() == '[' && step == i || container.Value.Kind() == '{' && step == item.Value.(hujson.Literal).String() {
			return i
		}
	}
	return -1
}

// starts returns what each item begins with: the elements of a list, or the keys of an object.
func starts(value *hujson.Value) (items []*hujson.Value) {
	if value == nil {
		return nil
	}
	switch container := value.Value.(type) {
	case *hujson.Object:
		for i := range container.Members {
			items = append(items, &container.Members[i].Name)
		}
	case *hujson.Array:
		for i := range container.Elements {
			items = append(items, &container.Elements[i])
		}
	}
	return items
}
