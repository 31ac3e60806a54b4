package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"sandbox/core"
)

// boxFlags are the flags that describe the box. A policy sees them, so commands that only check code have them too.
func boxFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "mount", Usage: "let the code read a folder, given as `DIR[:PATH][:edit]`, at its own path or at PATH; with :edit it may also change a copy", KeepSpace: true, TakesFile: true},
		&cli.BoolFlag{Name: "no-mounts", Usage: "drop the mounts that the session has kept"},
		&cli.BoolFlag{Name: "include-ignored", Usage: "also keep the changes to .git and to the paths that git ignores"},
		&cli.StringFlag{Name: "workdir", Usage: "start the code in the box's folder `PATH`"},
		&cli.StringSliceFlag{Name: "env", Usage: "set a variable for the code, as `NAME=VALUE`; NAME alone passes on your own value", KeepSpace: true},
		&cli.StringFlag{Name: "memory", Usage: "limit the program's memory to `SIZE`, such as 2GiB"},
		&cli.StringFlag{Name: "disk", Usage: "limit the files in the box to `SIZE`, such as 1GiB"},
	}
}

func readBoxFlags(c *cli.Context, call *core.Call) (err error) {
	if call.Memory, err = sizeFlag(c, "memory"); err != nil {
		return err
	}
	disk, err := sizeFlag(c, "disk")
	if err != nil {
		return err
	}
	call.DiskLimit, call.Workdir = core.RequestedSize(disk), c.String("workdir")
	call.IncludeIgnored = c.Bool("include-ignored")
	if c.Bool("no-mounts") {
		call.Mounts = []core.Mount{}
	}
	for _, text := range c.StringSlice("mount") {
		mount, err := parseMount(text)
		if err != nil {
			return err
		}
		call.Mounts = append(call.Mounts, mount)
	}
	call.Env, err = parseVariables(c.StringSlice("env"))
	return err
}

// sizeFlag gives zero for a flag that is not set.
func sizeFlag(c *cli.Context, name string) (core.Size, error) {
	if !c.IsSet(name) {
		return 0, nil
	}
	size, err := core.ParseSize(c.String(name))
	if err != nil {
		return 0, fmt.Errorf("--%s: %w", name, err)
	}
	return size, nil
}

// parseMount reads DIR[:PATH][:MODE] from its end, because DIR may have colons of its own.
func parseMount(text string) (mount core.Mount, err error) {
	dir := text
	if i := strings.LastIndex(text, ":"); i >= 0 {
		switch strings.ToLower(text[i+1:]) {
		case core.MountRead, "ro":
			dir, mount.Mode = text[:i], core.MountRead
		case core.MountEdit:
			dir, mount.Mode = text[:i], core.MountEdit
		case "rw":
			return mount, fmt.Errorf("--mount %q: code can never write to your folder: use :edit to let it change a copy, or --out to save the files that it makes", text)
		}
	}
	if i := strings.LastIndex(dir, ":/"); i >= len(filepath.VolumeName(dir)) {
		dir, mount.Path = dir[:i], dir[i+1:]
	}
	if dir == "" {
		return mount, fmt.Errorf("--mount %q names no folder: write DIR, or DIR:PATH", text)
	}
	if mount.From = dir; !strings.HasPrefix(dir, "~/") {
		mount.From, err = filepath.Abs(dir)
	}
	return mount, err
}

func parseVariables(settings []string) (map[string]string, error) {
	variables := map[string]string{}
	for _, setting := range settings {
		name, value, found := strings.Cut(setting, "=")
		if !found {
			value, found = os.LookupEnv(name)
		}
		if !found {
			return nil, fmt.Errorf("--env %.80q has no value, and you have no such variable: write NAME=VALUE", name)
		}
		variables[name] = value
	}
	return variables, nil
}
