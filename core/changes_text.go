package core

import (
	"fmt"
	"strings"
)

// CountChanges gives a phrase such as "1 added, 2 modified".
func CountChanges(changes []Change) string {
	counts := map[ChangeKind]int{}
	for _, change := range changes {
		counts[change.Kind]++
	}
	var parts []string
	for _, kind := range []ChangeKind{Added, Modified, Deleted} {
		if counts[kind] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[kind], kind))
		}
	}
	return strings.Join(parts, ", ")
}
