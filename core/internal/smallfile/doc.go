// Package smallfile reads the files that are read many times for each call, such as settings and the kernel's counters.
package smallfile
