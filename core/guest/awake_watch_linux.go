package guest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"sandbox/core/guest/wire"
)

// maxWatchedFolders bounds one watch, because the kernel's limit is shared with all else that the host's user runs.
const maxWatchedFolders = 4096

var eventKinds = []struct {
	mask uint32
	kind string
}{
	{unix.IN_CREATE | unix.IN_MOVED_TO, "create"}, {unix.IN_MODIFY, "write"}, {unix.IN_DELETE, "remove"},
	{unix.IN_MOVED_FROM, "rename"}, {unix.IN_ATTRIB, "chmod"},
}

// folderWatch follows a folder with inotify.
type folderWatch struct {
	events    *os.File
	top       string
	recursive bool
	// folders has the path below top of each watch.
	folders map[int32]string
}

func (a *awake) watch(x *exchange) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		x.reply(wire.Reply{}, err)
		return
	}
	w := &folderWatch{events: os.NewFile(uintptr(fd), "inotify"), top: string(x.Path), recursive: x.Recursive, folders: map[int32]string{}}
	defer w.events.Close()
	err = a.asCode(func() error { return w.addTree("", func(string) {}) })
	if x.reply(wire.Reply{}, err); err != nil {
		return
	}
	x.whenHostLeaves(func() { _ = w.events.Close() })
	for buf := make([]byte, 8<<10); err == nil; {
		var n int
		var frames []byte
		if n, err = w.events.Read(buf); err == nil {
			err = a.asCode(func() error {
				return w.handle(buf[:n], func(name, kind string) {
					if len(frames) <= maxGathered {
						frames = wire.AppendJSON(frames, wire.KindEvent, wire.FileEvent{Path: []byte(name), Kind: kind})
					}
				})
			})
		}
		if len(frames) > maxGathered {
			frames, err = nil, errors.New("too much changed at once: watch again")
		}
		x.send(frames)
	}
	x.reply(wire.Reply{}, err)
}

// withFD keeps the descriptor from being closed, and its number used again, during a call.
func (w *folderWatch) withFD(use func(fd int)) {
	if raw, err := w.events.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { use(int(fd)) }) // it fails once the watch has ended
	}
}

func (w *folderWatch) add(below string) error {
	if len(w.folders) >= maxWatchedFolders {
		return errors.New("it has too many folders to watch")
	}
	dir, err := openPath(path.Join(w.top, below), unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil && below != "" {
		return nil // it has gone again, or code can't read it
	} else if err != nil {
		return err
	}
	defer dir.Close()
	var mask uint32 = unix.IN_EXCL_UNLINK // an upload's content waits in a file without a name
	for _, event := range eventKinds {
		mask |= event.mask
	}
	w.withFD(func(fd int) {
		var id int
		if id, err = unix.InotifyAddWatch(fd, pathOf(dir), mask); err == nil {
			w.folders[int32(id)] = below
		}
	})
	return err
}

// addTree calls found for what a folder had before it was watched.
func (w *folderWatch) addTree(below string, found func(name string)) error {
	if err := w.add(below); err != nil || !w.recursive {
		return err
	}
	return walk(w.top, below, wire.MaxPathLength, func(dir *os.File, name string) error {
		found(name)
		if stat, _ := statAt(dir, path.Base(name)); stat.Mode&unix.S_IFMT == unix.S_IFDIR {
			return w.add(name)
		}
		return nil
	})
}

func (w *folderWatch) dropTree(below string) {
	for id, name := range w.folders {
		if strings.HasPrefix(name+"/", below+"/") {
			delete(w.folders, id)
			w.withFD(func(fd int) { _, _ = unix.InotifyRmWatch(fd, uint32(id)) })
		}
	}
}

func (w *folderWatch) handle(data []byte, emit func(name, kind string)) error {
	for len(data) >= unix.SizeofInotifyEvent {
		id, mask := int32(binary.NativeEndian.Uint32(data)), binary.NativeEndian.Uint32(data[4:])
		end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(data[12:]))
		base := string(bytes.TrimRight(data[unix.SizeofInotifyEvent:end], "\x00"))
		data = data[end:]
		folder, watched := w.folders[id]
		switch {
		case mask&unix.IN_Q_OVERFLOW != 0:
			return errors.New("it changed faster than the changes were read")
		case mask&unix.IN_IGNORED != 0:
			delete(w.folders, id)
		}
		if !watched || base == "" {
			continue
		}
		name := path.Join(folder, base)
		for _, event := range eventKinds {
			if mask&event.mask != 0 {
				emit(name, event.kind)
			}
		}
		switch {
		case !w.recursive || mask&unix.IN_ISDIR == 0:
		case mask&unix.IN_MOVED_FROM != 0:
			w.dropTree(name)
		case mask&(unix.IN_CREATE|unix.IN_MOVED_TO) != 0:
			if err := w.addTree(name, func(name string) { emit(name, "create") }); err != nil {
				return err
			}
		}
	}
	return nil
}
