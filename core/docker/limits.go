package docker

import (
	"context"
	"strings"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/system"

	"sandbox/core"
	"sandbox/core/guest/wire"
)

// hidesCgroup reports whether a runtime gives containers a kernel of their own, as gVisor and Kata do. The guest can't
// see its limits there, so the daemon's word has to do.
func hidesCgroup(runtime string) bool {
	return strings.Contains(runtime, "runsc") || strings.Contains(runtime, "kata") || strings.Contains(runtime, "krun")
}

// limitsToCheck returns what the guest must find. If the guest can't look, it checks the daemon's report and returns nil.
func (d *daemon) limitsToCheck(ctx context.Context, host *container.HostConfig, writable []disk) (*wire.ContainerLimits, error) {
	if !hidesCgroup(host.Runtime) && (host.Runtime != "" || !d.defaultHidesCgroup.Load()) {
		limits := &wire.ContainerLimits{Memory: host.Memory, Processes: *host.PidsLimit}
		for _, disk := range writable {
			limits.Disk += int64(disk.size())
		}
		return limits, nil
	}
	return nil, d.checkReport(ctx)
}

// checkReport asks the daemon only until it has passed once.
func (d *daemon) checkReport(ctx context.Context) error {
	if d.reportsLimits.Load() {
		return nil
	}
	info, err := d.info(ctx)
	if err == nil {
		err = checkReportedLimits(info)
	}
	d.reportsLimits.Store(err == nil)
	return err
}

// learnsThatDefaultHidesCgroup is for a guest that found no limits. To ask before the first box would slow every command.
func (d *daemon) learnsThatDefaultHidesCgroup(ctx context.Context) bool {
	info, err := d.info(ctx)
	if err != nil || !hidesCgroup(info.DefaultRuntime) {
		return false
	}
	d.defaultHidesCgroup.Store(true)
	return true
}

func checkReportedLimits(info system.Info) error {
	return enforcedLimits{memory: info.MemoryLimit, swap: info.SwapLimit, cpu: info.CPUCfsQuota, processes: info.PidsLimit}.check()
}

// checkLimitsApplied checks a container that was created with warnings, some of which mean that a limit was discarded.
func (d *daemon) checkLimitsApplied(ctx context.Context, id string, asked container.Resources) error {
	made, err := d.ContainerInspect(ctx, id)
	if err != nil {
		return err
	}
	kept := made.HostConfig.Resources
	return enforcedLimits{
		memory: kept.Memory == asked.Memory, swap: kept.MemorySwap == asked.MemorySwap, cpu: kept.CPUQuota == asked.CPUQuota,
		processes: kept.PidsLimit != nil && *kept.PidsLimit == *asked.PidsLimit,
	}.check()
}

// enforcedLimits says which limits a daemon claims to enforce.
type enforcedLimits struct{ memory, swap, cpu, processes bool }

func (a enforcedLimits) check() error {
	if missing := wire.LimitNames(a.memory, a.swap, a.cpu, a.processes, true); missing != "" {
		return limitsError(missing)
	}
	return nil
}

// missingLimits finds the names of the limits in the error of a guest that did not get them.
func missingLimits(err error) (names string, found bool) {
	if err == nil {
		return "", false
	}
	return strings.CutPrefix(reason(err), wire.MissingLimits)
}

func limitsError(names string) error {
	fix := "run it on cgroup v2, and if it is rootless have systemd delegate the cpu, memory and pids controllers"
	if names == "disk" {
		fix = "turn off the writable mounts that it adds to every container"
	}
	return core.Errorf(core.ErrUnavailable, "%s%s: %s", wire.MissingLimits, names, fix)
}
