package install

import (
	"slices"

	"sandbox/core"
)

// bashRule, among the denied, makes Claude Code offer Grep and Glob. While it has Bash, it searches with that alone.
const bashRule = "Bash"

// NeedsSearchTools reports whether the hook passes Grep and Glob but not Bash.
func NeedsSearchTools(s core.Settings) bool {
	return s.Mode == core.Restrictive && !slices.Contains(s.Rules.AlwaysAllow, "Bash")
}

// setSearchTools leaves alone a rule that the user wrote.
func (s *settings) setSearchTools(wanted bool) error {
	switch i := s.index(denyPath, bashRule); {
	case wanted && i < 0:
		if err := s.prepareContainer(denyPath, '['); err != nil {
			return err
		}
		s.doc.Append(denyPath, bashRule)
		s.receipt.DeniedBash = true
	case !wanted:
		s.removeBashRule()
	}
	return nil
}

func (s *settings) removeBashRule() {
	if i := s.index(denyPath, bashRule); i >= 0 && s.receipt.DeniedBash {
		s.doc.Remove(denyPath.To(i))
		s.prune(denyPath)
	}
	s.receipt.DeniedBash = false
}
