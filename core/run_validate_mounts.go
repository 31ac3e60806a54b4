package core

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const (
	maxMounts = 16
	// maxSymbol is the length at which a finding's symbol is cut.
	maxSymbol = 200
	// workFolder is the working folder of every box.
	workFolder = "/sandbox/work"
)

// systemFolders belong to the box. No mount may cover one or lie in one.
var systemFolders = strings.Fields("/sandbox /proc /sys /dev /etc /bin /sbin /lib /lib32 /lib64 /usr /nix /var/cache/fontconfig")

// ErrSharesForbidden is the answer to a call that has [Call.NoShares] and names a shared folder.
var ErrSharesForbidden = Errorf(ErrForbidden, "only an admin token may use shared folders: send the file's content in place of from or mounts")

// within reports whether a clean path of the box is the folder, or lies in it.
func within(name, folder string) bool {
	return name == folder || strings.HasPrefix(name, strings.TrimSuffix(folder, "/")+"/")
}

// resolveMounts validates the call's mounts, or else those that its session has kept.
func (t *task) resolveMounts() error {
	t.box.IncludeIgnored = t.IncludeIgnored || t.Mounts == nil && t.box.IncludeIgnored
	if t.Mounts != nil {
		return t.addMounts(t.Mounts)
	}
	if err := t.addMounts(t.box.Mounts); err != nil {
		none := "an empty list"
		if t.LocalUser {
			none = "--no-mounts"
		}
		return fmt.Errorf("the session %q has a mount that this call can't use, so give the call other mounts (%s for none), or close the session: %w", t.Session, none, err)
	}
	return nil
}

func (t *task) addMounts(mounts []Mount) error {
	t.box.Mounts = nil
	switch {
	case len(mounts) > 0 && t.NoShares:
		return ErrSharesForbidden
	case len(mounts) > maxMounts:
		return Errorf(ErrBadRequest, "%d mounts are more than the limit of %d: mount a folder that contains several of them", len(mounts), maxMounts)
	}
	for _, mount := range mounts {
		if err := t.addMount(mount); err != nil {
			return err
		}
	}
	return nil
}

func (t *task) addMount(mount Mount) error {
	mode := cmp.Or(strings.ToLower(strings.TrimSpace(mount.Mode)), MountRead)
	switch {
	case mode != MountRead && mode != MountEdit:
		return Errorf(ErrBadRequest, "a mount has the unknown mode %.40q: use read or edit", mount.Mode)
	case mount.From == "":
		return Errorf(ErrBadRequest, "a mount has no from: name the folder to mount")
	}
	source, err := t.locate(mount.From)
	if err != nil {
		return err
	}
	if info, err := os.Stat(source.resolved()); err != nil || !info.IsDir() {
		return Errorf(ErrBadRequest, "%.200q is not a folder, so it can't be mounted: mount the folder that contains it", mount.From)
	}
	if t.hidden().filter().Hides(source.resolved()) {
		return hiddenFolderError(mount.From)
	}
	target := path.Clean(cmp.Or(mount.Path, pathInBox(source.named)))
	if err := t.checkMountPath(target); err != nil {
		return Errorf(ErrBadRequest, "a folder can't be mounted at %.200q, which %w: give the mount another path, such as /data", target, err)
	}
	t.mounts = append(t.mounts, HostMount{Root: source.root, Source: source.resolved(), Path: target, Edit: mode == MountEdit})
	t.box.Mounts = append(t.box.Mounts, Mount{From: source.resolved(), Path: target, Mode: mode})
	return nil
}

// pathInBox is a host's path as a box has it. On Windows, C:\data becomes /c/data.
func pathInBox(name string) string {
	volume := filepath.VolumeName(name)
	return "/" + filepath.ToSlash(strings.ToLower(strings.TrimSuffix(volume, ":"))+name[len(volume):])
}

func (t *task) checkMountPath(target string) error {
	switch {
	case !path.IsAbs(target):
		return errors.New("is not an absolute path")
	case within("/tmp", target):
		return errors.New("would cover the box's /tmp")
	}
	for _, folder := range systemFolders {
		if within(target, folder) || within(folder, target) {
			return fmt.Errorf("overlaps the box's own %q", folder)
		}
	}
	for _, other := range t.mounts {
		if within(target, other.Path) || within(other.Path, target) {
			return fmt.Errorf("overlaps the mount at %q", other.Path)
		}
	}
	return CheckPath(target[1:])
}

func (t *task) inMount(name string) bool {
	return slices.ContainsFunc(t.mounts, func(mount HostMount) bool { return within(name, mount.Path) })
}

// resolveWorkdir keeps to the folders that code may name freely, since inspection takes any relative path as harmless.
func (t *task) resolveWorkdir() error {
	if t.Workdir == "" {
		return nil
	}
	folder := t.boxPath(t.Workdir)
	if !within(folder, workFolder) && !within(folder, "/tmp") && !t.inMount(folder) {
		return Errorf(ErrBadRequest, "the workdir %.200q is not in the working folder, /tmp or a mount: name a folder in one of those", t.Workdir)
	}
	if err := CheckPath(folder[1:]); err != nil {
		return Errorf(ErrBadRequest, "the workdir %.200q %w: name another folder", t.Workdir, err)
	}
	if folder != workFolder {
		t.workdir = folder
	}
	return nil
}

// namesMountedPath is true for a finding about a path that the request has made part of the box, or one in [DataFolder].
func (t *task) namesMountedPath(finding Finding) bool {
	name := finding.Symbol
	// A symbol that was cut short may have gone on with "..".
	if finding.Capability != "filesystem" || strings.HasPrefix(name, "~") || len(name) >= maxSymbol {
		return false
	}
	return t.inMount(t.boxPath(name)) || within(path.Clean(name), DataFolder) || t.awake != nil && within(t.boxPath(name), AwakeHome)
}
