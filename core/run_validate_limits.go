package core

import (
	"cmp"
	"time"
)

// MinMemory is about what an interpreter needs to say that it has too little.
const MinMemory = 16 * MiB

const minDisk = 1 * MiB

// Ceilings gives the most memory and disk that a request may ask for. Neither is below its default.
func (s Settings) Ceilings() (memory, disk Size) {
	return max(s.MaxMemory, s.Limits.Memory), max(s.MaxDisk, s.Limits.Disk)
}

// CheckCeilings refuses an amount of memory or disk that is more than a request may ask for.
func (s Settings) CheckCeilings(memory, disk Size) error {
	const tooMuch = "%s of %s is over the maximum of %s: ask for less, or have the user raise limits.max_%[2]s in config.toml"
	switch maxMemory, maxDisk := s.Ceilings(); {
	case memory > maxMemory:
		return Errorf(ErrBadRequest, tooMuch, memory, "memory", maxMemory)
	case disk > maxDisk:
		return Errorf(ErrBadRequest, tooMuch, disk, "disk", maxDisk)
	}
	return nil
}

// memoryIsUnbounded is true for --memory and [Call.Memory], which have a ceiling only if the user wrote one.
func (t *task) memoryIsUnbounded() bool {
	return (t.Memory != 0 || t.LocalUser) && !t.settings.MaxMemoryIsSet
}

// resolveLimits starts from what the task's session has kept.
func (t *task) resolveLimits() error {
	t.limits = t.defaultLimits()
	switch most := t.maxTimeout().Seconds(); {
	case !(t.Timeout >= 0):
		return Errorf(ErrBadRequest, "the timeout is %v: give a number of seconds above zero", t.Timeout)
	case t.Timeout > most:
		return Errorf(ErrBadRequest, "a timeout of %g seconds is over the maximum of %g: ask for less, or raise limits.max_timeout in config.toml", t.Timeout, most)
	case t.Timeout > 0:
		t.limits.Timeout = time.Duration(t.Timeout * float64(time.Second))
	}
	if err := cmp.Or(t.resolveCPUTime(), t.resolveOutput()); err != nil {
		return err
	}
	t.box.Memory, t.box.Disk = cmp.Or(t.Memory, Size(t.MemoryLimit), t.box.Memory), cmp.Or(Size(t.DiskLimit), t.box.Disk)
	t.limits.Memory, t.limits.Disk = cmp.Or(t.box.Memory, t.limits.Memory), cmp.Or(t.box.Disk, t.limits.Disk)
	t.limits.Build = BuildLimits{Timeout: cmp.Or(t.Build.Timeout, t.limits.Build.Timeout), Memory: cmp.Or(t.Build.Memory, t.limits.Build.Memory)}
	switch {
	case t.limits.Memory < MinMemory:
		return Errorf(ErrBadRequest, "a memory limit of %s is too small to start a program: give at least %s", t.limits.Memory, MinMemory)
	case t.box.Disk != 0 && t.box.Disk < minDisk:
		return Errorf(ErrBadRequest, "a disk limit of %s is too small to start a program: give at least %s", t.box.Disk, minDisk)
	case t.memoryIsUnbounded():
		return t.settings.CheckCeilings(0, t.box.Disk)
	}
	return t.settings.CheckCeilings(t.box.Memory, t.box.Disk)
}

// resolveCPUTime also lengthens a default timeout that would come before the CPU time is used up.
func (t *task) resolveCPUTime() error {
	switch most := t.maxTimeout().Seconds(); {
	case !(t.CPUTime >= 0):
		return Errorf(ErrBadRequest, "the CPU time is %v: give a number of seconds above zero", t.CPUTime)
	case t.CPUTime > most:
		return Errorf(ErrBadRequest, "a CPU time of %g seconds is over the maximum of %g: ask for less, or raise limits.max_timeout in config.toml", t.CPUTime, most)
	case t.CPUTime > 0:
		t.cpuTime = max(time.Duration(t.CPUTime*float64(time.Second)), 1)
	}
	if t.Timeout == 0 {
		t.limits.Timeout = max(t.limits.Timeout, min(2*t.cpuTime, t.maxTimeout()))
	}
	return nil
}

func (t *task) resolveOutput() error {
	if most := max(t.limits.Output, MaxOutputSize); t.MaxOutput < 0 || Size(t.MaxOutput) > most {
		return Errorf(ErrBadRequest, "max_output must be a size of at most %s: ask for less, or have the user raise limits.output in config.toml", most)
	}
	t.limits.Output = cmp.Or(t.Output, Size(t.MaxOutput), t.limits.Output)
	return nil
}
