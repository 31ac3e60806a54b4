package hiddenindex

import (
	"context"
	"fmt"
	"io/fs"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"sandbox/core"
	"sandbox/core/cache"
	"sandbox/core/internal/hosttree"
	"sandbox/core/procfs"
)

// maxIndexes bounds the folders that are remembered, each of which takes an inotify instance.
const maxIndexes = 16

// Reason says why a path is absent.
type Reason int

const (
	// Private is a hidden path, a mount point or a folder that could not be scanned.
	Private Reason = iota
	// Special is a socket, a FIFO or a device.
	Special
)

// Snapshot is the state of a folder at one moment. It never changes, and the same one is returned for as long as no name
// or mode beneath the folder can have changed.
type Snapshot struct {
	// Dir is the folder's path without links, and Info describes the folder that was scanned.
	Dir  string
	Info fs.FileInfo
	// Absent has paths relative to Dir, none of which lies beneath another.
	Absent map[string]Reason
	// Foreign has, for an edit mount, the paths whose owner or group is not Dir's, each folder before what is in it. It
	// stops at maxForeign. Without a watch, a file's new owner is noticed only when its folder changes.
	Foreign []string
	// Began is when the scan began, and Watched says that the next one is nearly free.
	Began   time.Time
	Watched bool
	// Mounts are the mount points beneath Dir, relative to it.
	Mounts []string
	// MovedOut is when a scan last found that a folder may have been moved out of Dir. Only a watch can show that.
	MovedOut time.Time
}

// Cache keeps the indexes of the folders that were mounted most recently. It is safe for concurrent use.
type Cache struct {
	indexes *lru.Cache[string, *index]
	quota   func() *quota
	store   cache.Dir
}

// NewCache touches nothing until the first scan.
func NewCache() *Cache {
	// The user's editors and other programs draw on the same limit.
	return newCache(func() int64 { return procfs.Read("/proc/sys/fs/inotify/max_user_watches").Number(0) / 4 })
}

// NewStoredCache suits a process that makes few calls. It sets no watches, which would take longer than a scan, and keeps
// each index in the store for later processes.
func NewStoredCache(store cache.Dir) *Cache {
	c := newCache(func() int64 { return 0 })
	c.store = store
	return c
}

func newCache(maxWatches func() int64) *Cache {
	indexes, _ := lru.NewWithEvict(maxIndexes, func(_ string, x *index) { x.close() }) // it fails only for a size of zero
	return &Cache{indexes: indexes, quota: sync.OnceValue(func() *quota { return &quota{max: maxWatches()} })}
}

// Scan takes account of every change that was made before it was called. It fails if it can't cover the whole folder.
func (c *Cache) Scan(ctx context.Context, mount core.HostMount, hidden core.Hidden) (*Snapshot, error) {
	key := fmt.Sprintf("%q %q %t %q %q", mount.Root, mount.Source, mount.Edit, hidden.Names, hidden.Paths)
	x, known := c.indexes.Get(key)
	if !known {
		x = &index{
			tree: hosttree.Tree{Root: mount.Root, Source: mount.Source, Hidden: hosttree.NewFilter(hidden.Names, hidden.Paths)},
			key:  key, hiddenPaths: hidden.Paths, findsForeign: mount.Edit, quota: c.quota(), store: c.store,
		}
		if earlier, raced, _ := c.indexes.PeekOrAdd(key, x); raced {
			x = earlier
		}
	}
	return x.scan(ctx)
}

// Close releases the watches.
func (c *Cache) Close() { c.indexes.Purge() }
