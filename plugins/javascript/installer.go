package main

import (
	_ "embed"

	"sandbox/core/sdk"
)

var (
	//go:embed installer/install.cjs
	installSource []byte
	//go:embed installer/seal.cjs
	sealSource []byte
	//go:embed installer/registry.cjs
	registrySource string
	//go:embed installer/find-npm.cjs
	findNPMSource string
)

func describeInstaller() *sdk.Installer {
	const (
		script  = sdk.SupportDir + "install.cjs"
		scope   = `@[A-Za-z0-9][\w.-]*/`
		version = `(?:[~^=]|[<>]=?)?\d+(?:\.(?:\d+|[x*])){0,2}(?:-[\w-]+(?:\.\d[\w-]*)*)?`
		tag     = `[A-Za-z][\w-]*|\*`
	)
	return &sdk.Installer{
		Pattern: `(?:` + scope + `)?` + sdk.PackageName("tgz", "tar", "gz") + `(?:@(?:` + version + `(?: ` + version + `)?|` + tag + `))?`,
		Example: `"lodash" or "@scope/name@^2.1"`,
		Files: []*sdk.File{
			{Path: script, Content: installSource}, {Path: sdk.SupportDir + "seal.cjs", Content: sealSource},
			{Path: sdk.SupportDir + "find-npm.cjs", Content: []byte(findNPMSource)},
		},
		Step: &sdk.Step{Command: []string{sdk.Executable, sdk.BoxRoot + "/" + script, sdk.BoxRoot}},
		// Node.js looks for this folder in each one above the working folder.
		Folder: "node_modules",

		RegistryArgs: []string{"-e", registrySource},
		Check:        findNPMSource,
		DefaultUrls:  []string{"https://registry.npmjs.org/"},
	}
}
