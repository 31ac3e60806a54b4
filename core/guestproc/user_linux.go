package guestproc

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"sandbox/core/guest/wire"
	"sandbox/core/internal/smallfile"
)

// NewUserNamespace gives the guest a user namespace with one user: the caller's own on the host, or [Nobody] for root's.
//
// Go could write the maps between fork and exec, but only by copying this process's page tables, which costs a third as
// much as all the rest of a box. So the guest starts by vfork, and waits for its maps before it does anything.
func (l *Launch) NewUserNamespace() {
	l.Attr.Cloneflags |= unix.CLONE_NEWUSER | unix.CLONE_VM | unix.CLONE_VFORK
	l.Setup.User = &wire.User{LeaveRoot: os.Geteuid() == 0}
	if l.Setup.User.LeaveRoot {
		l.Attr.AmbientCaps = append(l.Attr.AmbientCaps, unix.CAP_SETUID, unix.CAP_SETGID)
	}
}

// mapUser writes the maps of the guest's user namespace, if it has one, and lets it go on.
func (l *Launch) mapUser() error {
	if l.Setup.User == nil {
		return nil
	}
	uid, gid, setgroups := os.Geteuid(), os.Getegid(), "deny"
	if l.Setup.User.LeaveRoot {
		uid, gid, setgroups = Nobody, Nobody, "allow"
	}
	for _, file := range [][2]string{{"uid_map", fmt.Sprintln(wire.UserID, uid, 1)}, {"setgroups", setgroups}, {"gid_map", fmt.Sprintln(wire.UserID, gid, 1)}} {
		if err := smallfile.Write(fmt.Sprintf("/proc/%d/%s", l.cmd.Process.Pid, file[0]), file[1]); err != nil {
			return fmt.Errorf("map the box's user: %w", err)
		}
	}
	_, _ = l.box.Write([]byte{0}) // a guest that has ended is noticed when it does not say hello
	return nil
}
