// Package hiddenindex knows what must be absent from a mounted folder. It scans a folder once, and afterwards only the
// parts that have changed, so that a call does not wait for a scan.
package hiddenindex
