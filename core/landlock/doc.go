// Package landlock makes boxes without namespaces, from Landlock, seccomp and rlimits, for hosts that have user
// namespaces turned off. docs/backends.md lists how they are weaker.
package landlock
