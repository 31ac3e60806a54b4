package docker

import (
	"fmt"

	"sandbox/core"
	"sandbox/core/guest/wire"
	"sandbox/core/internal/foldercopy"
)

const (
	// sharedMemoryDivisor gives /dev/shm, which has to be a separate tmpfs, an eighth of the disk limit on top of it.
	sharedMemoryDivisor = 8
	// An awake session's home needs a tmpfs of its own too. It gets the disk limit, and /tmp a quarter on top of it.
	awakeTmpDivisor, minAwakeTmp = 4, 4 * core.MiB
	// bytesPerInode bounds empty files, which take no space.
	bytesPerInode = 2 * core.KiB
)

// disk is a tmpfs that code can write to.
type disk struct {
	path string
	// copied is what the runner puts there, and room is what code may add.
	copied foldercopy.Size
	room   core.Size
	isView bool
}

// size is never zero, which would mean no limit.
func (d disk) size() core.Size { return max(d.copied.Bytes+d.room, 1) }

func splitDisk(limit core.Size) (files, shared core.Size) {
	return limit, limit / sharedMemoryDivisor
}

// disks gives each view room for its copy. What the copies leave of the disk limit is shared: the views get half, and
// the rest is for the box's own folders.
func disks(spec core.BoxSpec, survey *foldercopy.Survey) (all []disk) {
	rest := spec.Resources.Disk
	free, count := rest-survey.Writable(), core.Size(len(views(spec)))
	for _, folder := range spec.Mounts {
		if folder.Edit {
			view := disk{path: volumePath(folder), copied: survey.Sizes[folder.Path], room: free / 2 / count, isView: true}
			all, rest = append(all, view), rest-view.copied.Bytes-view.room
		}
	}
	files, shared := splitDisk(rest)
	if spec.Awake {
		all, files = append(all, disk{path: wire.HomesDir, room: files}), max(rest/awakeTmpDivisor, minAwakeTmp)
	}
	return append(all, disk{path: boxRoot, room: files}, disk{path: "/dev/shm", room: shared})
}

// tmpfsOptions returns the mount options for each path.
func (d *daemon) tmpfsOptions(all []disk) map[string]string {
	if d.isPodman {
		return podmanTmpfsOptions(all)
	}
	options := map[string]string{}
	for _, disk := range all {
		owner := "mode=1777"
		if disk.isView {
			owner = fmt.Sprintf("mode=755,uid=%s,gid=%[1]s", boxUser)
		}
		options[disk.path] = fmt.Sprintf("rw,exec,nosuid,nodev,%s,size=%d,nr_inodes=%d", owner, disk.size(), disk.copied.Entries+int(max(disk.room/bytesPerInode, 64)))
	}
	return options
}
