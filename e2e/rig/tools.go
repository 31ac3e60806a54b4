package rig

import "testing"

// NeedPython is [Need] for modules of the account's python3. It imports none, as some take seconds.
func (a *Account) NeedPython(t *testing.T, modules ...string) {
	t.Helper()
	for _, module := range modules {
		found := a.Exec(t, "", "python3", "-c", "import importlib.util as u, sys; assert u.find_spec(sys.argv[1]).origin", module)
		Need(t, found.ExitCode == 0, "python3-"+module)
	}
}

// NeedPrograms is [Need] for programs that the account can run.
func (a *Account) NeedPrograms(t *testing.T, programs ...string) {
	t.Helper()
	for _, program := range programs {
		Need(t, a.Exec(t, "", program, "--version").ExitCode == 0, program+" that every user can run")
	}
}
