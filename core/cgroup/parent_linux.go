package cgroup

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"sandbox/core/internal/smallfile"
	"sandbox/core/procfs"
)

const mountPoint = "/sys/fs/cgroup"

// hostLeaf is where the program moves itself on version 2, in which a cgroup has processes or limited children but not both.
const hostLeaf = "sandbox-host"

// Parent is the program's own cgroup.
type Parent struct {
	// Version is 1 or 2.
	Version int
	// memory and pids are folders: one for each controller on version 1, and the same on version 2.
	memory, pids string
	namePrefix   string
	created      atomic.Int64
}

// Own finds the program's cgroup, or says why it may not make limited ones beneath it.
func Own() (*Parent, error) {
	membership, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	paths := map[string]string{}
	for line := range strings.Lines(string(membership)) {
		if fields := strings.SplitN(strings.TrimSpace(line), ":", 3); len(fields) == 3 {
			paths[fields[1]] = fields[2]
		}
	}
	// A janitor reads the process id back from the name, to tell which cgroups have lost their host.
	p := &Parent{Version: 1, namePrefix: fmt.Sprintf("sandbox-%d-%.6s-", os.Getpid(), strings.ToLower(rand.Text()))}
	if _, legacy := paths["memory"]; legacy {
		p.memory, p.pids = filepath.Join(mountPoint, "memory", paths["memory"]), filepath.Join(mountPoint, "pids", paths["pids"])
	} else {
		p.Version, p.memory = 2, filepath.Join(mountPoint, paths[""])
		p.pids = p.memory
	}
	for _, dir := range p.dirs() {
		if err := unix.Access(filepath.Join(dir, "cgroup.procs"), unix.W_OK); err != nil {
			return nil, fmt.Errorf("this user may not create cgroups in %s", dir)
		}
	}
	if p.Version == 2 {
		if err := delegate(p.memory); err != nil {
			return nil, fmt.Errorf("%s %w", p.memory, err)
		}
	}
	return p, nil
}

func (p *Parent) dirs() []string { return slices.Compact([]string{p.memory, p.pids}) }

// Prefixes start the path of every cgroup that this process makes.
func (p *Parent) Prefixes() []string {
	prefixes := p.dirs()
	for i, dir := range prefixes {
		prefixes[i] = filepath.Join(dir, p.namePrefix)
	}
	return prefixes
}

// delegate turns the controllers on for the children of a version 2 cgroup. It moves no process but this one and
// its descendants.
func delegate(dir string) error {
	if enabled, err := hasControllers(dir, "cgroup.subtree_control"); enabled || err != nil {
		return err
	}
	if available, err := hasControllers(dir, "cgroup.controllers"); !available {
		return cmp.Or(err, errors.New("has no memory and pids controllers"))
	}
	members := procfs.Read(filepath.Join(dir, "cgroup.procs"))
	if slices.ContainsFunc(members, isUnrelatedProcess) {
		return errors.New("is shared with other programs")
	}
	leaf := filepath.Join(dir, hostLeaf)
	if err := os.MkdirAll(leaf, 0o755); err != nil {
		return fmt.Errorf("can't have child cgroups: %w", err)
	}
	// This process moves first, so that a child that it starts after the next listing is already in the leaf.
	_ = write(leaf, "cgroup.procs", "0")
	for _, pid := range procfs.Read(filepath.Join(dir, "cgroup.procs")) {
		if !isUnrelatedProcess(pid) {
			_ = write(leaf, "cgroup.procs", pid) // one that stays makes the next write fail
		}
	}
	if err := write(dir, "cgroup.subtree_control", "+memory +pids"); err != nil {
		return fmt.Errorf("can't have child cgroups: %w", err)
	}
	return nil
}

func hasControllers(dir, file string) (bool, error) {
	text, err := os.ReadFile(filepath.Join(dir, file))
	if err != nil {
		return false, fmt.Errorf("can't be read: %w", err)
	}
	controllers := strings.Fields(string(text))
	return slices.Contains(controllers, "memory") && slices.Contains(controllers, "pids"), nil
}

// isUnrelatedProcess is false for this process, for all that descend from it, such as a shim's helpers, and for one that has
// ended since it was listed.
func isUnrelatedProcess(member string) bool {
	pid, _ := strconv.Atoi(member)
	for ancestor := int64(pid); ancestor > 0; ancestor = procfs.Read(fmt.Sprintf("/proc/%d/status", ancestor)).After("PPid:") {
		if ancestor == int64(os.Getpid()) {
			return false
		}
	}
	// A process of another PID namespace is listed as 0.
	return pid <= 0 || !errors.Is(unix.Kill(pid, 0), unix.ESRCH)
}

func write(dir, file, value string) error { return smallfile.Write(filepath.Join(dir, file), value) }
