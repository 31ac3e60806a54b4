package policy

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

const denyAll = "package sandbox.code\ndeny contains \"Not today.\""

func TestChangesApplyToTheNextCall(t *testing.T) {
	rig.Each(t, rig.NativeTargets(), func(t *testing.T, s *rig.Sandbox) {
		expect := func(status, message string) {
			t.Helper()
			result := s.Run(t, rig.Python("import os"))
			rig.RequireStatus(t, status, result)
			assert.Contains(t, result.Message, message)
		}
		expect("ok", "")
		path := s.Write(t, s.State+"/policies/mine.rego", denyAll)
		expect("denied", "Not today.")
		s.Write(t, path, "package sandbox.code\nask contains \"Are you sure?\"")
		expect("pending_approval", "Are you sure?")
		s.Write(t, path, "package sandbox.cod\ndeny contains \"Not today.\"")
		expect("denied", path+":2")
		require.NoError(t, os.Remove(path))
		expect("ok", "")
		s.Configure(t, "mode = 'restrictive'")
		expect("denied", "restrictive mode")
	})
}

func TestDoctorChecksPoliciesButIsNotBoundByThem(t *testing.T) {
	t.Parallel()
	a := rig.NewAccount(t, rig.Ordinary())
	a.NeedNative(t)
	path := a.Write(t, a.State+"/policies/mine.rego", denyAll)
	out := a.CLI(t, "doctor")
	assert.Zero(t, out.ExitCode, out.Stdout)
	assert.Regexp(t, `ok +policies +`+path, out.Stdout)

	a.Write(t, path, denyAll+"\n]")
	a.Configure(t, "[policy]\nallow_uninspected = ['bash', 'pyton']")
	out = a.CLI(t, "doctor")
	assert.Regexp(t, `FAILED +config +policy.allow_uninspected has "pyton".*python`, out.Stdout)
	assert.NotContains(t, out.Stdout, `has "bash"`)
	assert.Equal(t, 1, out.ExitCode)
	assert.Regexp(t, `FAILED +policies +`+path+":3", out.Stdout)
	assert.Regexp(t, `ok +python`, out.Stdout)
}
