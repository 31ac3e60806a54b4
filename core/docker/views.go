package docker

import (
	"fmt"

	"sandbox/core"
	"sandbox/core/guest/wire"
	"sandbox/core/internal/foldercopy"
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

// viewDisks gives each view a tmpfs with room for its copy. What the copies leave of the disk limit is shared: the views
// get half, and rest is for the box's own folders.
func viewDisks(spec core.BoxSpec, survey *foldercopy.Survey) (options map[string]string, rest core.Size) {
	options, rest = map[string]string{}, spec.Resources.Disk
	free, count := rest-survey.Writable(), core.Size(len(views(spec)))
	for _, folder := range spec.Mounts {
		if folder.Edit {
			copied, room := survey.Sizes[folder.Path], free/2/count
			options[volumePath(folder)] = fmt.Sprintf("rw,exec,nosuid,nodev,mode=755,uid=%s,gid=%[1]s,size=%d,nr_inodes=%d",
				boxUser, max(copied.Bytes+room, 1), copied.Entries+int(max(room/bytesPerInode, 64)))
			rest -= copied.Bytes + room
		}
	}
	return options, rest
}
