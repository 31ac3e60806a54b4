package core

import (
	"cmp"
	"fmt"
)

// option names a request's field as the task's front end has it.
func (t *task) option(field, flag string) string {
	if t.LocalUser {
		return flag
	}
	return fmt.Sprintf("%q", cmp.Or(t.FieldNames[field], field))
}

// moreMemory is a clause that says how to get more memory.
func (t *task) moreMemory() string {
	ceiling, _ := t.settings.Ceilings()
	if t.memoryIsUnbounded() {
		ceiling = max(ceiling, 2*t.limits.Memory)
	}
	return t.askForMore("memory", t.limits.Memory, 4*t.limits.Memory, ceiling)
}

// moreDisk is a clause that says how to get more disk than the box has, and than what is known to be needed.
func (t *task) moreDisk(needed Size) string {
	_, ceiling := t.settings.Ceilings()
	return t.askForMore("disk", max(t.limits.Disk, needed), max(4*t.limits.Disk, 2*needed), ceiling)
}

func (t *task) askForMore(field string, tooLittle, wanted, ceiling Size) string {
	if t.FieldNames != nil && t.FieldNames[field] == "" {
		return fmt.Sprintf("have the user raise limits.%s in config.toml", field)
	}
	suggested := min(wanted, ceiling) / MiB
	if suggested*MiB <= tooLittle {
		return fmt.Sprintf("have the user raise limits.max_%s in config.toml (it is %s) and then ask for more with %s", field, ceiling, t.option(field, "--"+field))
	}
	if t.FieldNames != nil { // its unit is the API's own
		return fmt.Sprintf("raise %s (the maximum is %s)", t.option(field, ""), ceiling)
	}
	size := fmt.Sprint(int64(suggested), "MiB")
	if suggested%1024 == 0 {
		size = fmt.Sprint(int64(suggested/1024), "GiB")
	}
	if t.LocalUser {
		return fmt.Sprintf("run it again with --%s %s", field, size)
	}
	return fmt.Sprintf("send it again with %q: %q (the maximum is %s)", field, size, ceiling)
}

func (t *task) adviseMemory() string {
	return "Files in the box count against memory too. Work on the data in smaller pieces, or " + t.moreMemory() + "."
}

func (t *task) adviseProcesses() string {
	return fmt.Sprintf("It reached the limit of %d processes and threads: start fewer at once.", t.limits.Processes)
}

func (t *task) adviseDisk() string {
	advice := fmt.Sprintf("It filled its %s of disk: write less, or %s.", t.limits.Disk, t.moreDisk(0))
	if 4*t.limits.Disk > t.limits.Memory/2 {
		advice += fmt.Sprintf(" Files in the box count against its %s of memory too, so raise %s with it.", t.limits.Memory, t.option("memory", "--memory"))
	}
	return advice
}
