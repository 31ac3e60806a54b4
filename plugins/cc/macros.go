package main

import (
	"slices"
	"strings"
)

// These bound the work on one source. Past them, pasting is a finding whatever it makes.
const (
	maxPastes = 64
	maxParts  = 4
)

type macro struct {
	name       string
	parameters []string
	body       tokens
}

func newMacro(definition tokens) macro {
	m := macro{name: definition.name(0), body: definition[min(1, len(definition)):]}
	// In `#define A (b)` these are no parameters, but taking them for such only makes a paste more suspect.
	if end := slices.IndexFunc(m.body, func(t token) bool { return t.value == ")" }); m.body.are(0, "(") && end > 0 {
		m.parameters = []string{"__VA_ARGS__", "__VA_OPT__", ")"} // The last closes __VA_OPT__.
		for _, t := range m.body[:end] {
			if t.kind == word {
				m.parameters = append(m.parameters, t.value)
			}
		}
	}
	return m
}

// paste is a run of tokens that ## joins. An empty part stands for an argument.
type paste struct {
	parts  []string
	offset int
}

// pastes stops soon after maxPastes.
func (m macro) pastes() (found []paste) {
	part := func(i int) string {
		if slices.Contains(m.parameters, m.body[i].value) {
			return ""
		}
		return m.body[i].value
	}
	for start := 0; start < len(m.body) && len(found) <= maxPastes; start++ {
		// An argument of several tokens ends one paste and starts another.
		if !m.body.are(start+1, "##") || m.body.are(start-1, "##") && part(start) != "" {
			continue
		}
		parts := []string{part(start)}
		for i := start + 2; m.body.are(i-1, "##") && i < len(m.body) && len(found) <= maxPastes; i += 2 {
			if parts = append(parts, part(i)); part(i) == "" || !m.body.are(i+1, "##") {
				found = append(found, paste{slices.Clone(parts), m.body[start+1].offset})
			}
		}
	}
	return found
}

// suspectPastes gives the offset of each ## that could make a watched name from the source's tokens. So i##_end is
// harmless, and sys##tem is not.
func (u unit) suspectPastes() (offsets []int) {
	p := paster{anyToken: !u.alone, canMake: map[string]bool{}}
	for _, m := range u.macros {
		for _, paste := range m.pastes() {
			if p.pastes = append(p.pastes, paste); len(p.pastes) > maxPastes || len(paste.parts) > maxParts {
				return []int{paste.offset}
			}
		}
	}
	if len(p.pastes) == 0 {
		return nil
	}
	for _, g := range u.groups {
		for _, t := range g.tokens {
			p.canMake[t.value] = true
		}
	}
	for _, paste := range p.pastes {
		for name := range watched() {
			if p.joins(paste.parts, name, name) {
				offsets = append(offsets, paste.offset)
				break
			}
		}
	}
	return offsets
}

// paster works out which names a source's macros could make.
type paster struct {
	pastes []paste
	// anyToken is true if other files can supply arguments.
	anyToken bool
	canMake  map[string]bool
}

// joins reports whether the parts can be joined to rest, which is an end of the whole name.
func (p paster) joins(parts []string, rest, whole string) bool {
	if len(parts) == 0 {
		return rest == ""
	}
	if parts[0] != "" {
		after, found := strings.CutPrefix(rest, parts[0])
		return found && p.joins(parts[1:], after, whole)
	}
	// An argument that is the whole name is seen where it is written.
	for n := range min(len(rest), len(whole)-1) + 1 {
		if (n == 0 || p.makes(rest[:n])) && p.joins(parts[1:], rest[n:], whole) {
			return true
		}
	}
	return false
}

// makes reports whether an argument could be the name.
func (p paster) makes(name string) bool {
	possible, known := p.canMake[name]
	if !known {
		possible = p.anyToken || slices.ContainsFunc(p.pastes, func(paste paste) bool { return p.joins(paste.parts, name, name) })
		p.canMake[name] = possible
	}
	return possible
}
