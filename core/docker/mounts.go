package docker

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"

	"sandbox/core"
	"sandbox/core/guest/wire"
	"sandbox/core/hostfs"
	"sandbox/core/internal/hosttree"
)

// A daemon may not see the host's files, so each box gets a copy of its mounts. These bound that copy, for all mounts together.
const (
	maxCopiedBytes   = 4 * core.GiB
	maxCopiedEntries = 500_000
	copyTimeout      = 10 * time.Minute
)

// tmpMountsDir has the volumes for paths beneath /tmp, where links lead to them. To mount one there, the daemon would have to
// make the box's temporary folder itself, and code could then not write to it.
const tmpMountsDir = "/.sandbox/tmp"

var errCopyTooLarge = fmt.Errorf("it copies mounted folders, up to %s and %d files for each box", maxCopiedBytes, maxCopiedEntries)

// copySize counts what a box's mounts hold.
type copySize struct {
	bytes   core.Size
	entries int
}

func (s *copySize) add(entry hosttree.Entry) error {
	s.bytes, s.entries = s.bytes+core.Size(entry.Size), s.entries+1
	if s.bytes > maxCopiedBytes || s.entries > maxCopiedEntries {
		return errCopyTooLarge
	}
	return nil
}

// hostFolders are the folders that one box gets copies of.
type hostFolders struct {
	mounts []core.HostMount
	hidden core.Hidden
}

func (h hostFolders) tree(folder core.HostMount) hosttree.Tree {
	return hosttree.Tree{Root: folder.Root, Source: folder.Source, Hidden: hosttree.NewFilter(h.hidden.Names, h.hidden.Paths)}
}

// fingerprint changes when a copy would, as far as names, modes, sizes and times show. It fails for folders that are too large.
func (h hostFolders) fingerprint(ctx context.Context) (string, error) {
	var size copySize
	hash := sha256.New()
	for _, folder := range h.mounts {
		fmt.Fprintf(hash, "%q\n", folder.Path)
		err := h.tree(folder).List(ctx, func(entry hosttree.Entry) error {
			// A folder's time also changes for entries that the copy leaves out.
			if entry.Mode.IsDir() {
				entry.ModTime = time.Unix(0, 0)
			}
			fmt.Fprintf(hash, "%q %d %d %d %q\n", entry.Path, entry.Mode, entry.Size, entry.ModTime.UnixNano(), entry.Target)
			return size.add(entry)
		})
		if err != nil {
			return "", mountError(folder, err)
		}
	}
	return string(hash.Sum(nil)), nil
}

func mountError(folder core.HostMount, cause error) error {
	return hostfs.MountError("docker", folder, cause, "mount another folder, or a smaller one")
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
		volumes = append(volumes, mount.Mount{Type: mount.TypeVolume, Target: volumePath(folder), VolumeOptions: &mount.VolumeOptions{NoCopy: true}})
	}
	return volumes
}

// copyTo fills the volumes of a container that has not started.
func (h hostFolders) copyTo(ctx context.Context, d *daemon, id string) error {
	ctx, cancel := context.WithTimeout(ctx, copyTimeout)
	defer cancel()
	var size copySize
	for _, folder := range h.mounts {
		files, archive := io.Pipe()
		written := make(chan error, 1)
		go func() {
			err := writeTree(ctx, archive, h.tree(folder), folder.Path, &size)
			archive.CloseWithError(err)
			written <- err
		}()
		err := d.CopyToContainer(ctx, id, volumePath(folder), files, container.CopyToContainerOptions{})
		if err == nil {
			_, _ = io.Copy(io.Discard, files) // the daemon need not read the archive's padding
		}
		_ = files.Close()
		if cause := <-written; cause != nil && !errors.Is(cause, io.ErrClosedPipe) {
			return mountError(folder, cause)
		}
		if err != nil {
			return d.failure(err, "copy "+core.Printable(folder.Source)+" to the daemon", "")
		}
	}
	return nil
}

// writeTree writes an archive in which root owns everything, and every user may read but not write.
func writeTree(ctx context.Context, w io.Writer, tree hosttree.Tree, at string, size *copySize) error {
	archive := tar.NewWriter(w)
	// A daemon's volume driver may have made the volume itself writable.
	if err := archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: "./", Mode: 0o755, ModTime: time.Now()}); err != nil {
		return err
	}
	err := tree.Walk(ctx, func(entry hosttree.Entry, content io.Reader) error {
		if err := size.add(entry); err != nil {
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
	folders hostFolders
	// copied is the fingerprint from just before the copy, so a change during the copy makes the box stale.
	copied string
}

// Stale reports whether the box must be replaced, because a folder has changed since it was copied.
func (b *mountedBox) Stale() bool {
	ctx, cancel := context.WithTimeout(context.Background(), copyTimeout)
	defer cancel()
	now, err := b.folders.fingerprint(ctx)
	return err != nil || now != b.copied
}
