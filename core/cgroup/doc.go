// Package cgroup gives each box a control group beneath the program's own, on version 1 or 2.
package cgroup
