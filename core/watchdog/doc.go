// Package watchdog holds a box to its limits where no cgroup can be had, by looking at its processes from outside.
package watchdog
