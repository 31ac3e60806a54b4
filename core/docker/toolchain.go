package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/distribution/reference"

	"sandbox/core"
)

// defaultPath is what daemons give a container whose image sets none.
const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// base is an image that the user or a plugin named.
type base struct {
	id         string
	variables  map[string]string
	hasVolumes bool
}

// Toolchain implements [core.Backend].
func (b *Backend) Toolchain(ctx context.Context, language *core.Description, environment core.Environment) (core.Toolchain, error) {
	name := b.imageName(language, environment)
	if name == "" {
		return core.Toolchain{}, core.Errorf(core.ErrUnsuited, "%[1]s has no image for the docker backend: set image under [languages.%[1]s] in config.toml", language.Name)
	}
	if _, err := reference.ParseAnyReference(name); err != nil {
		return core.Toolchain{}, core.Errorf(core.ErrUnavailable, "%.100q is not an image's name: write one such as python:3.13-slim in config.toml", name)
	}
	d, err := b.daemon(ctx)
	if err != nil {
		return core.Toolchain{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	image, err := b.inspect(ctx, d, name)
	if cerrdefs.IsNotFound(err) {
		return core.Toolchain{}, core.Errorf(core.ErrNotReady, "image %s, pulled at first use", name)
	}
	var executable string
	if err == nil {
		executable, err = b.findExecutable(ctx, d, image, language.Toolchain.Executables)
	}
	if err != nil {
		return core.Toolchain{}, d.failure(err, "look into the image "+name, imageFix(err))
	}
	if executable == "" {
		return core.Toolchain{}, core.Errorf(core.ErrUnavailable, "the image %s has no %s on its PATH: name an image that has, in the environment or under [languages.%s] in config.toml",
			name, strings.Join(language.Toolchain.Executables, " or "), language.Name)
	}
	return core.Toolchain{Executable: executable, Version: "image " + name, Image: name, Identity: image.id}, nil
}

// Fetch implements [core.Fetcher].
func (b *Backend) Fetch(ctx context.Context, language *core.Description, environment core.Environment) (core.Toolchain, error) {
	if toolchain, err := b.Toolchain(ctx, language, environment); !errors.Is(err, core.ErrNotReady) {
		return toolchain, err
	}
	if err := b.pull(ctx, b.imageName(language, environment)); err != nil {
		return core.Toolchain{}, err
	}
	return b.Toolchain(ctx, language, environment)
}

func (b *Backend) imageName(language *core.Description, environment core.Environment) string {
	return cmp.Or(environment.Image, b.options.Image(language), language.Image)
}

// inspect takes an image's name or id. It caches only by id, because a name can move to another image.
func (b *Backend) inspect(ctx context.Context, d *daemon, name string) (*base, error) {
	if known, ok := b.bases.Load(name); ok {
		return known.(*base), nil
	}
	found, err := d.ImageInspect(ctx, name)
	if err != nil {
		return nil, err
	}
	image := &base{id: found.ID, variables: map[string]string{"PATH": defaultPath}}
	if config := found.Config; config != nil {
		image.hasVolumes = len(config.Volumes) > 0
		for _, variable := range config.Env {
			name, value, _ := strings.Cut(variable, "=")
			image.variables[name] = value
		}
	}
	// These would describe the image's user, who is not the box's.
	for _, name := range []string{"HOME", "USER", "LOGNAME"} {
		delete(image.variables, name)
	}
	image.variables["TMPDIR"] = "/tmp"
	b.bases.Store(image.id, image)
	return image, nil
}

// findExecutable returns the first name that is on the image's PATH, or "".
func (b *Backend) findExecutable(ctx context.Context, d *daemon, image *base, names []string) (found string, err error) {
	key := fmt.Sprint("image executable ", image.id, names)
	if b.options.Lookups.Load(key, &found) {
		return found, nil
	}
	stopped, err := b.createStopped(ctx, d, image.id)
	if err != nil {
		return "", err
	}
	defer d.remove(ctx, stopped)
	for _, name := range names {
		for dir := range strings.SplitSeq(image.variables["PATH"], ":") {
			switch _, err := d.ContainerStatPath(ctx, stopped, path.Join(dir, name)); {
			case err == nil:
				b.options.Lookups.Store(key, name)
				return name, nil
			case !cerrdefs.IsNotFound(err):
				return "", err
			}
		}
	}
	// An id always means the same files, and each search takes a container.
	b.options.Lookups.Store(key, "")
	return "", nil
}
