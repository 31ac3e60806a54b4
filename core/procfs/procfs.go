// Package procfs reads the kernel's small text files. One that is missing, as for a process that has just ended, is empty.
package procfs

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"sandbox/core/internal/smallfile"
)

// Words are the fields of a file.
type Words []string

// Read splits a file at white space.
func Read(file string) Words {
	data, _ := smallfile.Read(file)
	return strings.Fields(string(data))
}

// Number gives the word at an index as a number, or zero.
func (w Words) Number(i int) int64 {
	if i >= len(w) {
		return 0
	}
	n, _ := strconv.ParseInt(w[i], 10, 64)
	return n
}

// After gives the number that follows a key, or zero.
func (w Words) After(key string) int64 {
	if i := slices.Index(w, key); i >= 0 {
		return w.Number(i + 1)
	}
	return 0
}

// Children lists the processes that any thread of a process has started or adopted.
func Children(pid string) (children Words) {
	tasks := "/proc/" + pid + "/task/"
	entries, _ := os.ReadDir(tasks)
	for _, task := range entries {
		children = append(children, Read(tasks+task.Name()+"/children")...)
	}
	return children
}

// AppArmorRestricts reports whether only programs with a profile may use user namespaces, as on Ubuntu 24.04.
func AppArmorRestricts() bool {
	return Read("/proc/sys/kernel/apparmor_restrict_unprivileged_userns").Number(0) == 1
}
