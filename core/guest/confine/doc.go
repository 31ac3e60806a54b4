// Package confine starts programs without privileges, under rlimits, Landlock and seccomp. It runs in the guest.
package confine
