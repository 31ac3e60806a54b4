package system

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"

	"sandbox/core"
)

const guestName = "sandbox-guest"

// findInstallDir resolves [Options.InstallDir]. A folder that the caller names need only exist: the calls that
// need a guest or a plugin report a missing one.
func findInstallDir(named string) (string, error) {
	if named != "" {
		if _, err := os.Stat(named); err != nil {
			return "", core.Errorf(core.ErrUnavailable, "can't use Options.InstallDir (%w): name the folder that contains %s and the plugins", err, guestName)
		}
		return filepath.Abs(named)
	}
	self, _ := os.Executable()
	if dir := dirWithGuest(self); dir != "" {
		return dir, nil
	}
	command, err := exec.LookPath("sandbox")
	if err != nil {
		command = "" // LookPath also returns a match in the current folder, which must not be trusted.
	}
	if dir := dirWithGuest(command); dir != "" {
		return dir, nil
	}
	return "", core.Errorf(core.ErrUnavailable, "can't find %s beside this program or beside %s: install sandbox and add it to PATH, "+
		"or set Options.InstallDir to the folder that contains %[1]s and the plugins", guestName, cmp.Or(command, "a sandbox command on PATH"))
}

// dirWithGuest returns the folder that a program is really in, after links, or "" if the guest is not there.
func dirWithGuest(program string) string {
	if program == "" {
		return ""
	}
	program, err := filepath.EvalSymlinks(program)
	if err != nil {
		return ""
	}
	dir := filepath.Dir(program)
	if _, err := os.Stat(filepath.Join(dir, guestName)); err != nil {
		return ""
	}
	return dir
}
