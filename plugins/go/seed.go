package main

import (
	"embed"
	"slices"
	"strings"

	"sandbox/core/sdk"
)

//go:embed builder/*.go
var builderFiles embed.FS

// commonPackages take a fraction of the time that the whole library does, so most programs don't wait for that.
const commonPackages = `bufio bytes cmp container/heap container/list container/ring context embed encoding encoding/base64
	encoding/binary encoding/csv encoding/hex encoding/json errors flag fmt io io/fs io/ioutil iter log maps math math/big
	math/bits math/cmplx math/rand math/rand/v2 os os/exec os/signal path path/filepath reflect regexp runtime runtime/debug
	slices sort strconv strings sync sync/atomic syscall text/tabwriter time unicode unicode/utf16 unicode/utf8 unsafe`

// libraryFolders are the top of the standard library. An import from elsewhere is not worth compiling all of it for.
const libraryFolders = `archive bufio bytes cmp compress container context crypto database debug embed encoding errors expvar
	flag fmt go hash html image index io iter log maps math mime net os path plugin reflect regexp runtime slices sort strconv
	strings structs sync syscall testing text time unicode unique unsafe weak`

func inLibrary(importPath string) bool {
	top, _, _ := strings.Cut(importPath, "/")
	return slices.Contains(strings.Fields(libraryFolders), top)
}

// seedFor gives one of two fixed seeds. All callers share them, so imports only choose, and never become part of one.
func seedFor(imports []string) (*sdk.Seed, error) {
	packages := strings.Fields(commonPackages)
	if slices.ContainsFunc(imports, func(path string) bool { return inLibrary(path) && !slices.Contains(packages, path) }) {
		packages = []string{"std"}
	}
	files, err := sdk.Embedded(builderFiles, "builder", sdk.SupportDir)
	command := []string{sdk.Executable, "run", "-v"} // It names each package that it compiles, which shows progress.
	for _, file := range files {
		command = append(command, sdk.BoxRoot+"/"+file.GetPath())
	}
	return &sdk.Seed{Files: files, Step: &sdk.Step{
		Command: slices.Concat(command, []string{"seed", sdk.Executable}, packages),
		Variables: map[string]string{
			"GOTOOLCHAIN": "local", "GOPROXY": "off", "CGO_ENABLED": "0", "GO111MODULE": "off", "GOENV": "off",
			"GOCACHE": sdk.BoxRoot + "/home/cache",
			// Panics need no debugger's tables. Collecting less garbage saves a quarter of the time.
			"GOFLAGS": "-gcflags=all=-dwarf=false -ldflags=-s", "GOGC": "400",
		},
	}}, err
}
