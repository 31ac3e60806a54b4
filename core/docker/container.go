package docker

import (
	"cmp"
	"context"
	"encoding/json"
	"path"
	"strconv"
	"strings"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/network"

	"sandbox/core"
	"sandbox/core/guest/wire"
	"sandbox/core/hostfs"
	"sandbox/core/internal/foldercopy"
)

// cpuPeriod is the kernel's default, in microseconds. Unlike NanoCPUs, a quota may exceed the daemon's CPUs.
const cpuPeriod = 100_000

var boxUser = strconv.Itoa(wire.UserID)

// Start implements [core.Backend].
func (b *Backend) Start(ctx context.Context, spec core.BoxSpec) (core.Box, error) {
	if err := hostfs.CheckMountPaths(spec.Mounts); err != nil {
		return nil, err
	}
	d, err := b.daemon(ctx)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(d.checkPodmanMounts(spec.Mounts), d.checkPodmanRuntime(ctx, b.options.Runtime())); err != nil {
		return nil, err
	}
	folders := hostFolders{spec.Mounts, spec.Hidden}
	survey, err := foldercopy.Take(ctx, b.Name(), spec.Mounts, spec.Hidden)
	if err != nil {
		return nil, err
	}
	if err := survey.CheckFit(spec.Resources, "on docker the box needs a copy"); err != nil {
		return nil, err
	}
	b.sweeping.Do(func() { b.background.Go(func() { d.sweep(ctx) }) })
	from, err := b.inspect(ctx, d, spec.Toolchain.Identity)
	if err != nil {
		return nil, d.failure(err, "look into the image "+spec.Toolchain.Image, imageFix(err))
	}
	name := b.derivedName(spec)
	id, err := b.create(ctx, d, name, spec, survey)
	if cerrdefs.IsNotFound(err) {
		if err := b.derive(ctx, d, name, from, spec); err != nil {
			return nil, d.failure(err, "add its guest to the image "+spec.Toolchain.Image, "")
		}
		id, err = b.create(ctx, d, name, spec, survey)
	}
	var started *box
	if err == nil {
		if err := folders.copyTo(ctx, d, id); err != nil {
			d.remove(ctx, id)
			return nil, err
		}
		started, err = start(ctx, d, id, from.variables)
		if names, missing := missingLimits(err); missing {
			if b.options.Runtime() == "" && d.learnsThatDefaultHidesCgroup(ctx) {
				return b.Start(ctx, spec) // whose guest checks nothing, so this happens once
			}
			return nil, limitsError(names)
		}
	}
	if err != nil {
		fix := ""
		if cerrdefs.IsInvalidArgument(err) {
			fix = "check the limits in config.toml"
		}
		if runtime := b.options.Runtime(); runtime != "" && strings.Contains(err.Error(), runtime) {
			fix = "install " + runtime + " for the daemon, or change runtime under [docker] in config.toml"
		}
		return nil, d.failure(err, "make a box", fix)
	}
	b.lastImage.Store(name)
	if len(spec.Mounts) > 0 {
		return &mountedBox{box: started, mounts: spec.Mounts, survey: survey}, nil
	}
	return started, nil
}

func imageFix(err error) string {
	if cerrdefs.IsNotFound(err) {
		return "pull or build it again"
	}
	return ""
}

func (b *Backend) create(ctx context.Context, d *daemon, image string, spec core.BoxSpec, survey *foldercopy.Survey) (id string, err error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	setup := wire.Setup{Root: boxRoot, Views: views(spec), Container: &wire.Container{CPUs: spec.Resources.CPUs, Links: map[string]string{}}}
	for _, layer := range spec.Layers {
		setup.Container.Links[layer.Name] = path.Join(layersDir, layer.Name)
	}
	folders, needed := hostFolders{spec.Mounts, spec.Hidden}, 2*callTimeout
	if folders.addLinks(setup.Container.Links); len(spec.Mounts) > 0 {
		needed += foldercopy.Timeout
	}
	host, writable := hostConfig(spec.Resources, b.options.Runtime()), disks(spec, survey)
	if setup.Container.Limits, err = d.limitsToCheck(ctx, host, writable); err != nil {
		return "", err
	}
	argument, err := json.Marshal(setup)
	if err != nil {
		return "", err
	}
	config := &container.Config{
		Image: image, Entrypoint: []string{guestPath}, Cmd: []string{string(argument)}, Env: []string{"GOMAXPROCS=2"},
		User: boxUser + ":" + boxUser, Hostname: wire.UserName, WorkingDir: "/", Labels: b.labels(needed),
		Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
		// However this process ends, the daemon then closes the guest's stdin, and so the guest ends.
		OpenStdin: true, StdinOnce: true, AttachStdin: true, AttachStdout: true, AttachStderr: true,
	}
	ctx, cancel := detachedContext(ctx)
	defer cancel()
	host.Tmpfs = d.tmpfsOptions(writable)
	d.setNetwork(config, host)
	for _, volume := range folders.volumes() {
		host.Mounts = append(host.Mounts, volume)
		delete(host.Tmpfs, volume.Target) // one that only keeps Podman's own away
	}
	created, err := d.ContainerCreate(ctx, config, host, nil, nil, "")
	if err != nil || len(created.Warnings) == 0 || setup.Container.Limits != nil {
		return created.ID, err
	}
	if err := d.checkLimitsApplied(ctx, created.ID, host.Resources); err != nil {
		d.remove(ctx, created.ID)
		return "", err
	}
	return created.ID, nil
}

func hostConfig(resources core.Resources, runtime string) *container.HostConfig {
	return &container.HostConfig{
		Runtime: runtime, AutoRemove: true, Init: new(false), LogConfig: container.LogConfig{Type: "none"},
		NetworkMode: network.NetworkNone, IpcMode: container.IPCModePrivate, ReadonlyRootfs: true,
		CapDrop: []string{"ALL"},
		Resources: container.Resources{
			Memory: int64(resources.Memory), MemorySwap: int64(resources.Memory),
			CPUPeriod: cpuPeriod, CPUQuota: int64(resources.CPUs) * cpuPeriod,
			PidsLimit: new(int64(resources.Processes + wire.GuestThreads)),
		},
	}
}
