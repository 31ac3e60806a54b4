package system

// Options configure a [System]. With the zero value, it uses the same home folder and settings as the sandbox command.
type Options struct {
	// Home is the folder for config.toml and all state. The default is $SANDBOX_HOME, or else ~/.sandbox.
	Home string
	// Mode and Backend override config.toml, as the flags --mode and --backend do.
	Mode, Backend string
	// InstallDir is the folder that contains sandbox-guest and the plugins. The default is the running program's folder
	// if the guest is there, or else the folder of the sandbox command on PATH.
	InstallDir string
	// Notify receives one-line messages for the user, such as the progress of an image pull. It may be called from
	// several goroutines at once. If it is nil, the messages are discarded.
	Notify func(message string)
	// KeepWarm starts boxes ahead of the calls that will use them, and deletes expired sessions in the background. It
	// suits a program that makes many calls.
	KeepWarm bool
	// SystemdScope lets the first box move the program into a new scope of the user's systemd, if it can't make cgroups
	// where it is. The kernel then enforces memory limits, in place of a watchdog.
	SystemdScope bool
	// LandlockFallback lets the "auto" backend fall back to landlock, which isolates less than native and docker do.
	// Notify is told when that happens. Leave it off to run the code of several users side by side.
	LandlockFallback bool
	// SingleUser lets a request ask for up to half of the machine's memory, as memory or as disk, where config.toml sets
	// no limit. Leave it off to run the code of several users side by side.
	SingleUser bool
	// HostTimeZone runs code in this machine's time zone. Without it, code runs in UTC.
	HostTimeZone bool
}
