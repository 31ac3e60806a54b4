package native

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"sandbox/core"
	"sandbox/core/guestproc"
	"sandbox/core/internal/hiddenindex"
)

// checkTimeout bounds a check of a box's mounts. A box that takes longer counts as stale.
const checkTimeout = time.Minute

// quickStart is the time within which a new box is not worth a second scan that has to check every folder. A file that
// appears so soon is like one that appears just after the run has begun.
const quickStart = 250 * time.Millisecond

// mountedBox is a box that has host folders in it.
type mountedBox struct {
	*guestproc.Box
	index  *hiddenindex.Cache
	hidden core.Hidden
	// refresher is a socket on which the guest takes requests to refresh its overlays.
	refresher *os.File

	checking sync.Mutex
	folders  []*mountedFolder
	stale    bool
}

func (b *mountedBox) connectRefresher(l *guestproc.Launch) error {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return err
	}
	b.refresher, l.Setup.RootFS.RefreshFD = os.NewFile(uintptr(pair[0]), "guest"), l.Pass(os.NewFile(uintptr(pair[1]), "host"))
	return nil
}

// Stale reports whether the box must be replaced, because its mounts would show something that is now hidden or can't be
// brought up to date. If not, it brings them up to date. No code may be running in the box meanwhile.
func (b *mountedBox) Stale() bool {
	b.checking.Lock()
	defer b.checking.Unlock()
	b.stale = b.stale || !b.update()
	return b.stale
}

func (b *mountedBox) update() bool {
	ctx, cancel := context.WithTimeout(context.Background(), checkTimeout)
	defer cancel()
	changed := false
	for _, f := range b.folders {
		if f.survey != nil {
			if f.survey.Stale() {
				return false
			}
			continue
		}
		now, err := b.index.Scan(ctx, f.HostMount, b.hidden)
		if err != nil || (now != f.shown && !f.maskFits(now)) || f.splitChanged() || f.foreignChanged() {
			return false
		}
		changed, f.shown = changed || now != f.shown, now
	}
	return !changed || b.refresh() == nil
}

// masksFit is the part of [mountedBox.Stale] that matters for a box that has only just started.
func (b *mountedBox) masksFit(ctx context.Context) bool {
	for _, f := range b.folders {
		if !f.masked.Watched && time.Since(f.masked.Began) < quickStart {
			continue
		}
		if now, err := b.index.Scan(ctx, f.HostMount, b.hidden); err != nil || (now != f.masked && !f.maskFits(now)) {
			return false
		}
	}
	return true
}

func (b *mountedBox) refresh() error {
	message := []byte{0}
	if err := b.refresher.SetDeadline(time.Now().Add(checkTimeout)); err != nil {
		return err
	}
	if _, err := b.refresher.Write(message); err != nil {
		return err
	}
	_, err := b.refresher.Read(message)
	return err
}

// maskFits reports whether the box's mask is still right for the folder.
func (f *mountedFolder) maskFits(now *hiddenindex.Snapshot) bool {
	// Code that holds a folder open could go on reading it in its new place.
	if !os.SameFile(f.masked.Info, now.Info) || now.MovedOut.After(f.masked.MovedOut) {
		return false
	}
	for absent, reason := range now.Absent {
		// A new socket or FIFO is no reason to end a session, because the overlay cuts it off from the host's.
		if _, masked := f.masked.Absent[absent]; !masked && reason != hiddenindex.Special {
			return false
		}
	}
	for masked := range f.masked.Absent {
		if _, absent := now.Absent[masked]; !absent && !justDeleted(path.Join(now.Dir, masked)) {
			return false
		}
	}
	return true
}

// justDeleted reports whether a whiteout has become needless but does no harm: it covers nothing, and its folder still exists.
func justDeleted(hostPath string) bool {
	_, err := os.Lstat(hostPath)
	parent, parentErr := os.Lstat(path.Dir(hostPath))
	return errors.Is(err, fs.ErrNotExist) && parentErr == nil && parent.IsDir()
}

// splitChanged reports whether a folder that the guest rebuilt from its entries has other entries now.
func (f *mountedFolder) splitChanged() bool {
	for dir, before := range f.split {
		now, err := os.Lstat(path.Join(f.masked.Dir, dir))
		if err != nil || !os.SameFile(before, now) || changeTime(before) != changeTime(now) {
			return true
		}
	}
	return false
}

// Close implements [core.Box].
func (b *mountedBox) Close() error {
	_ = b.refresher.Close() // it fails only for a second call
	return b.Box.Close()
}
