package sdk

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

// A report keeps at most this many entries of each kind.
const (
	maxSyntaxErrors = 20
	maxRepeats      = 50
)

// Report gathers facts by byte offset, in any order. Its zero value is ready for use.
type Report struct {
	errors, findings, mentions []entry
	imports                    []string
	importSites                []entry
	uninspected                *entry
}

type entry struct {
	offset           int
	capability, text string
}

// SyntaxError records that the source is wrong at offset.
func (r *Report) SyntaxError(offset int, message string) {
	r.errors = append(r.errors, entry{offset: offset, text: message})
}

// Uninspected records that the facts are incomplete from offset on, although the source may be valid.
func (r *Report) Uninspected(offset int, reason string) {
	r.uninspected = &entry{offset: offset, text: reason}
}

// Import records the top-level name of an imported module.
func (r *Report) Import(name string) { r.imports = append(r.imports, validText(name)) }

// ImportAt is like Import, and lets a denial give the import's line.
func (r *Report) ImportAt(offset int, name string) {
	r.Import(name)
	r.importSites = append(r.importSites, entry{offset: offset, text: validText(name)})
}

// Use records a finding, unless capability is empty.
func (r *Report) Use(offset int, capability, symbol string) {
	if capability != "" {
		r.findings = append(r.findings, entry{offset, capability, symbol})
	}
}

// Mention is like Use, for an import or alias of a dotted symbol. It is dropped if the symbol or one of its members is
// also used.
func (r *Report) Mention(offset int, capability, symbol string) {
	if capability != "" {
		r.mentions = append(r.mentions, entry{offset, capability, symbol})
	}
}

// Path records a literal that is used as a path, if it leads outside the box.
func (r *Report) Path(offset int, literal string) {
	if OutsideBox(literal) {
		r.Use(offset, Filesystem, literal)
	}
}

// Facts gives what was recorded in the order of the source, with lines and columns.
func (r *Report) Facts(source []byte) *Facts {
	facts := &Facts{Imports: slices.Compact(slices.Sorted(slices.Values(r.imports)))}
	at := cursor{source: source}
	problems := inOrder(r.errors)
	if r.uninspected != nil {
		facts.Uninspected, problems = validText(r.uninspected.text), []entry{*r.uninspected}
	}
	for _, e := range problems[:min(len(problems), maxSyntaxErrors)] {
		line, column := at.advance(e.offset)
		facts.SyntaxErrors = append(facts.SyntaxErrors, &SyntaxError{Message: validText(e.text), Line: line, Column: column})
	}
	at = cursor{source: source}
	repeats := map[entry]int{}
	for _, e := range inOrder(slices.Concat(r.findings, r.unusedMentions())) {
		key := entry{capability: e.capability, text: e.text}
		if repeats[key]++; repeats[key] <= maxRepeats {
			line, column := at.advance(e.offset)
			facts.Findings = append(facts.Findings, &Finding{Capability: e.capability, Symbol: validText(e.text), Line: line, Column: column})
		}
	}
	at = cursor{source: source}
	seen := map[string]bool{}
	for _, e := range inOrder(r.importSites) {
		if !seen[e.text] {
			line, _ := at.advance(e.offset)
			facts.ImportSites, seen[e.text] = append(facts.ImportSites, &ImportSite{Name: e.text, Line: line}), true
		}
	}
	return facts
}

func (r *Report) unusedMentions() []entry {
	used := map[entry]bool{}
	for _, e := range r.findings {
		if e.capability == Filesystem {
			continue
		}
		for symbol := e.text; symbol != ""; symbol = owner(symbol) {
			used[entry{capability: e.capability, text: symbol}] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(r.mentions), func(e entry) bool {
		return used[entry{capability: e.capability, text: e.text}]
	})
}

func inOrder(entries []entry) []entry {
	return slices.Compact(slices.SortedFunc(slices.Values(entries), func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.offset, b.offset), cmp.Compare(a.capability, b.capability), cmp.Compare(a.text, b.text))
	}))
}

// validText makes text fit for the protocol, whose strings must be UTF-8.
func validText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// cursor turns rising offsets into lines and columns in one pass over the source.
type cursor struct {
	source       []byte
	offset       int
	line, column uint32
}

func (c *cursor) advance(offset int) (line, column uint32) {
	for c.offset < min(offset, len(c.source)) {
		r, size := utf8.DecodeRune(c.source[c.offset:])
		c.offset += size
		c.column++
		if r == '\n' {
			c.line, c.column = c.line+1, 0
		}
	}
	return c.line + 1, c.column + 1
}
