package rig

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// Exception is a way in which the landlock backend differs: a row of the table in docs/backends.md.
type Exception struct {
	Topic string
	// Symptom is a pattern for what a program that relies on the difference prints there, on stdout and then stderr.
	Symptom string
}

// The exceptions.
var (
	TemporaryFolders = &Exception{"Temporary folders", `/(tmp|dev/shm)/\w+'?: Permission denied|(?s:SemLock.*PermissionError)`}
	Sockets          = &Exception{"Sockets", `PermissionError|gaierror`}
	Identity         = &Exception{"Identity", `cannot find name for user ID|uv_os_get_passwd`}
	FileModes        = &Exception{"File modes", `\./tool: Permission denied`}
	ProcFS           = &Exception{"/proc", `/proc/.*Permission denied|Permission denied: ./proc/`}
	HostNames        = &Exception{"The host's file names", `^True\n$`}
	Sessions         = &Exception{"Process groups", `setsid failed: Operation not permitted`}

	Exceptions = []*Exception{TemporaryFolders, Sockets, Identity, FileModes, ProcFS, HostNames, Sessions}
)

// HasNamespaces is true for the backends that have no exceptions.
func (s *Sandbox) HasNamespaces() bool { return s.Target.Backend != "landlock" }

// Excepted reports whether an exception, which may be nil, applies to the target. If so, the result must show it.
func (s *Sandbox) Excepted(t *testing.T, e *Exception, result Result) bool {
	t.Helper()
	if e == nil || s.HasNamespaces() {
		return false
	}
	assert.Regexp(t, e.Symptom, result.Stdout+result.Stderr, "not as the manual says under %q", e.Topic)
	return true
}
