// Command builder runs in boxes. It makes the seed, and as a part of that seed it drives the compiler and the linker,
// which is much quicker than the go command. The user's toolchain compiles it, so it keeps to Go 1.19.
//
//	builder seed GO PACKAGE...
//	builder build MANIFEST
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
)

// The box's folders, from its working folder.
const (
	seedDir    = "../seed/"
	buildDir   = "../build/"
	scratchDir = "../support/"
)

// The seed's files, besides the compiled packages.
const (
	// toolsFile names the compiler's folder.
	toolsFile = seedDir + "tools"
	// publicConfig lists the packages that a program may import, and linkConfig also those that they need.
	publicConfig = seedDir + "public.importcfg"
	linkConfig   = seedDir + "link.importcfg"
)

func main() {
	var err error
	if os.Args[1] == "seed" {
		err = seed(os.Args[2], os.Args[3:])
	} else {
		err = build(os.Args[2])
	}
	if err == nil {
		return
	}
	// A tool that exits has said why.
	if exit := new(exec.ExitError); !errors.As(err, &exit) || !exit.Exited() {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(1)
}

func command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Stderr = os.Stderr
	return cmd
}

// configLine tells the compiler or the linker where a package is.
func configLine(importPath, archive string) string {
	return "packagefile " + importPath + "=" + archive + "\n"
}
