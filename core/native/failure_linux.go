package native

import (
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"sandbox/core"
	"sandbox/core/procfs"
)

// switches are the kernel settings that turn user namespaces off, with the value that does and the one that undoes it.
var switches = []struct{ file, setting, off, on string }{
	{"/proc/sys/user/max_user_namespaces", "user.max_user_namespaces", "0", "15000"},
	{"/proc/sys/kernel/unprivileged_userns_clone", "kernel.unprivileged_userns_clone", "0", "1"},
}

// explainFailure adds the likely cause and its fix to the kernel's word on a box that did not start.
func explainFailure(err error) error {
	if errors.Is(err, core.ErrUnavailable) {
		return err
	}
	fix := "it needs Linux 5.14 or later with user namespaces, which a container's default seccomp profile and masked /proc take away"
	if errors.Is(err, unix.EACCES) {
		fix = "let every user execute sandbox-guest (chmod 755), and allow user namespaces"
	}
	if procfs.AppArmorRestricts() {
		fix = "AppArmor restricts user namespaces, and `sandbox doctor` prints the profile that allows them"
	}
	for _, s := range switches {
		if slices.Contains(procfs.Read(s.file), s.off) {
			fix = fmt.Sprintf("user namespaces are turned off, and `sudo sysctl -w %s=%s` turns them on", s.setting, s.on)
			break
		}
	}
	return core.Errorf(core.ErrUnavailable, "the native backend can't make a box (%w): %s", err, fix)
}
