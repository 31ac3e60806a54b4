// Package smallfile handles the files that are used many times for each call, such as settings and the kernel's counters.
package smallfile
