package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sandbox/core"
	"sandbox/core/toolchain"
)

// avoidProjects keeps the search for toolchains out of the edit mounts, since a toolchain is run on the host to locate it.
// An activated virtual environment puts a project on PATH.
func avoidProjects(ctx context.Context, shape core.Shape) context.Context {
	var projects []string
	for _, mount := range shape.Mounts {
		if mount.Edit {
			projects = append(projects, mount.Source)
		}
	}
	return toolchain.Avoid(ctx, projects)
}

// addProjectTools adds a project's folders and seed to a box whose toolchains have been found.
func (r *Runner) addProjectTools(ctx context.Context, p placement, shape core.Shape, job *core.Job, spec *core.BoxSpec, installed map[string]installation) error {
	for _, folder := range shape.Project.Folders {
		spec.Companions = append(spec.Companions, core.Toolchain{Paths: folder.Paths})
	}
	for _, companion := range shape.Companions {
		d := companion.Describe()
		has, found := installed[d.Plugin]
		if !found || d.Name != shape.Project.SeedLanguage {
			continue
		}
		seed, err := r.seed(ctx, placement{p.backend, has.toolchain}, core.Shape{Language: companion, Build: &core.Build{Seed: shape.Project.Seed}}, job)
		switch {
		case err == nil:
			spec.Layers = append(spec.Layers, seed...)
		case errors.Is(err, errNeedsFetch) || ctx.Err() != nil:
			return err
		default:
			r.options.Notice("builds will be slower, because " + err.Error())
		}
	}
	return nil
}

// projectKey identifies what a project adds to a box when that is made.
func projectKey(shape core.Shape) string {
	return fmt.Sprintf("%q %q", shape.Project.Folders, shape.Project.SeedLanguage)
}

func (s *instance) addProjectVariables(variables map[string]string, shape core.Shape) {
	project := shape.Project
	maps.Copy(variables, project.Variables)
	if s.installed[shape.Language.Describe().Plugin].toolchain.Image == "" {
		for _, folder := range project.Folders {
			maps.Copy(variables, folder.Variables)
		}
	}
	if len(project.PathFirst)+len(project.PathLast) == 0 {
		return
	}
	dirs := slices.Concat(project.PathFirst, strings.Split(variables["PATH"], ":"))
	for _, dir := range project.PathLast {
		if !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	variables["PATH"] = strings.Join(dirs, ":")
}
