package docker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/network"

	"sandbox/core"
	"sandbox/core/layers"
)

// repository names every derived image.
const repository = "sandbox-box"

// deriveTimeout bounds the making of an image, which may send gigabytes of packages to a remote daemon.
const deriveTimeout = 30 * time.Minute

// derivedName differs for images that differ. Raise the number when [writeAdditions] changes what it writes.
func (b *Backend) derivedName(spec core.BoxSpec) string {
	parts := []string{"4", spec.Toolchain.Identity, b.guestsDigest(), strconv.FormatBool(core.HasDataFolder(spec.Mounts))}
	if spec.Awake {
		parts = append(parts, "awake")
	}
	for _, layer := range spec.Layers {
		parts = append(parts, layer.Name, layer.Key)
	}
	return repository + ":" + layers.Key(parts...)
}

// derive makes the image that a box starts from: the base, with the guest, its user and the layers added. No
// program from the base image is run.
func (b *Backend) derive(ctx context.Context, d *daemon, name string, from *base, spec core.BoxSpec) error {
	unlock, err := b.lock(ctx, name)
	if err != nil {
		return err
	}
	defer unlock()
	ctx, cancel := context.WithTimeout(ctx, deriveTimeout)
	defer cancel()
	if _, err := d.ImageInspect(ctx, name); err == nil {
		return nil // derived meanwhile
	}
	info, err := d.info(ctx)
	if err != nil {
		return err
	}
	guest, err := b.guestFor(info.Architecture)
	if err != nil {
		return err
	}
	parent := from.id
	if from.hasVolumes {
		b.options.Notice("copying the image without its volumes, once")
		if parent, err = b.flatten(ctx, d, from.id); err != nil {
			return err
		}
	}
	stopped, err := b.createStopped(ctx, d, parent)
	if err != nil {
		return err
	}
	defer d.remove(ctx, stopped)

	lacks := func(path string) bool {
		_, err := d.ContainerStatPath(ctx, stopped, path)
		return cerrdefs.IsNotFound(err)
	}
	added := additions{
		guest: guest, layers: spec.Layers, awake: spec.Awake,
		dataFolder: core.HasDataFolder(spec.Mounts) && lacks(core.DataFolder), zoneFiles: lacks(zoneFolder + "/Europe"),
	}
	content, archive := io.Pipe()
	defer content.Close()
	go func() { archive.CloseWithError(writeAdditions(archive, added)) }()
	if err := d.CopyToContainer(ctx, stopped, "/", content, container.CopyToContainerOptions{AllowOverwriteDirWithFile: true}); err != nil {
		return err
	}
	// The image would inherit the stopped container's labels.
	labels := map[string]string{derivedLabel: from.id, homeLabel: "", deadlineLabel: ""}
	if _, err := d.ContainerCommit(ctx, stopped, container.CommitOptions{Reference: name, Config: &container.Config{Labels: labels}}); err != nil {
		return err
	}
	b.background.Go(func() { d.pruneImages(ctx, name) })
	return nil
}

// createStopped creates a container that never starts, through which an image's files are read or added to.
func (b *Backend) createStopped(ctx context.Context, d *daemon, imageID string) (id string, err error) {
	ctx, cancel := detachedContext(ctx)
	defer cancel()
	config := &container.Config{Image: imageID, Entrypoint: []string{guestPath}, Labels: b.labels(deriveTimeout)}
	created, err := d.ContainerCreate(ctx, config, &container.HostConfig{NetworkMode: network.NetworkNone}, nil, nil, "")
	return created.ID, err
}

// flatten copies an image's files into an image without settings. That is the only way to remove a VOLUME, which
// would be a writable disk without a limit, and keep the files beneath it.
func (b *Backend) flatten(ctx context.Context, d *daemon, imageID string) (flatID string, err error) {
	stopped, err := b.createStopped(ctx, d, imageID)
	if err != nil {
		return "", err
	}
	defer d.remove(ctx, stopped)
	files, err := d.ContainerExport(ctx, stopped)
	if err != nil {
		return "", err
	}
	defer files.Close()
	stream, err := d.ImageImport(ctx, image.ImportSource{Source: files, SourceName: "-"}, "",
		image.ImportOptions{Changes: []string{fmt.Sprintf("LABEL %s=%s", derivedLabel, imageID)}})
	if err != nil {
		return "", err
	}
	// Podman ends the id with a colon.
	if err = readMessages(stream, func(m message) { flatID = strings.TrimSuffix(m.Status, ":") }); err == nil && flatID == "" {
		err = errors.New("the daemon did not name the copy")
	}
	return flatID, err
}
