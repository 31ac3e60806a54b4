package native

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"

	"sandbox/core"
	"sandbox/core/cache"
	"sandbox/core/guest/confine"
	"sandbox/core/guest/rootfs"
	"sandbox/core/guest/wire"
	"sandbox/core/guestproc"
	"sandbox/core/hostfs"
	"sandbox/core/internal/hiddenindex"
)

const (
	boxRoot = "/sandbox"
	// maxStarts bounds the attempts to make a box whose mounts are up to date.
	maxStarts = 3
)

// Backend implements [core.Backend].
type Backend struct {
	*guestproc.Launcher
	hidden *hiddenindex.Cache
	idMaps *idMaps
}

// New makes the backend.
func New(launcher *guestproc.Launcher) *Backend {
	return &Backend{Launcher: launcher, hidden: hiddenindex.NewCache(), idMaps: &idMaps{namespaces: map[[2]uint32]*os.File{}}}
}

// StoreIndexes suits a process that makes few calls: what it learns of a mounted folder is kept in dir for the next
// process, in place of being followed with inotify. Call it before the first box.
func (b *Backend) StoreIndexes(dir cache.Dir) { b.hidden = hiddenindex.NewStoredCache(dir) }

// Name implements [core.Backend].
func (*Backend) Name() string { return "native" }

// Probe implements [core.Backend].
func (b *Backend) Probe(ctx context.Context, resources core.Resources) ([]core.Enforcement, error) {
	box, err := b.Start(ctx, core.BoxSpec{Resources: resources})
	if err != nil {
		return nil, err
	}
	_ = box.Close()
	landlock := "no Landlock, which this kernel lacks (it is a second barrier, from Linux 5.19)"
	if version := confine.LandlockVersion(); version >= confine.MinLandlock {
		landlock = fmt.Sprintf("Landlock %d", version)
	}
	return slices.Concat(
		[]core.Enforcement{{What: "isolation", How: "user, mount, PID, network, IPC and UTS namespaces; seccomp; " + landlock}},
		b.Enforcement("RLIMIT_NPROC in the box's own user namespace"),
		[]core.Enforcement{{What: "disk", How: "one tmpfs of that size for every writable folder"}},
	), nil
}

// Start implements [core.Backend].
func (b *Backend) Start(ctx context.Context, spec core.BoxSpec) (core.Box, error) {
	// A hidden file can appear between the scan of a mounted folder and the box's start.
	for range maxStarts {
		box, err := b.start(ctx, spec)
		if mounted, ok := box.(*mountedBox); !ok || mounted.masksFit(ctx) {
			return box, err
		}
		_ = box.Close()
	}
	return nil, core.Errorf(core.ErrTransient, "%s, because the hidden files in a mounted folder keep changing: try again when the folder is not in use", cannotStart)
}

func (b *Backend) start(ctx context.Context, spec core.BoxSpec) (core.Box, error) {
	folders, err := b.scanFolders(ctx, spec)
	if err != nil {
		return nil, err
	}
	mounted := &mountedBox{index: b.hidden, hidden: spec.Hidden, folders: folders}
	mounted.Box, err = b.Launcher.Start(ctx, spec, func(l *guestproc.Launch) error {
		unshare(l)
		l.Setup.Root = boxRoot
		l.Setup.RootFS = &wire.RootFS{DiskSize: int64(spec.Resources.Disk), CPUs: min(spec.Resources.CPUs, runtime.NumCPU()), PlainProc: spec.Forks != nil}
		l.Setup.Confinement.Processes = spec.Resources.Processes
		if confine.LandlockVersion() >= confine.MinLandlock {
			l.Setup.Confinement.Readable, l.Setup.Confinement.Writable = []string{"/"}, append(rootfs.Writable(), boxRoot)
		}
		if l.Setup.RootFS.Awake = spec.Awake; spec.Awake {
			l.Setup.Confinement.Writable = append(l.Setup.Confinement.Writable, wire.HomesDir)
		}
		if err := cmp.Or(l.ConnectFiles(), addHostMounts(l, spec)); err != nil || len(folders) == 0 {
			return err
		}
		for _, folder := range folders {
			if err := b.addFolder(ctx, l, folder, spec); err != nil {
				return err
			}
		}
		return mounted.connectRefresher(l)
	})
	switch {
	case err != nil:
		_ = mounted.refresher.Close() // it may be nil
		return nil, explainFailure(err)
	case len(folders) == 0:
		return mounted.Box, nil
	}
	return mounted, nil
}

// Close ends the backend, after its boxes.
func (b *Backend) Close() error {
	b.hidden.Close()
	b.idMaps.close()
	return b.Launcher.Close()
}

func unshare(l *guestproc.Launch) {
	l.Attr.Cloneflags = unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS
	// For the guest's set-up. What it starts gets none of them.
	l.Attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SETPCAP}
	l.Attr.Pdeathsig = unix.SIGKILL
	l.NewUserNamespace()
}

func addHostMounts(l *guestproc.Launch, spec core.BoxSpec) error {
	entries := hostfs.View(hostfs.ToolchainPaths(spec))
	for _, layer := range spec.Layers {
		entries = append(entries, wire.Entry{Path: layer.Dir, IsDir: true, At: path.Join(boxRoot, layer.Name)})
	}
	l.Setup.RootFS.Entries = entries
	if core.HasDataFolder(spec.Mounts) && !slices.ContainsFunc(entries, func(entry wire.Entry) bool {
		return entry.At == "" && (hostfs.Within(entry.Path, core.DataFolder) || hostfs.Within(core.DataFolder, entry.Path))
	}) {
		l.Setup.RootFS.WorkAlias = core.DataFolder
	}
	if os.Geteuid() != 0 {
		return nil
	}
	// Root's toolchains often lie beneath /root, which the box's user can't enter.
	for i, entry := range entries {
		if entry.Link != "" || hostfs.InSystem(entry.Path) {
			continue
		}
		fd, err := rootfs.Clone(entry.Path)
		if errors.Is(err, unix.EPERM) {
			continue // root without CAP_SYS_ADMIN: the guest tries by itself
		}
		if err != nil {
			return fmt.Errorf("clone the mount of %w", err)
		}
		entries[i].FD = l.Pass(os.NewFile(uintptr(fd), entry.Path))
	}
	return nil
}
