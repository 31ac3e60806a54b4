package compiled

import (
	"testing"

	"sandbox/e2e/rig"
)

func TestTheCompilerDecidesWhatIsASyntaxError(t *testing.T) {
	rig.Each(t, rig.NativeTargets()[:1], func(t *testing.T, s *rig.Sandbox) {
		useGo(t, s)
		useRust(t, s)
		s.Configure(t, "mode = 'code_only'")
		s.RunCases(t, []rig.Case{
			{Name: "go", Request: goMain("", "x := := 1"), Status: "compile_error", Message: "^Line 2: expected operand"},
			{Name: "rust", Request: rustMain("let x = ;"), Status: "compile_error", Message: "^Line 2: expected expression"},
			{Name: "valid rust", Request: rustMain("stringify!(~);"), Status: "denied", Message: "it is valid, but"},
		})
	})
}
