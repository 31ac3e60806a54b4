package guest

import (
	"errors"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"sandbox/core/guest/wire"
	"sandbox/core/internal/cgroupstat"
	"sandbox/core/procfs"
)

// checkLimits compares what the kernel gives this container with what the daemon was asked for. What a daemon says
// that it supports can be wrong either way.
func checkLimits(container *wire.Container, cgroup cgroupstat.Group) error {
	asked := container.Limits
	if asked == nil {
		return nil
	}
	got, machine := cgroup.Limits(), procfs.Read("/proc/meminfo")
	missing := wire.LimitNames(
		got.Memory <= float64(asked.Memory),
		got.Swap <= 0 || (len(machine) > 0 && machine.After("SwapTotal:") == 0),
		got.CPUs <= float64(container.CPUs),
		got.Processes <= float64(asked.Processes),
		disksFit(asked.Disk),
	)
	if missing != "" {
		return errors.New(wire.MissingLimits + missing)
	}
	return nil
}

// disksFit reports whether the tmpfs mounts that code could write to stay within a size, including any that the daemon added.
func disksFit(size int64) bool {
	mounts, err := os.ReadFile("/proc/self/mounts")
	seen := map[uint64]bool{}
	for line := range strings.Lines(string(mounts)) {
		fields := strings.Split(line, " ")
		if len(fields) < 3 || fields[2] != "tmpfs" {
			continue
		}
		// The kernel writes a space in a path as an octal escape.
		dir, _ := strconv.Unquote(`"` + strings.ReplaceAll(fields[1], `"`, `\"`) + `/."`)
		var file unix.Stat_t
		var disk unix.Statfs_t
		if unix.Access(dir, unix.W_OK) != nil || unix.Stat(dir, &file) != nil || seen[file.Dev] {
			continue
		}
		if unix.Statfs(dir, &disk) != nil || disk.Blocks == 0 {
			return false
		}
		// The kernel rounds each size up to a whole block.
		seen[file.Dev], size = true, size-int64(disk.Blocks-1)*disk.Bsize
	}
	return err == nil && size >= 0
}
