package config

import (
	"cmp"
	"fmt"
	"runtime"
	"time"

	"sandbox/core"
	"sandbox/core/internal/hostmem"
)

// reconcileSize resolves limits.KEY and limits.max_KEY. A limit that the user wrote is its own ceiling until one is set.
// If the user wrote neither, the ceiling is left at zero.
func reconcileSize(key string, limit, ceiling *core.Size, standard core.Size) error {
	*ceiling = cmp.Or(*ceiling, *limit)
	if *limit > *ceiling {
		return wrapKey("limits", wrapKey(key, fmt.Errorf("%s is more than max_%s (%s): lower it, or raise max_%[2]s", *limit, key, *ceiling)))
	}
	*limit = cmp.Or(*limit, min(standard, cmp.Or(*ceiling, standard)))
	return nil
}

// These suit a real build, and a shell that stays open all day.
const (
	projectTimeout   = 24 * time.Hour
	projectProcesses = 4096
)

// projectLimits takes settings that have only what the user wrote, and raises none of that.
func projectLimits(written core.Settings) core.ProjectLimits {
	limits := core.ProjectLimits{
		Timeout: cmp.Or(written.Limits.Timeout, written.MaxTimeout, projectTimeout),
		CPUs:    cmp.Or(written.Limits.CPUs, runtime.NumCPU()), Processes: cmp.Or(written.Limits.Processes, projectProcesses),
	}
	if written.Limits.Timeout == 0 && written.MaxTimeout == 0 {
		limits.MaxTimeout = projectTimeout
	}
	return limits
}

func defaultAwakeLimits() core.AwakeLimits {
	limits := core.DefaultAwakeLimits()
	limits.Memory = cmp.Or(core.Size(hostmem.Total()/2)/core.MiB*core.MiB, limits.Memory)
	return limits
}

// withCeilings gives the settings with the ceilings that config.toml leaves open.
func (s *Source) withCeilings(settings core.Settings) core.Settings {
	var open core.Size
	if s.singleUser {
		open = core.Size(hostmem.Total()/2) / core.MiB * core.MiB
	}
	settings.MaxMemory, settings.MaxDisk = cmp.Or(settings.MaxMemory, open), cmp.Or(settings.MaxDisk, open)
	settings.MaxMemory, settings.MaxDisk = settings.Ceilings()
	return settings
}
