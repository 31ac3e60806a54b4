// Package watchdog enforces a box's limits where no cgroup is available, by sampling its processes from outside.
package watchdog
