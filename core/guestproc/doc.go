// Package guestproc starts a guest as a child of this process, with a cgroup or else a watchdog. The native and
// landlock backends differ only in what they add to that.
package guestproc
