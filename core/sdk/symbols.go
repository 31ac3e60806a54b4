package sdk

import (
	"path"
	"slices"
	"strings"
)

// Catalog lists dotted symbols, separated by spaces, under their capability. A symbol covers its members.
// The empty capability exempts members of a listed symbol.
type Catalog map[string]string

// Index gives a function that looks up a symbol's capability, which is empty if it has none.
func (c Catalog) Index() func(symbol string) string {
	index := map[string]string{}
	for capability, symbols := range c {
		for symbol := range strings.FieldsSeq(symbols) {
			index[symbol] = capability
		}
	}
	return func(symbol string) string {
		for ; symbol != ""; symbol = owner(symbol) {
			if capability, listed := index[symbol]; listed {
				return capability
			}
		}
		return ""
	}
}

// owner drops a symbol's last part.
func owner(symbol string) string { return symbol[:max(0, strings.LastIndexByte(symbol, '.'))] }

// Bounds that keep the following of aliases linear in the source.
const (
	maxCandidates = 32
	maxTextLength = 1024
)

// Value is what an expression may stand for, as far as the source shows.
type Value struct {
	// Symbols are dotted names from outside the source, such as subprocess.run.
	Symbols []string
	// Texts are string constants.
	Texts []string
	// Prefixes are the starts of strings whose rest is computed.
	Prefixes []string
}

// Or gives what either value may be.
func (v Value) Or(other Value) Value {
	return Value{union(v.Symbols, other.Symbols), union(v.Texts, other.Texts), union(v.Prefixes, other.Prefixes)}
}

func union(a, b []string) []string {
	a = slices.Clip(a)
	for _, item := range b {
		if len(a) < maxCandidates && len(item) <= maxTextLength && !slices.Contains(a, item) {
			a = append(a, item)
		}
	}
	return a
}

// Member gives the value's member of that name. canonical maps a symbol that has several names to one.
func (v Value) Member(name string, canonical func(string) string) Value {
	var members []string
	for _, symbol := range v.Symbols {
		members = append(members, canonical(symbol+"."+name))
	}
	return Value{Symbols: union(nil, members)}
}

// Is reports whether the value may be one of the symbols.
func (v Value) Is(symbols ...string) bool {
	return slices.ContainsFunc(symbols, func(symbol string) bool { return slices.Contains(v.Symbols, symbol) })
}

// Concat gives the string that is this value followed by the next.
func (v Value) Concat(next Value) Value {
	if len(v.Texts) != 1 || len(next.Texts)+len(next.Prefixes) != 1 || len(v.Texts[0]) > maxTextLength {
		return Value{Prefixes: union(v.Prefixes, v.Texts)}
	}
	if len(next.Texts) == 0 {
		return Value{Prefixes: union(v.Prefixes, []string{v.Texts[0] + next.Prefixes[0]})}
	}
	return Value{Texts: []string{v.Texts[0] + next.Texts[0]}, Prefixes: v.Prefixes}
}

// JoinPath gives the path that the parts make.
func JoinPath(parts []Value) Value {
	if len(parts) == 0 {
		return Value{}
	}
	joined := parts[0]
	for _, part := range parts[1:] {
		if len(joined.Texts) != 1 || joined.Texts[0] != "" && !strings.HasSuffix(joined.Texts[0], "/") {
			joined = joined.Concat(Value{Texts: []string{"/"}})
		}
		joined = joined.Concat(part)
	}
	return joined
}

// Paths gives the literal paths, and the folders of computed ones, that the value may be.
func (v Value) Paths() []string {
	paths := slices.Clone(v.Texts)
	for _, prefix := range v.Prefixes {
		// The computed part may turn "/" into "/tmp".
		if folder, _ := path.Split(prefix); folder != "" && folder != "/" {
			paths = append(paths, folder)
		}
	}
	return paths
}
