package docker

import (
	"sandbox/core"
	"sandbox/core/guest/wire"
)

// views are the spec's edit mounts. A container can't make an overlay, so each is a tmpfs that the runner fills.
func views(spec core.BoxSpec) (all []wire.View) {
	for _, folder := range spec.Mounts {
		if folder.Edit {
			all = append(all, wire.View{Path: volumePath(folder), Copy: true})
		}
	}
	return all
}
