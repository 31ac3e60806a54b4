package docker

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"

	"sandbox/core"
)

// rootAlias is a link to the box's root. Podman mounts shorter paths first, and always puts a tmpfs on /tmp, which leads
// into the root. Mounted by this longer path, the root comes later and covers that tmpfs.
const rootAlias = "/.sandbox/root"

// answersAsPodman looks for a header that the client's own Ping drops. Asking for the version would run several programs.
func (d *daemon) answersAsPodman(ctx context.Context) (bool, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, "http://daemon/_ping", nil)
	if err != nil {
		return false, err
	}
	transport := http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return d.Dialer()(ctx) }}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return false, err
	}
	return response.Header.Get("Libpod-Api-Version") != "", response.Body.Close()
}

// checkPodmanRuntime refuses a runtime that is not Podman's default, because Podman would use its default without a word.
func (d *daemon) checkPodmanRuntime(ctx context.Context, runtime string) error {
	if !d.isPodman || runtime == "" || d.podmanRuntime.Load() == runtime {
		return nil
	}
	info, err := d.info(ctx)
	if err != nil {
		return err
	}
	if info.DefaultRuntime != runtime {
		return core.Errorf(core.ErrUnavailable, "Podman gives every container its default runtime, %s: make %q the default in its containers.conf, or remove runtime under [docker] in config.toml",
			core.Printable(info.DefaultRuntime), runtime)
	}
	d.podmanRuntime.Store(runtime)
	return nil
}

// checkPodmanMounts refuses paths that Podman would split, because it joins a mount's fields into text and parses that.
// What followed a comma would be taken for options, which could name a folder of the daemon's machine.
func (d *daemon) checkPodmanMounts(mounts []core.HostMount) error {
	for _, mount := range mounts {
		if d.isPodman && strings.ContainsAny(mount.Path, ",:\"\r\n") {
			return core.Errorf(core.ErrBadRequest, "Podman can't mount a folder at %.200q, which has a comma, a colon or a quote: give the mount another path", mount.Path)
		}
	}
	return nil
}

// podmanTmpfsOptions does without uid, gid and nr_inodes, which Podman refuses. Inodes still count as memory.
func podmanTmpfsOptions(all []disk) map[string]string {
	options := map[string]string{}
	// Podman would give each of these a writable tmpfs without a limit.
	for _, path := range []string{"/tmp", "/var/tmp", "/run"} {
		options[path] = "notmpcopyup,mode=755,size=1m"
	}
	for _, disk := range all {
		path, owner := disk.path, "mode=1777"
		if path == boxRoot {
			path = rootAlias
		}
		if disk.isView {
			owner = "mode=755,U"
		}
		options[path] = fmt.Sprintf("rw,exec,nosuid,nodev,notmpcopyup,%s,size=%d", owner, disk.size())
	}
	return options
}
