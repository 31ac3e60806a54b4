//go:build !amd64 && !arm64

package confine

// There is no filter for this architecture, so no box starts.
const architecture = 0

var allowedSyscalls, unmappedMemorySyscalls, legacyAllowed, legacySetAttributes, legacyInotify, legacyOpen []uint32
