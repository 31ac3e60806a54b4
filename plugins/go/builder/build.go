package main

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"
)

// unit is a package of the caller's. A manifest lists them with the main package last.
type unit struct {
	Path, Dir     string
	Files, Embeds []string
}

// builder runs the compiler and the linker.
type builder struct {
	dir string
	// compiled has a line of configuration for each of the caller's packages so far.
	compiled string
}

func build(manifest string) error {
	var units []unit
	encoded, err := os.ReadFile(manifest)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(encoded, &units); err != nil {
		return err
	}
	dir, err := os.ReadFile(toolsFile)
	if err != nil {
		return err
	}
	tools := builder{dir: string(dir)}
	var archive string
	for i, u := range units {
		archive = fmt.Sprint(scratchDir, i, ".a")
		if err := tools.compile(u, archive); err != nil {
			return err
		}
	}
	return tools.run("link", linkConfig, "-s", "-w", "-buildmode=exe", "-o", buildDir+"main", archive)
}

func (t *builder) compile(u unit, archive string) error {
	const embedConfig = scratchDir + "embedcfg"
	if err := writeEmbedConfig(embedConfig, u); err != nil {
		return err
	}
	work, err := os.Getwd()
	if err != nil {
		return err
	}
	args := []string{
		"-p=" + u.Path, "-o", archive, "-pack", "-complete", "-nolocalimports", "-dwarf=false", "-trimpath", work,
		"-embedcfg", embedConfig, fmt.Sprint("-c=", runtime.NumCPU()),
	}
	for _, file := range u.Files {
		args = append(args, "./"+file) // a name may start with - or @
	}
	err = t.run("compile", publicConfig, args...)
	t.compiled += configLine(u.Path, archive)
	return err
}

func (t *builder) run(tool, library string, args ...string) error {
	const importConfig = scratchDir + "importcfg"
	config, err := os.ReadFile(library)
	if err != nil {
		return err
	}
	if err := os.WriteFile(importConfig, append(config, t.compiled...), 0o644); err != nil {
		return err
	}
	cmd := command(t.dir+"/"+tool, append([]string{"-importcfg", importConfig}, args...)...)
	// With no home folder, the tools set up no telemetry.
	cmd.Stdout, cmd.Env = os.Stdout, []string{"GOROOT=" + t.dir + "/../../.."}
	return cmd.Run()
}
