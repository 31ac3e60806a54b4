package native

import (
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"sandbox/core/guestproc"
)

// maxNamespaces bounds those that are kept for later mounts.
const maxNamespaces = 16

// idMaps lets the box's user, under root, stand in for the owner of a mounted folder.
type idMaps struct {
	mutex sync.Mutex
	// namespaces holds a user namespace for each owner and group. The kernel takes a mount's id map from one.
	namespaces map[[2]uint32]*os.File
}

// apply changes a detached mount. The guest is the program that a new namespace is made with.
func (m *idMaps) apply(mount int, owner *syscall.Stat_t, guest string) error {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	key := [2]uint32{owner.Uid, owner.Gid}
	if m.namespaces[key] == nil {
		if len(m.namespaces) == maxNamespaces {
			m.release()
		}
		namespace, err := newUserNamespace(owner, guest)
		if err != nil {
			return err
		}
		m.namespaces[key] = namespace
	}
	return unix.MountSetattr(mount, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_IDMAP, Userns_fd: uint64(m.namespaces[key].Fd())})
}

// newUserNamespace starts a guest without arguments, which exits at once. Its namespace can be opened until it is reaped.
func newUserNamespace(owner *syscall.Stat_t, guest string) (*os.File, error) {
	cmd := &exec.Cmd{Path: guest, Env: []string{}, SysProcAttr: &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: int(owner.Uid), HostID: guestproc.Nobody, Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: int(owner.Gid), HostID: guestproc.Nobody, Size: 1}},
	}}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	defer func() { _ = cmd.Wait() }()
	return os.Open(fmt.Sprintf("/proc/%d/ns/user", cmd.Process.Pid))
}

func (m *idMaps) close() {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.release()
}

// release does not affect the mounts that use the namespaces.
func (m *idMaps) release() {
	for _, namespace := range m.namespaces {
		_ = namespace.Close()
	}
	clear(m.namespaces)
}
