package landlock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"sandbox/core"
	"sandbox/core/guest/confine"
	"sandbox/core/guest/rootfs"
	"sandbox/core/guestproc"
	"sandbox/core/hostfs"
	"sandbox/core/scratch"
	"sandbox/core/watchdog"
)

// systemInfoFiles are what runtimes read to size themselves. The rest of /proc would show the user's other processes.
var systemInfoFiles = []string{"/proc/cpuinfo", "/proc/meminfo", "/sys/devices/system/cpu/online", "/etc/debian_version"}

// spareProcesses is room in RLIMIT_NPROC for what the user's other programs start meanwhile.
const spareProcesses = 1024

// Backend implements [core.Backend].
type Backend struct{ *guestproc.Launcher }

// New makes the backend.
func New(launcher *guestproc.Launcher) *Backend { return &Backend{launcher} }

// Name implements [core.Backend].
func (*Backend) Name() string { return "landlock" }

// Probe implements [core.Backend].
func (b *Backend) Probe(ctx context.Context, resources core.Resources) ([]core.Enforcement, error) {
	box, err := b.Start(ctx, core.BoxSpec{Resources: resources})
	if err != nil {
		return nil, err
	}
	_ = box.Close()
	return slices.Concat(
		[]core.Enforcement{{What: "isolation", How: fmt.Sprintf("Landlock %d and seccomp, without namespaces, which is weaker than native", confine.LandlockVersion())}},
		b.Enforcement("the watchdog, which ends a run that has more"),
		[]core.Enforcement{{What: "disk", How: "RLIMIT_FSIZE, and a watchdog that adds up the box's folder"}},
	), nil
}

// Toolchain implements [core.Backend].
func (b *Backend) Toolchain(ctx context.Context, language *core.Description, environment core.Environment) (core.Toolchain, error) {
	toolchain, err := b.Launcher.Toolchain(ctx, language, environment)
	if err != nil || os.Geteuid() != 0 {
		return toolchain, err
	}
	for dir := toolchain.Executable; dir != "/"; dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && info.Mode()&0o001 == 0 {
			return toolchain, core.Errorf(core.ErrUnavailable, "the landlock backend runs root's code as user %d, who can't enter %s to run %s: pick a toolchain outside it, or run sandbox as an ordinary user",
				guestproc.Nobody, dir, toolchain.Executable)
		}
	}
	return toolchain, nil
}

// Start implements [core.Backend].
func (b *Backend) Start(ctx context.Context, spec core.BoxSpec) (core.Box, error) {
	if len(spec.Mounts) > 0 {
		return nil, core.Errorf(core.ErrUnsuited, "the landlock backend can't mount a folder: use native or docker, or send the files with the request")
	}
	if spec.Awake {
		return nil, core.Errorf(core.ErrUnsuited, "the landlock backend can't keep a session awake: use native or docker")
	}
	if spec.Loopback {
		return nil, core.Errorf(core.ErrUnsuited, "the landlock backend can't install packages or grant a network: use native or docker, or install the packages in the toolchain itself")
	}
	if confine.LandlockVersion() < confine.LandlockTruncate {
		return nil, core.Errorf(core.ErrUnavailable, "the landlock backend needs Linux 6.2 or later with Landlock: add landlock to the kernel's lsm= list, or use docker")
	}
	root, err := makeRoot(spec.Layers)
	if root == "" {
		return nil, core.TempDirError(cannotStart, err)
	}
	var started *guestproc.Box
	if err == nil {
		started, err = b.Launcher.Start(ctx, spec, func(l *guestproc.Launch) error { return configureLaunch(l, spec, root) })
	}
	if err != nil {
		scratch.Remove(root)
		return nil, explainFailure(err, root)
	}
	return box{started}, nil
}

const cannotStart = "the landlock backend can't make a box"

func explainFailure(err error, root string) error {
	switch {
	case errors.Is(err, core.ErrUnavailable):
		return err
	case strings.Contains(err.Error(), root+": "+unix.EACCES.Error()):
		return core.Errorf(core.ErrUnavailable, "%s (%w): set TMPDIR to a folder that every user can enter, or use docker", cannotStart, err)
	}
	return cmp.Or(core.AsShortage(cannotStart, err), core.Errorf(core.ErrUnavailable, "%s (%w)", cannotStart, err))
}

// box removes its folder, in case the guest could not.
type box struct{ *guestproc.Box }

func (b box) Close() error {
	defer scratch.Remove(b.Root())
	return b.Box.Close()
}

func makeRoot(layers []core.Layer) (string, error) {
	root, err := os.MkdirTemp("", "sandbox-box-")
	if err != nil {
		return "", err
	}
	// The guest starts in another folder, so a relative TMPDIR would not do.
	if root, err = filepath.Abs(root); err != nil {
		return "", err
	}
	err = os.Mkdir(filepath.Join(root, "tmp"), 0o700)
	if os.Geteuid() != 0 {
		for _, layer := range layers {
			err = errors.Join(err, os.Symlink(layer.Dir, filepath.Join(root, layer.Name)))
		}
		return root, err
	}
	// The box's user can't read root's cache, so it gets copies.
	for _, layer := range layers {
		err = errors.Join(err, os.CopyFS(filepath.Join(root, layer.Name), os.DirFS(layer.Dir)))
	}
	return root, errors.Join(err, chownTree(root))
}

// chownTree gives a tree to the box's user. It changes each folder after its contents, so that the new owner can't swap
// in a link.
func chownTree(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); entry.IsDir() {
			err = errors.Join(err, chownTree(path))
		} else {
			err = errors.Join(err, os.Lchown(path, guestproc.Nobody, guestproc.Nobody))
		}
	}
	return errors.Join(err, os.Lchown(dir, guestproc.Nobody, guestproc.Nobody))
}

func configureLaunch(l *guestproc.Launch, spec core.BoxSpec, root string) error {
	if os.Geteuid() == 0 {
		l.Attr.Credential = &syscall.Credential{Uid: guestproc.Nobody, Gid: guestproc.Nobody}
		spec.Layers = nil // they were copied into the root
	}
	l.Setup.Root, l.Setup.Disposable = root, true
	c := &l.Setup.Confinement
	c.SharedHost, c.MaxFileSize, c.Writable = true, int64(spec.Resources.Disk), append(rootfs.Devices(), root)
	for _, layer := range spec.Layers {
		c.Readable = append(c.Readable, layer.Dir)
	}
	for _, entry := range hostfs.View(slices.Concat(hostfs.ToolchainPaths(spec), systemInfoFiles)) {
		if entry.Link == "" {
			c.Readable = append(c.Readable, entry.Path)
		}
	}
	if l.Watched {
		// The limit counts all of the user's processes, so here it is only a backstop for the watchdog.
		var system unix.Sysinfo_t
		if err := unix.Sysinfo(&system); err != nil {
			return err
		}
		c.Processes = int(system.Procs) + spec.Resources.Processes + spareProcesses
	}
	return watchdog.Supported()
}
