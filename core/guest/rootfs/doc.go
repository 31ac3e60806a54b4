// Package rootfs sets up a native box's new namespaces. It runs in the guest.
package rootfs
