// Package guest is the first process in every box. It takes files, starts steps, streams their output, reaps their
// children and returns new files. It runs on Linux only; package link is the host's side.
package guest
