// Package launcher is the parent of boxes whose program can't fork itself. It is a copy of the guest with one thread
// and no Go runtime, which makes the same system calls as a plugin's parent does, and then executes a program.
//
// The copy is made before the guest has seen any caller's data.
package launcher
