package sdk

import (
	"path"
	"strings"
)

// Capabilities that a [Finding] can name.
const (
	OS         = "os"         // importing the operating-system module
	Eval       = "eval"       // dynamic evaluation or import
	Filesystem = "filesystem" // a literal path for which OutsideBox is true
	Process    = "process"    // starting programs
	Native     = "native"     // foreign calls
	Network    = "network"    // opening connections
)

// Load is the capability of a [Finding] that loads other code. The host turns it into [Eval] if that code can come from a
// mounted folder, and drops it otherwise. Its symbol is a path that starts with "/" or "./", or else names a construct
// that can load from anywhere, such as sys.path. It does not belong in a Detects list.
const Load = "load"

// Script is the capability of a [Finding] that runs a source file of the same language. Its symbol is a path that starts
// with "./". The host drops it if that file was sent with the request, and so is inspected too, and turns it into [Eval]
// otherwise. It does not belong in a Detects list.
const Script = "script"

// AllCapabilities is the Detects list of a language whose inspection covers everything.
func AllCapabilities() []string {
	return []string{OS, Eval, Filesystem, Process, Native, Network}
}

// boxPaths are inside the box, so a program may use them as it does the working folder.
var boxPaths = []string{
	"/sandbox/work", "/tmp",
	"/dev/null", "/dev/zero", "/dev/random", "/dev/urandom", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/fd",
}

// OutsideBox reports whether a literal path leaves the working folder, /tmp and the standard devices.
func OutsideBox(literal string) bool {
	if literal == "~" || strings.HasPrefix(literal, "~/") {
		return true
	}
	clean := path.Clean(literal)
	if !path.IsAbs(clean) {
		return clean == ".." || strings.HasPrefix(clean, "../")
	}
	for _, own := range boxPaths {
		if clean == own || strings.HasPrefix(clean, own+"/") {
			return false
		}
	}
	return true
}
