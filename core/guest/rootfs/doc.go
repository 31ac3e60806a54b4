// Package rootfs furnishes a native box's new namespaces. It runs in the guest.
package rootfs
