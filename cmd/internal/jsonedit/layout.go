package jsonedit

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/tailscale/hujson"
)

// indentOf returns the indentation that the space before an item ends with, if the item starts a line.
func indentOf(before hujson.Extra) (indent string, ownLine bool) {
	i := bytes.LastIndexByte(before, '\n')
	if i < 0 {
		return "", false
	}
	return string(before[i+1:]), true
}

// makeRoom returns the space to put before a container's next item. It opens an empty container onto several lines.
func (d *Document) makeRoom(container Path, beforeClose *hujson.Extra) hujson.Extra {
	if items := starts(d.find(container)); len(items) > 0 {
		return items[len(items)-1].BeforeExtra
	}
	if d.indent == "" {
		return nil
	}
	*beforeClose = hujson.Extra(d.lineEnd + strings.Repeat(d.indent, len(container)))
	return hujson.Extra(string(*beforeClose) + d.indent)
}

// render lays a value out for an item with the given space before it.
func (d *Document) render(value any, before hujson.Extra) hujson.ValueTrimmed {
	text := encode(value, "", "")
	if prefix, ownLine := indentOf(before); ownLine {
		text = bytes.ReplaceAll(encode(value, prefix, d.indent), []byte("\n"), []byte(d.lineEnd))
	}
	parsed, _ := hujson.Parse(text) // it is JSON
	return parsed.Value
}

func encode(value any, prefix, indent string) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(prefix, indent)
	if err := encoder.Encode(value); err != nil {
		panic(err) // only a type that JSON can't hold fails, which is the caller's bug
	}
	return text.Bytes()
}
