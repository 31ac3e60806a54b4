// Package hostmem finds out how much memory this machine has.
package hostmem

import (
	"sync"

	"github.com/pbnjay/memory"

	"sandbox/core/procfs"
)

// Total gives the machine's memory in bytes, or in a container the container's limit. It is zero if it is not known.
var Total = sync.OnceValue(func() int64 {
	total := int64(memory.TotalMemory())
	for _, file := range []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"} {
		if limit := procfs.Read(file).Number(0); limit > 0 {
			total = min(total, limit)
		}
	}
	return total
})
