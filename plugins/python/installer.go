package main

import (
	_ "embed"

	"sandbox/core/sdk"
)

var (
	//go:embed installer/install.py
	installSource []byte
	//go:embed installer/sealed_pip.py
	sealedPipSource []byte
	//go:embed installer/registry.py
	registrySource string
)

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
		Files:   []*sdk.File{{Path: script, Content: installSource}, {Path: sdk.SupportDir + "sealed_pip.py", Content: sealedPipSource}},
		Step:    &sdk.Step{Command: []string{sdk.Executable, "-I", sdk.BoxRoot + "/" + script, sdk.BoxRoot + "/" + folder}},
		Folder:  folder,

		RegistryArgs: []string{"-I", "-c", registrySource},
		DefaultUrls:  []string{"https://pypi.org/simple", "https://files.pythonhosted.org"},
	}
}
