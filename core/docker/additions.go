package docker

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"sandbox/core"
	"sandbox/core/guest/wire"
)

// Places in a derived image.
const (
	boxRoot   = "/sandbox"
	guestPath = "/.sandbox/" + guestName
	layersDir = "/.sandbox/layers"
	// zoneFolder is where Linux and macOS keep the time zones.
	zoneFolder = "/usr/share/zoneinfo"
)

// additions are what differs between derived images.
type additions struct {
	// guest is the program's path on the host.
	guest  string
	layers []core.Layer
	// dataFolder asks for a link to the working folder, and zoneFiles for the host's time zones.
	dataFolder, zoneFiles bool
	// awake is for the box of an awake session.
	awake bool
}

// writeAdditions writes what a derived image has beyond its base. All of it belongs to root.
func writeAdditions(w io.Writer, added additions) error {
	program, err := os.ReadFile(added.guest)
	if err != nil {
		return err
	}
	const id = wire.UserID
	name, home := wire.Account(boxRoot, added.awake)
	a := archive{tar.NewWriter(w)}
	err = errors.Join(
		a.add(tar.Header{Typeflag: tar.TypeDir, Name: path.Dir(guestPath), Mode: 0o755}, nil),
		a.add(tar.Header{Typeflag: tar.TypeDir, Name: layersDir, Mode: 0o755}, nil),
		a.add(tar.Header{Name: guestPath, Mode: 0o755}, program),
		// A tmpfs takes the mode of the folder that it covers.
		a.add(tar.Header{Typeflag: tar.TypeDir, Name: boxRoot, Mode: 0o1777}, nil),
		a.add(tar.Header{Typeflag: tar.TypeSymlink, Name: rootAlias, Linkname: boxRoot, Mode: 0o777}, nil),
		// Podman mounts a tmpfs here, before the one on the box's root covers it.
		a.add(tar.Header{Typeflag: tar.TypeDir, Name: path.Join(boxRoot, wire.TmpDir), Mode: 0o755}, nil),
		// Through the link, /tmp counts against the same limit as the box's own folders.
		a.add(tar.Header{Typeflag: tar.TypeSymlink, Name: "/tmp", Linkname: path.Join(boxRoot, wire.TmpDir), Mode: 0o777}, nil),
		a.add(tar.Header{Name: "/etc/passwd", Mode: 0o644},
			fmt.Appendf(nil, "root:x:0:0::/root:/bin/false\n%s:x:%d:%d::%s:/bin/sh\n", name, id, id, home)),
		a.add(tar.Header{Name: "/etc/group", Mode: 0o644}, fmt.Appendf(nil, "root:x:0:\n%s:x:%d:\n", name, id)),
		a.add(tar.Header{Typeflag: tar.TypeDir, Name: hostsDir, Mode: 0o755}, nil),
		a.add(tar.Header{Name: path.Join(hostsDir, hostsName), Mode: 0o644}, []byte(wire.Hosts)),
	)
	if added.awake {
		err = errors.Join(err, a.add(tar.Header{Typeflag: tar.TypeDir, Name: wire.HomesDir, Mode: 0o1777}, nil))
	}
	if added.dataFolder {
		err = errors.Join(err, a.add(tar.Header{Typeflag: tar.TypeSymlink, Name: core.DataFolder, Linkname: path.Join(boxRoot, wire.WorkDir), Mode: 0o777}, nil))
	}
	if added.zoneFiles {
		err = errors.Join(err, a.addZoneFiles())
	}
	for _, layer := range added.layers {
		err = errors.Join(err, a.addLayer(layer))
	}
	return errors.Join(err, a.Close())
}

type archive struct{ *tar.Writer }

func (a archive) add(header tar.Header, content []byte) error {
	header.Name, header.Size = strings.TrimPrefix(header.Name, "/"), int64(len(content))
	if err := a.WriteHeader(&header); err != nil {
		return err
	}
	_, err := a.Write(content)
	return err
}

// addZoneFiles adds nothing on a host that has none. It leaves out localtime, which would give the host's zone away.
func (a archive) addZoneFiles() error {
	files := os.DirFS(zoneFolder)
	return fs.WalkDir(files, ".", func(name string, _ fs.DirEntry, _ error) error {
		if name == "right" {
			return fs.SkipDir // a second copy, with leap seconds
		}
		if content, err := fs.ReadFile(files, name); err == nil && name != "localtime" {
			return a.add(tar.Header{Name: path.Join(zoneFolder, name), Mode: 0o644}, content)
		}
		return nil
	})
}

func (a archive) addLayer(layer core.Layer) error {
	files := os.DirFS(layer.Dir)
	return fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		// A Windows host keeps no execute bit, so every file gets one. Python checks its caches against the time.
		header := tar.Header{Name: path.Join(layersDir, layer.Name, name), Mode: 0o755, ModTime: time.Unix(info.ModTime().Unix(), 0)}
		var content []byte
		if entry.IsDir() {
			header.Typeflag = tar.TypeDir
		} else if content, err = fs.ReadFile(files, name); err != nil {
			return err
		}
		return a.add(header, content)
	})
}
