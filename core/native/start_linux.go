package native

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"sandbox/core"
	"sandbox/core/guest/confine"
	"sandbox/core/guest/link"
	"sandbox/core/guest/rootfs"
	"sandbox/core/guest/wire"
	"sandbox/core/hostfs"
	"sandbox/core/watchdog"
)

const (
	boxRoot = "/sandbox"
	// nobody is who the box's user is on the host when sandbox runs as root.
	nobody = 65534
)

// Start implements [core.Backend].
func (b *Backend) Start(ctx context.Context, spec core.BoxSpec) (core.Box, error) {
	guest, err := os.Open(b.options.Guest)
	if err != nil {
		return nil, core.Errorf(core.ErrUnavailable, "sandbox-guest is missing (%w): install it beside sandbox", err)
	}
	b.prepare.Do(b.findCgroups)

	l := &launch{box: &box{spec: spec}, cmd: &exec.Cmd{SysProcAttr: namespaces()}}
	// The box's user may have no way to the guest's folder, but the descriptor needs none.
	l.cmd.Path = fmt.Sprintf("/proc/self/fd/%d", l.pass(guest))
	err = l.start(b)
	for _, file := range slices.Concat(l.cmd.ExtraFiles, l.opened) {
		_ = file.Close()
	}
	if err == nil {
		stop := context.AfterFunc(ctx, func() { _ = l.box.Close() })
		err = link.AwaitHello(l.box)
		stop()
	}
	if err != nil {
		_ = l.box.Close()
		if complaint := strings.TrimSpace(l.complaint.String()); complaint != "" {
			err = errors.New(core.Printable(complaint))
		}
		return nil, explainFailure(err)
	}
	return l.box, nil
}

// launch is a box on its way.
type launch struct {
	box       *box
	cmd       *exec.Cmd
	setup     wire.Setup
	complaint core.Capture
	// opened are needed only until the guest has started.
	opened []*os.File
}

// pass hands a file to the guest, and gives its descriptor there.
func (l *launch) pass(file *os.File) int {
	l.cmd.ExtraFiles = append(l.cmd.ExtraFiles, file)
	return 2 + len(l.cmd.ExtraFiles)
}

func (l *launch) start(b *Backend) error {
	resources := l.box.spec.Resources
	l.setup = wire.Setup{
		Root:        boxRoot,
		RootFS:      &wire.RootFS{DiskSize: int64(resources.Disk), CPUs: min(resources.CPUs, runtime.NumCPU())},
		Confinement: wire.Confinement{Processes: resources.Processes},
	}
	if confine.LandlockVersion() >= confine.MinLandlock {
		l.setup.Confinement.Readable, l.setup.Confinement.Writable = []string{"/"}, append(rootfs.Writable(), boxRoot)
	}
	if err := errors.Join(l.viewHost(), l.limitMemory(b), l.chooseCPUs(), l.connect()); err != nil {
		return err
	}
	setup, err := json.Marshal(l.setup)
	if err != nil {
		return err
	}
	l.complaint = *core.NewCapture(core.KiB)
	l.cmd.Args, l.cmd.Env, l.cmd.Stderr = []string{"sandbox-guest", string(setup)}, []string{"GOMAXPROCS=2"}, &l.complaint
	l.cmd.Dir = "/"
	if err := l.cmd.Start(); err != nil {
		return err
	}
	l.box.guest = l.cmd
	return nil
}

func namespaces() *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS,
		// For the guest's set-up. What it starts gets none of them.
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SETPCAP},
		Setsid:      true,
		Pdeathsig:   unix.SIGKILL,
	}
	uid, gid := os.Geteuid(), os.Getegid()
	if uid == 0 {
		// A map alone would leave the guest as the host's root.
		uid, gid = nobody, nobody
		attr.Credential, attr.GidMappingsEnableSetgroups = &syscall.Credential{Uid: wire.UserID, Gid: wire.UserID}, true
	}
	attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: wire.UserID, HostID: uid, Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: wire.UserID, HostID: gid, Size: 1}}
	return attr
}

func (l *launch) viewHost() error {
	entries := hostfs.View(l.box.spec.Toolchain.Paths)
	l.setup.RootFS.Entries = entries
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
		entries[i].FD = l.pass(os.NewFile(uintptr(fd), entry.Path))
	}
	return nil
}

func (l *launch) limitMemory(b *Backend) (err error) {
	if b.cgroups == nil {
		l.setup.Confinement.WatchedMemory = int64(l.box.spec.Resources.Memory)
		return watchdog.Supported()
	}
	if l.box.cgroup, err = b.cgroups.New(l.box.spec.Resources); err != nil {
		return err
	}
	doors, err := l.box.cgroup.Doors()
	for _, door := range doors {
		if b.cgroups.Version == 1 {
			l.setup.Confinement.CgroupFDs = append(l.setup.Confinement.CgroupFDs, l.pass(door))
		} else {
			l.opened = append(l.opened, door)
			l.cmd.SysProcAttr.UseCgroupFD, l.cmd.SysProcAttr.CgroupFD = true, int(door.Fd())
		}
	}
	return err
}

// chooseCPUs picks at random, which spreads the boxes of many processes without their having to agree.
func (l *launch) chooseCPUs() error {
	var own unix.CPUSet
	if err := unix.SchedGetaffinity(0, &own); err != nil {
		return fmt.Errorf("list the CPUs: %w", err)
	}
	var cpus []int
	for cpu := 0; len(cpus) < own.Count(); cpu++ {
		if own.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	if limit := l.box.spec.Resources.CPUs; limit < len(cpus) {
		rand.Shuffle(len(cpus), func(i, j int) { cpus[i], cpus[j] = cpus[j], cpus[i] })
		l.setup.Confinement.CPUs = cpus[:limit]
	}
	return nil
}

func (l *launch) connect() error {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("connect to the guest: %w", err)
	}
	err = unix.SetNonblock(pair[0], true)
	far := os.NewFile(uintptr(pair[1]), "host")
	l.box.File, l.cmd.Stdin, l.cmd.Stdout = os.NewFile(uintptr(pair[0]), "guest"), far, far
	l.opened = append(l.opened, far)
	return err
}
