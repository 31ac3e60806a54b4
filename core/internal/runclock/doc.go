// Package runclock times the programs in a box in a way that does not depend on how busy the machine is. It counts the
// CPU time of all their processes, and the time that passes apart from what they spend waiting for a CPU.
//
// It reads only /proc and the processes' CPU clocks, so it needs no cgroup.
package runclock
