package userscope

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	user    = "/user.slice/user-1000.slice"
	manager = user + "/user@1000.service"
)

func TestOnlyAUsersSessionIsLeft(t *testing.T) {
	for membership, unit := range map[string]string{
		"0::" + user + "/session-3.scope\n":                      "",
		"0::" + manager + "/app.slice/app-a.slice/vte-1.scope\n": "vte-1.scope",
		"0::" + manager + "/app.slice/_cpu.service/tab 1\n":      "cpu.service",
	} {
		origin, err := find(t.TempDir(), membership, 1000)
		require.NoError(t, err, membership)
		assert.Equal(t, unit, origin.unit)
	}
	for membership, uid := range map[string]int{
		"0::/\n":                             1000,
		"0::/system.slice/sandbox.service\n": 1000,
		"0::" + user + "/session-3.scope\n":  100,
		"4:memory:" + user + "\n0::" + user + "/session-3.scope\n": 1000,
		"0::/user.slice/user-0.slice/session-1.scope\n":            0,
	} {
		_, err := find(t.TempDir(), membership, uid)
		assert.ErrorIs(t, err, ErrNoSession, membership)
	}
}

func TestALimitIsNeverLeftBehind(t *testing.T) {
	const own = manager + "/jobs.slice/a.scope"
	for _, c := range []struct{ file, value, refusal string }{
		{own + "/memory.max", "max\n", ""},
		{own + "/cpu.max", "max 100000\n", ""},
		{manager + "/memory.max", "4096\n", ""}, // the scope is beneath it too
		{own + "/memory.max", "4096\n", "memory.max of a.scope"},
		{own + "/cpu.max", "50000 100000\n", "cpu.max of a.scope"},
		{manager + "/jobs.slice/memory.high", "4096\n", "memory.high of jobs.slice"},
	} {
		mountPoint := t.TempDir()
		require.NoError(t, os.MkdirAll(filepath.Join(mountPoint, own), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(mountPoint, c.file), []byte(c.value), 0o600))
		if _, err := find(mountPoint, "0::"+own+"\n", 1000); c.refusal == "" {
			assert.NoError(t, err, c.file)
		} else {
			assert.ErrorContains(t, err, c.refusal)
		}
	}
}
