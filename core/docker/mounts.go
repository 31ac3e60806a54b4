package docker

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"

	"sandbox/core"
	"sandbox/core/guest/wire"
	"sandbox/core/internal/foldercopy"
	"sandbox/core/internal/hosttree"
)

// tmpMountsDir has the volumes for paths beneath /tmp, where links lead to them. To mount one there, the daemon would have to
// make the box's temporary folder itself, and code could then not write to it.
const tmpMountsDir = "/.sandbox/tmp"

// hostFolders are the folders that one box gets copies of, because a daemon may not see the host's files.
type hostFolders struct {
	mounts []core.HostMount
	hidden core.Hidden
}

// volumePath is where the container has a mount's volume.
func volumePath(folder core.HostMount) string {
	if inner, found := strings.CutPrefix(folder.Path, "/tmp/"); found {
		return path.Join(tmpMountsDir, inner)
	}
	return folder.Path
}

// addLinks has the guest link each first folder beneath /tmp to the volumes.
func (h hostFolders) addLinks(links map[string]string) {
	for _, folder := range h.mounts {
		if inner, found := strings.CutPrefix(folder.Path, "/tmp/"); found {
			first, _, _ := strings.Cut(inner, "/")
			links[path.Join(wire.TmpDir, first)] = path.Join(tmpMountsDir, first)
		}
	}
}

// volumes have no names, so the daemon removes them with the container. It can't fill one that is mounted read-only. Code
// still can't write to them, because they belong to root and it has no capabilities.
func (h hostFolders) volumes() (volumes []mount.Mount) {
	for _, folder := range h.mounts {
		if !folder.Edit {
			volumes = append(volumes, mount.Mount{Type: mount.TypeVolume, Target: volumePath(folder), VolumeOptions: &mount.VolumeOptions{NoCopy: true}})
		}
	}
	return volumes
}

// copyTo fills the volumes of a container that has not started.
func (h hostFolders) copyTo(ctx context.Context, d *daemon, id string) error {
	ctx, cancel := context.WithTimeout(ctx, foldercopy.Timeout)
	defer cancel()
	var size foldercopy.Size
	for _, folder := range h.mounts {
		if folder.Edit {
			continue
		}
		files, archive := io.Pipe()
		written := make(chan error, 1)
		go func() {
			err := writeTree(ctx, archive, foldercopy.Tree(folder, h.hidden), folder.Path, &size)
			archive.CloseWithError(err)
			written <- err
		}()
		err := d.CopyToContainer(ctx, id, volumePath(folder), files, container.CopyToContainerOptions{})
		if err == nil {
			_, _ = io.Copy(io.Discard, files) // the daemon need not read the archive's padding
		}
		_ = files.Close()
		if cause := <-written; cause != nil && !errors.Is(cause, io.ErrClosedPipe) {
			return foldercopy.Error("docker", folder, cause)
		}
		if err != nil {
			return d.failure(err, "copy "+core.Printable(folder.Source)+" to the daemon", "")
		}
	}
	return nil
}

// writeTree writes an archive in which root owns everything, and every user may read but not write.
func writeTree(ctx context.Context, w io.Writer, tree hosttree.Tree, at string, size *foldercopy.Size) error {
	archive := tar.NewWriter(w)
	// A daemon's volume driver may have made the volume itself writable.
	if err := archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: "./", Mode: 0o755, ModTime: time.Now()}); err != nil {
		return err
	}
	err := tree.Walk(ctx, func(entry hosttree.Entry, content io.Reader) error {
		if err := size.Add(entry); err != nil {
			return err
		}
		header := &tar.Header{Name: entry.Path, Size: entry.Size, Mode: 0o644, ModTime: entry.ModTime, Format: tar.FormatPAX}
		switch {
		case entry.Mode.IsDir():
			header.Typeflag, header.Mode = tar.TypeDir, 0o755
		case entry.Mode&fs.ModeSymlink != 0:
			header.Typeflag, header.Linkname = tar.TypeSymlink, linkTarget(at, entry)
		case entry.Mode&0o111 != 0:
			header.Mode = 0o755
		}
		err := archive.WriteHeader(header)
		if err == nil && content != nil {
			_, err = io.Copy(archive, content)
		}
		return err
	})
	if err != nil {
		return err
	}
	return archive.Close()
}

// linkTarget makes a link absolute if it climbs out of its mount, because the daemon refuses to unpack such a link.
func linkTarget(at string, link hosttree.Entry) string {
	target, dir := filepath.ToSlash(link.Target), path.Dir(link.Path)
	switch {
	case !strings.HasPrefix(path.Join(dir, target)+"/", "../"):
		return target
	case path.IsAbs(target):
		return path.Clean(target)
	}
	return path.Join(at, dir, target)
}

// mountedBox is a box that has copies of host folders in it.
type mountedBox struct {
	*box
	mounts []core.HostMount
	survey *foldercopy.Survey
}

// Stale reports whether the box must be replaced, because a folder has changed since it was copied.
func (b *mountedBox) Stale() bool { return b.survey.Stale() }

// CopiedViews lists the edit mounts, which start empty, for the runner to fill.
func (b *mountedBox) CopiedViews() []core.HostMount {
	return slices.DeleteFunc(slices.Clone(b.mounts), func(mount core.HostMount) bool { return !mount.Edit })
}
