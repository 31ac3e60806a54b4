package runner

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sandbox/core"
)

// sessionReserve is disk space that a session's box has beyond its limit, and that code can't use. It has room for an
// interpreter's files and a call's source when the rest is full.
const sessionReserve = 256 * core.KiB

// boxShape is a job's shape, with what the runner adds to it.
type boxShape struct {
	core.Shape
	// An awake session's box is one for a session too.
	forSession, awake bool
	// withTerminal keeps a job from getting a launched box, whose streams are made before its job is known.
	withTerminal bool
	// packages are those of the language and its companions, by plugin.
	packages map[string][]string
}

// newBoxShape works out the companions' packages from the environment's and those that the session has saved.
func newBoxShape(job core.Job, saved map[string][]string) boxShape {
	shape := boxShape{Shape: job.Shape, forSession: job.Session != "" && job.Build == nil, packages: map[string][]string{}}
	shape.withTerminal = job.Terminal != nil && job.Build == nil
	for _, companion := range job.Companions {
		d := companion.Describe()
		if d.Installer == nil {
			continue
		}
		packages := slices.Concat(shape.packages[d.Plugin], saved[d.Plugin], configuredPackages(job.Environment, d))
		slices.Sort(packages)
		shape.packages[d.Plugin] = slices.Compact(packages)
	}
	shape.packages[job.Language.Describe().Plugin] = job.Packages
	return shape
}

// configuredPackages are those that an environment lists under any of a language's names.
func configuredPackages(environment core.Environment, language *core.Description) (packages []string) {
	for _, name := range slices.Concat([]string{language.Name}, language.Aliases, language.Extensions) {
		packages = append(packages, environment.Packages[name]...)
	}
	return packages
}

// needsAllPackages reports whether the code may use its companions' packages, as a shell's does. A language with
// packages of its own gets the others only so that a later call needs no new box.
func (s boxShape) needsAllPackages() bool { return s.Language.Describe().Installer == nil }

// companionsKey identifies what the companions and a project add to a box.
func (s boxShape) companionsKey() string {
	var key strings.Builder
	key.WriteString(projectKey(s.Shape))
	for _, companion := range s.Companions {
		d := companion.Describe()
		fmt.Fprintf(&key, "%q %q %q ", d.Name, d.Revision, s.packages[d.Plugin])
	}
	return key.String()
}

// installation is what a box has of one plugin's languages.
type installation struct {
	language  *core.Description
	toolchain core.Toolchain
	packages  []string
	// others are the toolchains of the plugin's languages that have their own, as C++ has beside C, by language.
	others map[string]core.Toolchain
}

func newInstallation(language *core.Description, toolchain core.Toolchain, packages []string) installation {
	return installation{language, toolchain, packages, map[string]core.Toolchain{}}
}

func (in installation) toolchainOf(language *core.Description) core.Toolchain {
	if other, ok := in.others[language.Name]; ok {
		return other
	}
	return in.toolchain
}

// addCompanions adds the companions that can share the box to its spec and to installed. The others are passed over.
func (r *Runner) addCompanions(ctx context.Context, p placement, shape boxShape, job *core.Job, spec *core.BoxSpec, installed map[string]installation) error {
	found := make([]*core.Toolchain, len(shape.Companions))
	if shape.awake {
		shape.Environment.Image = p.toolchain.Image // it has one box, so it gets whatever that image has
	}
	var lookups sync.WaitGroup
	for i, companion := range shape.Companions {
		lookups.Go(func() {
			if toolchain, err := p.backend.Toolchain(ctx, companion.Describe(), shape.Environment); err == nil && toolchain.Image == p.toolchain.Image {
				found[i] = &toolchain
			}
		})
	}
	lookups.Wait()
	for i, companion := range shape.Companions {
		d := companion.Describe()
		if found[i] == nil {
			continue
		}
		if has, ok := installed[d.Plugin]; ok {
			if found[i].Executable != has.toolchain.Executable && d.Worker == nil {
				has.others[d.Name], spec.Companions = *found[i], append(spec.Companions, *found[i])
			}
			continue
		}
		packages := shape.packages[d.Plugin]
		layer, err := r.companionPackages(ctx, placement{p.backend, *found[i]}, companion, packages, job, spec.Layers)
		if err != nil && (shape.needsAllPackages() || errors.Is(err, errNeedsFetch) || ctx.Err() != nil) {
			return err
		}
		if err != nil {
			layer, packages = nil, nil // the language's own call tries again, and reports the error
		}
		spec.Layers, spec.Companions = append(spec.Layers, layer...), append(spec.Companions, *found[i])
		installed[d.Plugin] = newInstallation(d, *found[i], packages)
	}
	return nil
}

func (r *Runner) companionPackages(ctx context.Context, p placement, companion core.Language, packages []string, job *core.Job, others []core.Layer) ([]core.Layer, error) {
	if len(packages) == 0 {
		return nil, nil
	}
	d := companion.Describe()
	if slices.ContainsFunc(others, func(layer core.Layer) bool { return layer.Name == d.Installer.Folder }) {
		return nil, jobError{core.Errorf(core.ErrBadRequest, "%s and another language keep their packages in the same folder: give them separate environments", d.Name)}
	}
	// Admission has checked only the packages of the call's own language.
	pattern, err := regexp.Compile(`^(?:` + d.Installer.Pattern + `)$`)
	for _, name := range packages {
		if err != nil || strings.HasPrefix(name, "-") || !pattern.MatchString(name) {
			return nil, jobError{core.Errorf(core.ErrUnavailable, "%.80q is not a package's name in the %s registry: correct the environment's packages in config.toml", name, d.Name)}
		}
	}
	shape := core.Shape{Language: companion, Packages: packages}
	if job != nil {
		installing := *job
		installing.Shape, job = shape, &installing
	}
	return r.packages(ctx, p, shape, job)
}
