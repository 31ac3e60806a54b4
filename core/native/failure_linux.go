package native

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"sandbox/core"
	"sandbox/core/guest/wire"
	"sandbox/core/procfs"
)

const cannotStart = "the native backend can't make a box"

// namespaceSysctls are the kernel settings that turn namespaces off when they are 0, with a value that turns them on.
var namespaceSysctls = []struct{ kind, setting, on string }{
	{"user", "user.max_user_namespaces", "15000"},
	{"user", "kernel.unprivileged_userns_clone", "1"},
	{"mount", "user.max_mnt_namespaces", "15000"},
	{"PID", "user.max_pid_namespaces", "15000"},
	{"network", "user.max_net_namespaces", "15000"},
	{"IPC", "user.max_ipc_namespaces", "15000"},
	{"UTS", "user.max_uts_namespaces", "15000"},
}

// explainFailure adds a suggested fix to the kernel's error for a box that did not start, if the error shows the cause.
func explainFailure(err error) error {
	if errors.Is(err, core.ErrUnavailable) || errors.Is(err, core.ErrUnsuited) || errors.Is(err, core.ErrBadRequest) {
		return err
	}
	if _, cause, found := strings.Cut(err.Error(), wire.MountFailure); found {
		fix := "use the docker backend, or copy the folder to a local disk"
		if strings.Contains(cause, wire.MountPointFailure) {
			fix = "give the mount another path, such as /data"
		}
		return cmp.Or(core.AsShortage(cannotStart, err), core.Errorf(core.ErrUnsuited, "the native backend can't mount%s: %s", cause, fix))
	}
	if fix := suggestFix(err); fix != "" {
		return core.Errorf(core.ErrUnavailable, "%s (%w): %s", cannotStart, err, fix)
	}
	// The kernel returns ENOSPC when a user has as many namespaces as allowed.
	if errors.Is(err, unix.ENOSPC) && strings.HasPrefix(err.Error(), "fork/exec") {
		return core.Errorf(core.ErrTransient, "%s, because the kernel's limit on namespaces is reached: run less at once, or raise the user.max_*_namespaces settings", cannotStart)
	}
	if short := core.AsShortage(cannotStart, err); short != nil {
		return short
	}
	return core.Errorf(core.ErrUnavailable, "%s (%w)", cannotStart, err)
}

// suggestFix goes by the error's text, as the guest's errors arrive as text.
func suggestFix(err error) string {
	mentions := func(errnos ...unix.Errno) bool {
		return slices.ContainsFunc(errnos, func(errno unix.Errno) bool { return strings.Contains(err.Error(), errno.Error()) })
	}
	for _, s := range namespaceSysctls {
		if mentions(unix.ENOSPC, unix.EPERM) && slices.Contains(procfs.Read("/proc/sys/"+strings.ReplaceAll(s.setting, ".", "/")), "0") {
			return fmt.Sprintf("%s namespaces are turned off, and `sudo sysctl -w %s=%s` turns them on", s.kind, s.setting, s.on)
		}
	}
	switch {
	case mentions(unix.EPERM, unix.EACCES) && procfs.AppArmorRestricts():
		return "AppArmor restricts user namespaces, and `sandbox doctor` prints the profile that allows them"
	case errors.Is(err, unix.EACCES):
		return "let every user execute sandbox-guest (chmod 755), and allow user namespaces"
	case mentions(unix.EPERM, unix.ENOSYS, unix.EINVAL):
		return "it needs Linux 5.14 or later with user namespaces, which a container's default seccomp profile and masked /proc take away"
	case mentions(unix.ENOEXEC):
		return "sandbox-guest is damaged or is for another machine, so install it again"
	}
	return ""
}
