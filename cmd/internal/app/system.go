package app

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/urfave/cli/v2"

	cliadapter "sandbox/adapters/cli"
	"sandbox/core"
	"sandbox/core/config"
	"sandbox/core/system"
)

// open builds the invocation's system from the global flags. [program.close] closes it.
func (p *program) open(c *cli.Context, adjust ...func(*system.Options)) (sys *system.System, err error) {
	p.sys, err = openSystem(overrides(c), adjust...)
	return p.sys, err
}

// openSystem uses only the guest and plugins that were installed with this executable, never another copy's on PATH.
func openSystem(flags config.Overrides, adjust ...func(*system.Options)) (*system.System, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return nil, fmt.Errorf("can't find sandbox's own folder (%w): install it again", err)
	}
	options := system.Options{
		Home: flags.Home, Mode: flags.Mode, Backend: flags.Backend, InstallDir: filepath.Dir(self), LandlockFallback: true, SingleUser: true, HostTimeZone: true,
		// Stdout belongs to the code or to the protocol.
		Notify: func(message string) { cliadapter.Say(os.Stderr, message) },
	}
	for _, apply := range adjust {
		apply(&options)
	}
	return system.Open(options)
}

// recoverChanges finishes or undoes what a killed process had begun to apply, and tells the user.
func recoverChanges(c *cli.Context, sys *system.System) {
	for _, sentence := range sys.Engine.RecoverChanges(c.Context, core.Caller{Frontend: "cli", Name: cliadapter.UserName()}) {
		cliadapter.Say(c.App.ErrWriter, sentence)
	}
}

// longLived is for commands that serve many calls.
func longLived(o *system.Options) {
	o.KeepWarm, o.SystemdScope = true, true
	// The heap is small, so the default setting would collect it every few calls.
	debug.SetGCPercent(200)
}

// multiUser is for commands that run the code of several users side by side.
func multiUser(o *system.Options) {
	o.LandlockFallback, o.SingleUser, o.HostTimeZone = false, false, false
}
