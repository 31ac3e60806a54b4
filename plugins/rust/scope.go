package main

import "sandbox/core/sdk"

// scope is a module or a block. It knows the names that can start a path.
type scope struct {
	parent *scope
	// module is the scope itself, or the module that a block is in.
	module *scope
	// items are declared here; uses and globs are paths as written.
	items map[string]resolution
	uses  map[string][]string
	globs [][]string
	// texts are the strings that constants and variables start as.
	texts map[string]sdk.Value
}

// resolution is what a path stands for.
type resolution struct {
	found bool
	// symbol is the dotted name of something in the standard library.
	symbol string
	// module is set for a module that is written out in the source.
	module *scope
}

func newScope(parent *scope, isModule bool) *scope {
	s := &scope{parent: parent, items: map[string]resolution{}, uses: map[string][]string{}, texts: map[string]sdk.Value{}}
	if s.module = s; !isModule {
		s.module = parent.module
	}
	return s
}

func (s *scope) resolve(path []string) resolution {
	if len(path) == 0 {
		return resolution{}
	}
	m := s.lookUp(path[0])
	if path[0] == "" && len(path) > 1 {
		m, path = crate(path[1]), path[1:]
	}
	for _, name := range path[1:] {
		switch {
		case m.module != nil:
			m = m.module.member(name)
		case m.symbol != "":
			m.symbol += "." + name
		}
	}
	return m
}

// lookUp goes past modules, which Rust does only after `use super::*`. Code that compiles means the same either way.
func (s *scope) lookUp(name string) resolution {
	for ; s != nil; s = s.parent {
		if m := s.member(name); m.found {
			return m
		}
	}
	return crate(name)
}

func crate(name string) resolution {
	if name == "std" || name == "core" {
		return resolution{found: true, symbol: "std"}
	}
	return resolution{}
}

func (s *scope) member(name string) resolution {
	switch {
	case name == "self", name == "crate" && s.parent == nil:
		return resolution{found: true, module: s.module}
	case name == "super" && s.module.parent != nil:
		return resolution{found: true, module: s.module.parent.module}
	}
	m, known := s.items[name]
	if !known && (s.uses[name] != nil || len(s.globs) > 0) {
		s.items[name] = resolution{} // an import that leads back to itself ends here
		m = s.imported(name)
		s.items[name] = m
	}
	return m
}

func (s *scope) imported(name string) resolution {
	if path := s.uses[name]; path != nil {
		m := s.resolve(path)
		m.found = true
		return m
	}
	for _, glob := range s.globs {
		switch from := s.resolve(glob); {
		case from.module != nil && from.module.member(name).found:
			return from.module.member(name)
		case from.symbol != "" && listedPaths()[from.symbol+"."+name]:
			return resolution{found: true, symbol: from.symbol + "." + name}
		}
	}
	return resolution{}
}

func (s *scope) text(name string) sdk.Value {
	for ; s != nil; s = s.parent {
		if value, found := s.texts[name]; found {
			return value
		}
	}
	return sdk.Value{}
}
