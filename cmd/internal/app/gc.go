package app

import (
	"runtime"
	"runtime/debug"
)

// delayFirstCollection lets the heap reach 32 MB before it is first collected, which most commands never do. Until then,
// a collection would only take a core from the box that is starting.
func delayFirstCollection() {
	const percentOf4MB = 800
	usual := debug.SetGCPercent(percentOf4MB)
	runtime.AddCleanup(new([32]byte), func(int) { debug.SetGCPercent(usual) }, 0)
}
