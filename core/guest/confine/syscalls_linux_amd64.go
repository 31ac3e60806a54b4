package confine

import "golang.org/x/sys/unix"

const architecture = unix.AUDIT_ARCH_X86_64

// The calls that newer architectures lack, mostly because they have the form that takes a folder.
var (
	legacyAllowed = []uint32{
		unix.SYS_DUP2, unix.SYS_OPEN, unix.SYS_CREAT, unix.SYS_PIPE, unix.SYS_STAT, unix.SYS_LSTAT, unix.SYS_ACCESS, unix.SYS_READLINK,
		unix.SYS_GETDENTS, unix.SYS_MKDIR, unix.SYS_RMDIR, unix.SYS_MKNOD, unix.SYS_RENAME, unix.SYS_LINK, unix.SYS_SYMLINK, unix.SYS_UNLINK,
		unix.SYS_CHMOD, unix.SYS_CHOWN, unix.SYS_LCHOWN, unix.SYS_UTIME, unix.SYS_UTIMES, unix.SYS_FUTIMESAT, unix.SYS_FORK, unix.SYS_VFORK,
		unix.SYS_ARCH_PRCTL, unix.SYS_GETPGRP, unix.SYS_SIGNALFD, unix.SYS_PAUSE, unix.SYS_TIME, unix.SYS_ALARM, unix.SYS_POLL,
		unix.SYS_SELECT, unix.SYS_EPOLL_CREATE, unix.SYS_EPOLL_WAIT, unix.SYS_EVENTFD, unix.SYS_INOTIFY_INIT,
	}
	legacySetAttributes = []uint32{unix.SYS_CHMOD, unix.SYS_CHOWN, unix.SYS_LCHOWN, unix.SYS_UTIME, unix.SYS_UTIMES, unix.SYS_FUTIMESAT}
	legacyInotify       = []uint32{unix.SYS_INOTIFY_INIT}
	legacyOpen          = []uint32{unix.SYS_OPEN}
)
