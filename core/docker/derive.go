package docker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/network"

	"sandbox/core"
	"sandbox/core/layers"
)

// repository names every derived image.
const repository = "sandbox-box"

// deriveTimeout bounds the making of an image, which may send gigabytes of packages to a remote engine.
const deriveTimeout = 30 * time.Minute

// derivedName differs for images that differ. Raise the number when [writeAdditions] changes what it writes.
func (b *Backend) derivedName(spec core.BoxSpec) string {
	parts := []string{"2", spec.Toolchain.Identity, b.guestsDigest()}
	for _, layer := range spec.Layers {
		parts = append(parts, layer.Name, layer.Key)
	}
	return repository + ":" + layers.Key(parts...)
}

// derive makes the image that a box starts from: the base, with the guest, its user and the layers added. Nothing
// in the base runs for that.
func (b *Backend) derive(ctx context.Context, e *engine, name string, from *base, added []core.Layer) error {
	unlock, err := b.lock(ctx, name)
	if err != nil {
		return err
	}
	defer unlock()
	ctx, cancel := context.WithTimeout(ctx, deriveTimeout)
	defer cancel()
	if _, err := e.ImageInspect(ctx, name); err == nil {
		return nil // derived meanwhile
	}
	info, err := e.examine(ctx)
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
		if parent, err = b.flatten(ctx, e, from.id); err != nil {
			return err
		}
	}
	bench, err := b.openWorkbench(ctx, e, parent)
	if err != nil {
		return err
	}
	defer e.remove(ctx, bench)

	additions, archive := io.Pipe()
	defer additions.Close()
	go func() { archive.CloseWithError(writeAdditions(archive, guest, added)) }()
	if err := e.CopyToContainer(ctx, bench, "/", additions, container.CopyToContainerOptions{AllowOverwriteDirWithFile: true}); err != nil {
		return err
	}
	// The image would inherit the workbench's labels.
	labels := map[string]string{derivedLabel: from.id, homeLabel: "", deadlineLabel: ""}
	if _, err := e.ContainerCommit(ctx, bench, container.CommitOptions{Reference: name, Config: &container.Config{Labels: labels}}); err != nil {
		return err
	}
	b.background.Go(func() { e.pruneImages(ctx, name) })
	return nil
}

// openWorkbench creates a container that never starts, through which an image's files are read or added to.
func (b *Backend) openWorkbench(ctx context.Context, e *engine, imageID string) (id string, err error) {
	ctx, cancel := lasting(ctx)
	defer cancel()
	config := &container.Config{Image: imageID, Entrypoint: []string{guestPath}, Labels: b.labels(deriveTimeout)}
	created, err := e.ContainerCreate(ctx, config, &container.HostConfig{NetworkMode: network.NetworkNone}, nil, nil, "")
	return created.ID, err
}

// flatten copies an image's files into an image without settings. That is the only way to be rid of a VOLUME, which
// would be a writable disk without a limit, and keep the files beneath it.
func (b *Backend) flatten(ctx context.Context, e *engine, imageID string) (flatID string, err error) {
	bench, err := b.openWorkbench(ctx, e, imageID)
	if err != nil {
		return "", err
	}
	defer e.remove(ctx, bench)
	files, err := e.ContainerExport(ctx, bench)
	if err != nil {
		return "", err
	}
	defer files.Close()
	account, err := e.ImageImport(ctx, image.ImportSource{Source: files, SourceName: "-"}, "",
		image.ImportOptions{Changes: []string{fmt.Sprintf("LABEL %s=%s", derivedLabel, imageID)}})
	if err != nil {
		return "", err
	}
	if err = follow(account, func(m message) { flatID = m.Status }); err == nil && flatID == "" {
		err = errors.New("the engine did not name the copy")
	}
	return flatID, err
}
