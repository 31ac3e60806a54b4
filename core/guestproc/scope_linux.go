package guestproc

import (
	"errors"
	"fmt"
	"os"

	"sandbox/core/cgroup"
	"sandbox/core/internal/userscope"
	"sandbox/core/janitor"
)

const systemdRun = "`systemd-run --user --scope -p Delegate=yes`"

// UseSystemdScope lets the first box move this process into a scope from the user's systemd, if it can't make cgroups where it is.
func (l *Launcher) UseSystemdScope() { l.wantsScope = true }

// ownCgroup is [cgroup.Own], in a new scope if that is wanted and needed.
func (l *Launcher) ownCgroup() (*cgroup.Parent, error) {
	parent, unusable := cgroup.Own()
	if unusable == nil || !l.wantsScope {
		return parent, unusable
	}
	origin, err := userscope.Find()
	if errors.Is(err, userscope.ErrNoSession) {
		return nil, unusable
	}
	if err == nil {
		err = l.leave(origin)
	}
	if err != nil {
		return nil, fmt.Errorf("%w, and %w", unusable, err)
	}
	return cgroup.Own()
}

// leave keeps an idle janitor in the origin. Otherwise a server started with nohup would lose its login session, and
// with that the user's systemd and all of its scopes.
func (l *Launcher) leave(origin userscope.Origin) error {
	placeholder, err := janitor.Start(l.guest, nil)
	if err != nil {
		return err
	}
	if err := origin.Leave(); err != nil {
		placeholder.Close()
		return err
	}
	l.placeholder = placeholder
	return nil
}

// cgroupAdvice says what gives sandbox cgroups on this machine.
func cgroupAdvice() string {
	switch {
	case !exists("/sys/fs/cgroup/cgroup.controllers"):
		return "run sandbox as root, with a writable /sys/fs/cgroup"
	case !exists("/run/systemd/system"):
		return "start sandbox alone in a cgroup that it may write to"
	case os.Geteuid() == 0:
		return "start sandbox with `systemd-run --scope -p Delegate=yes`"
	}
	return "start sandbox with " + systemdRun + ", or set Delegate=yes in its unit"
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
