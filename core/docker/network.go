package docker

import (
	"context"
	"path"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/versions"
)

// Docker before version 23 can deadlock, with every container on it, when two leave a network at once, even the
// network "none" (moby/moby#42545). There a box joins no network at all. The daemon then writes no /etc/hosts, so
// ours goes from the derived image into a volume, from which it can be mounted.
const (
	hostsVolume = "sandbox-hosts"
	hostsDir    = "/.sandbox/names"
	hostsName   = "hosts"
)

// findHostsFile returns where the daemon keeps our hosts file, or "" for a daemon that can't deadlock.
func (d *daemon) findHostsFile(ctx context.Context, apiVersion string) (string, error) {
	if d.isPodman || versions.GreaterThanOrEqualTo(apiVersion, "1.42") {
		return "", nil
	}
	info, err := d.info(ctx)
	if err != nil || versions.GreaterThanOrEqualTo(info.ServerVersion, "23") {
		return "", err
	}
	return path.Join(info.DockerRootDir, "volumes", hostsVolume, "_data", hostsName), nil
}

// setNetwork lets a container resolve its own name, and keeps it off even the network "none" on a daemon that needs that.
func (d *daemon) setNetwork(config *container.Config, host *container.HostConfig) {
	if d.hostsFile == "" {
		host.ExtraHosts = []string{config.Hostname + ":127.0.0.1"}
		return
	}
	config.NetworkDisabled = true
	host.Mounts = []mount.Mount{{Type: mount.TypeVolume, Source: hostsVolume, Target: hostsDir, ReadOnly: true}}
	// Unlike one in Mounts, this source need not exist until the start, by when the volume is filled.
	host.Binds = []string{d.hostsFile + ":/etc/hosts:ro"}
}
