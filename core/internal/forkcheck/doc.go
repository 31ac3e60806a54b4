// Package forkcheck reads from /proc whether an interpreter is fit to be forked, and whether a fork has confined itself.
// It runs in the parent's guest, and believes nothing that either process says.
package forkcheck
