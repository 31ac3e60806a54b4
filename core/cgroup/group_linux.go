package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"sandbox/core"
	"sandbox/core/guest/wire"
	"sandbox/core/internal/cgroupstat"
)

// Group is one box's cgroup.
type Group struct {
	version      int
	memory, pids string
}

// New makes a group with the given limits.
func (p *Parent) New(resources core.Resources) (*Group, error) {
	name := p.namePrefix + strconv.FormatInt(p.created.Add(1), 10)
	g := &Group{version: p.Version, memory: filepath.Join(p.memory, name), pids: filepath.Join(p.pids, name)}
	if err := g.create(resources); err != nil {
		g.Remove()
		return nil, fmt.Errorf("make a cgroup: %w", err)
	}
	return g, nil
}

// OfContainer returns the group that the Docker daemon mounts inside a container for its processes to read.
func OfContainer() *Group {
	g := cgroupstat.OfContainer()
	return &Group{version: g.Version, memory: g.Memory, pids: g.PIDs}
}

func (g *Group) dirs() []string { return slices.Compact([]string{g.memory, g.pids}) }

func (g *Group) create(resources core.Resources) error {
	for _, dir := range g.dirs() {
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
	}
	memory := strconv.FormatInt(int64(resources.Memory), 10)
	// On version 1 the group contains one thread of the guest. On version 2 it contains all of them.
	limitFile, swapFile, swap, guestThreads := "memory.limit_in_bytes", "memory.memsw.limit_in_bytes", memory, 1
	if g.version == 2 {
		limitFile, swapFile, swap, guestThreads = "memory.max", "memory.swap.max", "0", wire.GuestThreads
	}
	if err := errors.Join(write(g.memory, limitFile, memory), write(g.pids, "pids.max", strconv.Itoa(resources.Processes+guestThreads))); err != nil {
		return err
	}
	return g.limitSwap(swapFile, swap)
}

// limitSwap sets the swap limit. The file is missing if the kernel does not count swap, but version 1 can then still
// keep the group from swapping.
func (g *Group) limitSwap(file, limit string) error {
	err := write(g.memory, file, limit)
	switch {
	case !errors.Is(err, fs.ErrNotExist):
		return err
	case g.version == 1:
		return write(g.memory, "memory.swappiness", "0")
	}
	return nil
}

// Doors is the former name of [Group.OpenForJoin].
func (g *Group) Doors() ([]*os.File, error) { return g.OpenForJoin() }

// OpenForJoin opens the files that a process needs to join the group: a "tasks" file for each controller on version 1,
// and the group's folder on version 2.
func (g *Group) OpenForJoin() ([]*os.File, error) {
	if g.version == 2 {
		dir, err := os.Open(g.memory)
		return []*os.File{dir}, err
	}
	return g.OpenForMove()
}

// Name is the last part of the group's path.
func (g *Group) Name() string { return filepath.Base(g.memory) }

// OpenForMove opens the files to which a running process with one thread writes "0" to join the group.
func (g *Group) OpenForMove() ([]*os.File, error) {
	name := "tasks"
	if g.version == 2 {
		name = "cgroup.procs"
	}
	var files []*os.File
	for _, dir := range g.dirs() {
		tasks, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY, 0)
		if err != nil {
			return files, err
		}
		files = append(files, tasks)
	}
	return files, nil
}

// Counters only ever grow.
type Counters struct {
	PeakMemory             core.Size
	OOMKills, RefusedForks int64
}

// Counters reads the group's counters.
func (g *Group) Counters() Counters {
	now := cgroupstat.Group{Version: g.version, Memory: g.memory, PIDs: g.pids}.Counters()
	return Counters{PeakMemory: core.Size(now.PeakMemory), OOMKills: now.OOMKills, RefusedForks: now.RefusedForks}
}

// Remove deletes an empty group. One that is still busy is left to the janitor.
func (g *Group) Remove() {
	for _, dir := range g.dirs() {
		_ = syscall.Rmdir(dir)
	}
}
