package native

import (
	"context"
	"io/fs"
	"os"
	"path"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"sandbox/core"
	"sandbox/core/guest/wire"
	"sandbox/core/guestproc"
	"sandbox/core/internal/foldercopy"
)

// addView tells the guest of a folder that code may change, and decides whether that is an overlay or a copy.
func addView(ctx context.Context, l *guestproc.Launch, f *mountedFolder, spec core.BoxSpec, idMapped bool) (err error) {
	if cause := f.whyCopy(idMapped); cause != "" {
		if f.survey, err = foldercopy.Take(ctx, "native", []core.HostMount{f.HostMount}, spec.Hidden); err != nil {
			return err
		}
		if err := f.survey.CheckFit(spec.Resources, "the box needs a copy because "+cause); err != nil {
			return err
		}
	} else {
		f.chooseForeign()
	}
	l.Setup.Views = append(l.Setup.Views, wire.View{Path: f.Path, Copy: f.survey != nil})
	if confinement := &l.Setup.Confinement; len(confinement.Readable) > 0 {
		confinement.Writable = append(confinement.Writable, f.Path)
	}
	// An overlay works with the rights of whoever mounted it, in a folder of mode 0. Code is checked by its own rights first.
	l.Attr.AmbientCaps = append(l.Attr.AmbientCaps, unix.CAP_DAC_OVERRIDE)
	return nil
}

// whyCopy says why an overlay would not let code change the folder, in words that complete "because". It is empty if one would.
func (f *mountedFolder) whyCopy(idMapped bool) string {
	owner := f.masked.Info.Sys().(*syscall.Stat_t)
	switch {
	case !tmpfsHasAttributes():
		return "this kernel is older than Linux 6.6"
	case len(f.split) > 0:
		return "another file system is mounted in it"
	case os.Geteuid() == 0 && !idMapped:
		return "its file system can't map its owner to the box's user"
	case os.Geteuid() != 0 && (int(owner.Uid) != os.Geteuid() || int(owner.Gid) != os.Getegid()):
		return "it belongs to another user or group"
	}
	return ""
}

// maxForeignBytes bounds the files that each box gets copies of because of their owners.
const maxForeignBytes = 32 << 20

func (f *mountedFolder) chooseForeign() {
	f.foreign = map[string]fs.FileInfo{}
	room := int64(maxForeignBytes)
	for _, name := range f.masked.Foreign {
		if info, err := os.Lstat(path.Join(f.masked.Dir, name)); err == nil && info.Size() <= room {
			f.foreign[name], room = info, room-info.Size()
		}
	}
}

// foreignChanged reports whether the host has changed an entry that the box has a copy of.
func (f *mountedFolder) foreignChanged() bool {
	for name, before := range f.foreign {
		now, err := os.Lstat(path.Join(f.masked.Dir, name))
		if err != nil || !os.SameFile(before, now) || now.Mode() != before.Mode() || !now.IsDir() && changeTime(now) != changeTime(before) {
			return true
		}
	}
	return false
}

func changeTime(info fs.FileInfo) syscall.Timespec { return info.Sys().(*syscall.Stat_t).Ctim }

// tmpfsHasAttributes reports whether an overlay can mark a replaced folder in an upper layer on tmpfs. A memfd is a tmpfs file.
var tmpfsHasAttributes = sync.OnceValue(func() bool {
	fd, err := unix.MemfdCreate("probe", unix.MFD_CLOEXEC)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	return unix.Fsetxattr(fd, "user.probe", []byte{1}, 0) == nil
})

// CopiedViews lists the edit mounts that start empty, for the runner to fill.
func (b *mountedBox) CopiedViews() (mounts []core.HostMount) {
	for _, f := range b.folders {
		if f.survey != nil {
			mounts = append(mounts, f.HostMount)
		}
	}
	return mounts
}
