package pluginhost

import (
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const (
	newEntryEvents = unix.IN_CREATE | unix.IN_MOVED_TO | unix.IN_DELETE_SELF | unix.IN_MOVE_SELF
	changeEvents   = newEntryEvents | unix.IN_DELETE | unix.IN_MOVED_FROM | unix.IN_ATTRIB | unix.IN_CLOSE_WRITE
)

// notifyOfChange closes touched when a file or folder changes, or an optional one appears. Touched is nil if it can't tell.
// It uses inotify directly, because fsnotify would wake for each write to the audit log, which is beside the plugins' folder.
func notifyOfChange(optional, required []string) (touched <-chan struct{}, stop func()) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, func() {}
	}
	events := os.NewFile(uintptr(fd), "inotify")
	stop = func() { _ = events.Close() }
	watch := func(path string, mask uint32) error {
		_, err := unix.InotifyAddWatch(fd, path, mask|unix.IN_MASK_ADD)
		return err
	}
	for _, path := range required {
		err = errors.Join(err, watch(path, changeEvents))
	}
	for _, path := range optional {
		failure := watch(path, changeEvents)
		for ; errors.Is(failure, unix.ENOENT) && path != filepath.Dir(path); path = filepath.Dir(path) {
			failure = watch(filepath.Dir(path), newEntryEvents)
		}
		err = errors.Join(err, failure)
	}
	if err != nil {
		return nil, stop
	}
	first := make(chan struct{})
	go func() {
		defer close(first)
		_, _ = events.Read(make([]byte, unix.SizeofInotifyEvent+unix.NAME_MAX+1))
	}()
	return first, stop
}
