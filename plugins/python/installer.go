package main

import (
	_ "embed"
	"regexp"

	"sandbox/core/sdk"
)

var (
	//go:embed installer/install.py
	installSource string
	//go:embed installer/sealed_pip.py
	sealedPipSource []byte
	//go:embed installer/registry.py
	registrySource string
	//go:embed installer/check.py
	checkSource string
	//go:embed installer/find_pip.py
	findPipSource string
)

// withFindPip puts find_pip.py in place of its import, so that the program is one text.
func withFindPip(program string) string {
	return regexp.MustCompile(`(?m)^from find_pip import .*$`).ReplaceAllLiteralString(program, findPipSource)
}

func describeInstaller() *sdk.Installer {
	const (
		folder    = "packages"
		script    = sdk.SupportDir + "install.py"
		extras    = `\[\w[\w-]*(?:, ?\w[\w-]*)*\]`
		version   = `(?:\d+!)?\d+(?:\.\d+)*(?:\.\*|(?:(?:a|b|rc)\d+)?(?:\.post\d+)?(?:\.dev\d+)?(?:\+\w+)?)`
		specifier = ` ?(?:[=!~]=|[<>]=?) ?` + version
	)
	name := sdk.PackageName("whl", "zip", "tar", "gz", "tgz", "bz2", "tbz", "xz", "txz", "lz", "tlz", "lzma")
	return &sdk.Installer{
		Pattern: name + `(?:` + extras + `)?(?:` + specifier + `(?:,` + specifier + `)*)?`,
		Example: `"pandas" or "requests[socks]>=2.31"`,
		Files:   []*sdk.File{{Path: script, Content: []byte(withFindPip(installSource))}, {Path: sdk.SupportDir + "sealed_pip.py", Content: sealedPipSource}},
		// With -I, it would not see what `pip install --user` has added.
		Step:   &sdk.Step{Command: []string{sdk.Executable, "-E", sdk.BoxRoot + "/" + script, sdk.BoxRoot + "/" + folder}},
		Folder: folder,

		RegistryArgs: []string{"-I", "-c", withFindPip(registrySource)},
		Check:        withFindPip(checkSource),
		DefaultUrls:  []string{"https://pypi.org/simple", "https://files.pythonhosted.org"},
	}
}
