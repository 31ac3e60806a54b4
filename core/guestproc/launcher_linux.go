package guestproc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"sandbox/core"
	"sandbox/core/cgroup"
	"sandbox/core/janitor"
	"sandbox/core/toolchain"
	"sandbox/core/watchdog"
)

// Nobody is the user that code runs as on the host, when sandbox runs as root.
const Nobody = 65534

// Launcher is the part of a backend that does not depend on how it isolates.
type Launcher struct {
	guest      string
	toolchains *toolchain.Finder

	preparing sync.Mutex
	// Without cgroups, noCgroups says why and the watchdog is used instead.
	cgroups   *cgroup.Parent
	noCgroups error
	janitor   *janitor.Janitor

	wantsScope bool
	// placeholder is set once this process has moved into a systemd scope.
	placeholder *janitor.Janitor
}

// NewLauncher takes the path of sandbox-guest. It touches nothing until the first box.
func NewLauncher(guest string, toolchains *toolchain.Finder) *Launcher {
	return &Launcher{guest: guest, toolchains: toolchains}
}

// Guest is the path of sandbox-guest.
func (l *Launcher) Guest() string { return l.guest }

// Toolchain implements [core.Backend] with the host's own.
func (l *Launcher) Toolchain(ctx context.Context, language *core.Description, _ core.Environment) (core.Toolchain, error) {
	found, err := l.toolchains.Find(ctx, language)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL {
		return found, core.Errorf(core.ErrTransient, "the %s toolchain was killed, or took too long, when asked where it is installed", language.Name)
	}
	return found, cmp.Or(core.AsShortage("can't start the "+language.Name+" toolchain", err), err)
}

// findCgroups decides once whether boxes get cgroups. A transient failure is not remembered, because every later box
// would lose its hard limits.
func (l *Launcher) findCgroups() error {
	l.preparing.Lock()
	defer l.preparing.Unlock()
	if l.cgroups != nil || l.noCgroups != nil {
		return nil
	}
	parent, err := l.ownCgroup()
	if short := core.AsShortage("can't prepare a cgroup", err); short != nil {
		return short
	}
	if l.noCgroups = err; l.noCgroups != nil {
		return nil
	}
	if l.janitor, err = janitor.Start(l.guest, parent.Prefixes()); err == nil {
		l.cgroups = parent
	}
	return err
}

// Enforcement describes how limits are enforced, once a box has started. The argument says how processes are limited
// when there is no cgroup.
func (l *Launcher) Enforcement(processes string) []core.Enforcement {
	memory := fmt.Sprintf("a watchdog that adds up resident memory every %s, so a burst can overshoot (%v; for a hard limit, %s)",
		watchdog.Interval, l.noCgroups, cgroupAdvice())
	if l.cgroups != nil {
		memory = fmt.Sprintf("a version %d cgroup", l.cgroups.Version)
		processes = memory
		if l.placeholder != nil {
			memory += " in a scope from your systemd (`sandbox run` and `exec` don't wait for one, and use a watchdog unless you start them with " + systemdRun + ")"
		}
	}
	user := "your own user"
	if os.Geteuid() == 0 {
		user = fmt.Sprintf("user %d", Nobody)
	}
	return []core.Enforcement{
		{What: "privileges", How: "no capabilities; on the host, code is " + user},
		{What: "memory", How: memory},
		{What: "processes", How: processes},
		{What: "cpu", How: "CPU affinity, which seccomp keeps code from widening"},
	}
}

// Close ends the launcher, after its boxes.
func (l *Launcher) Close() error {
	if l.janitor != nil {
		l.janitor.Close()
	}
	return nil
}
