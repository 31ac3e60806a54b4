// Package fdpass sends descriptors over a Unix socket that is open as a non-blocking file.
package fdpass
