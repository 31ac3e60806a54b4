package confine

import "golang.org/x/sys/unix"

const architecture = unix.AUDIT_ARCH_AARCH64

var legacyAllowed, legacySetAttributes, legacyInotify, legacyOpen []uint32
