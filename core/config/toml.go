package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// keyError is a problem with the value at a path of keys.
type keyError struct {
	path    []string
	problem error
}

func (e *keyError) Error() string { return strings.Join(e.path, ".") + ": " + e.problem.Error() }

// wrapKey adds a key to the front of the path in a problem.
func wrapKey(key string, problem error) error {
	if inner, ok := errors.AsType[*keyError](problem); ok {
		return &keyError{append([]string{key}, inner.path...), inner.problem}
	}
	return &keyError{[]string{key}, problem}
}

// readTOML hands a file's root table to read, and gives any error its file and line.
func readTOML(path string, text []byte, read reader) error {
	root := map[string]any{}
	if err := toml.Unmarshal(text, &root); err != nil {
		line := 1
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ = syntax.Position()
		}
		return errorAt(path, line, fmt.Errorf(`not valid TOML (%s): write each key once, as key = "value"`, strings.TrimPrefix(err.Error(), "toml: ")))
	}
	err := read(root)
	if bad, ok := errors.AsType[*keyError](err); ok {
		return errorAt(path, lineOf(text, bad.path), bad)
	}
	return err
}

// lineOf finds the first line that defines a path of keys, a key beneath it, or an inline table that holds it.
func lineOf(text []byte, path []string) int {
	var parser unstable.Parser
	parser.Reset(text)
	var section []string
	for parser.NextExpression() {
		expression := parser.Expression()
		isHeader := expression.Kind != unstable.KeyValue
		var defined []string
		if !isHeader {
			defined = slices.Clone(section)
		}
		var place unstable.Range
		for parts := expression.Key(); parts.Next(); {
			defined, place = append(defined, string(parts.Node().Data)), parts.Node().Raw
		}
		if isHeader {
			section = defined
		}
		shared := min(len(defined), len(path))
		if slices.Equal(defined[:shared], path[:shared]) && (shared == len(path) || !isHeader) {
			return parser.Shape(place).Start.Line
		}
	}
	return 1
}
