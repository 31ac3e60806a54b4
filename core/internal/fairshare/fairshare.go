// Package fairshare decides who gives something up when callers compete for a fixed amount of it.
package fairshare

import (
	"cmp"

	"sandbox/core"
)

// App is a caller without its end user.
func App(caller core.Caller) core.Caller {
	caller.User = ""
	return caller
}

// Victim returns the item to evict from a list that is not empty. It belongs to the app with the most items, and within
// that app to the end user with the most. Ties go to the item that comes first. Apps are compared before end users,
// because an app can name any number of end users.
func Victim[T any](items []T, owner func(T) core.Caller) T {
	apps, users := map[core.Caller]int{}, map[core.Caller]int{}
	for _, item := range items {
		apps[App(owner(item))]++
		users[owner(item)]++
	}
	victim := items[0]
	for _, item := range items {
		a, b := owner(item), owner(victim)
		if cmp.Or(apps[App(a)]-apps[App(b)], users[a]-users[b]) > 0 {
			victim = item
		}
	}
	return victim
}
