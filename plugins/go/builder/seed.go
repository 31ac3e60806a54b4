package main

import (
	"bytes"
	"os"
	"path"
	"strings"
)

// seed compiles packages of the standard library, passing over those that this release lacks.
func seed(goCommand string, packages []string) error {
	tools, err := command(goCommand, "env", "GOTOOLDIR").Output()
	if err != nil {
		return err
	}
	present, err := command(goCommand, append([]string{"list", "-e", "-f", "{{if .GoFiles}}{{.ImportPath}}{{end}}"}, packages...)...).Output()
	if err != nil {
		return err
	}
	list := []string{"list", "-v", "-deps", "-export", "-f", "{{if .Export}}{{.ImportPath}} {{.Export}}{{end}}"}
	compiled, err := command(goCommand, append(list, strings.Fields(string(present))...)...).Output()
	if err != nil {
		return err
	}

	var public, all []byte
	for _, line := range strings.Split(strings.TrimSpace(string(compiled)), "\n") {
		importPath, cached, _ := strings.Cut(line, " ")
		archive := seedDir + importPath + ".a"
		if err := copyFile(cached, archive, 0o644); err != nil {
			return err
		}
		all = append(all, configLine(importPath, archive)...)
		if folders := "/" + importPath + "/"; !strings.Contains(folders, "/internal/") && !strings.Contains(folders, "/vendor/") {
			public = append(public, configLine(importPath, archive)...)
		}
	}
	for name, content := range map[string][]byte{toolsFile: bytes.TrimSpace(tools), publicConfig: public, linkConfig: all} {
		if err := os.WriteFile(name, content, 0o644); err != nil {
			return err
		}
	}
	return copyFile(os.Args[0], seedDir+"builder", 0o755)
}

func copyFile(from, to string, mode os.FileMode) error {
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(path.Dir(to), 0o755); err != nil {
		return err
	}
	return os.WriteFile(to, content, mode)
}
