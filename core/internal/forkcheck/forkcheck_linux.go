package forkcheck

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"sandbox/core/internal/smallfile"
	"sandbox/core/procfs"
)

// Parent is an interpreter that has passed [NewParent].
type Parent struct {
	namespaces map[string]string
	// confined is what the status of every process in a forked box must have.
	confined map[string]string
}

// NewParent checks that forks of the process would share nothing but memory that is copied on a write. It must have that
// many descriptors open, and be the only process in the box besides the caller.
func NewParent(pid, descriptors int) (*Parent, error) {
	dir := fmt.Sprintf("/proc/%d/", pid)
	status, err := readStatus(dir)
	if err != nil {
		return nil, err
	}
	if status["Threads"] != "1" {
		return nil, errors.New("a preloaded module has started a thread")
	}
	// Every process in the box descends from the caller, which adopts the orphans.
	if own := strconv.Itoa(pid); len(procfs.Children(own)) > 0 || !slices.Equal(procfs.Children("self"), []string{own}) {
		return nil, errors.New("a preloaded module has started a process")
	}
	if !hasOnlyDescriptors(dir, descriptors) {
		return nil, errors.New("a preloaded module keeps a file open")
	}
	if err := checkMappings(dir); err != nil {
		return nil, err
	}
	filters, err := strconv.Atoi(status["Seccomp_filters"])
	if err != nil {
		return nil, errors.New("this kernel does not count seccomp filters")
	}
	const none = "0000000000000000"
	p := &Parent{namespaces: map[string]string{}, confined: map[string]string{
		"Uid": status["Uid"], "Gid": status["Gid"], "Threads": "1",
		"CapInh": none, "CapPrm": none, "CapEff": none, "CapBnd": none, "CapAmb": none,
		"NoNewPrivs": "1", "Seccomp": "2", "Seccomp_filters": strconv.Itoa(filters + 1),
	}}
	for _, kind := range []string{"user", "mnt", "pid", "net", "ipc", "uts"} {
		if p.namespaces[kind], err = os.Readlink(dir + "ns/" + kind); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// checkMappings refuses shared memory that a fork may write to, or may make writable.
func checkMappings(dir string) error {
	text, err := os.ReadFile(dir + "smaps")
	for line := range strings.Lines(string(text)) {
		if flags, ok := strings.CutPrefix(line, "VmFlags:"); ok && slices.Contains(strings.Fields(flags), "sh") {
			return errors.New("a preloaded module has made shared memory")
		}
	}
	return err
}

// Fork is what a fork is meant to have.
type Fork struct {
	// PID is the interpreter's.
	PID int
	// Inodes are those of its descriptors, from 0 up.
	Inodes []uint64
	// Cgroup is the name of the group that it is in, in that many hierarchies.
	Cgroup      string
	Hierarchies int
}

// Check returns the ID of the first process in the fork's box, or else what is wrong with the box.
func (p *Parent) Check(fork Fork) (first int, err error) {
	dir, pid := fmt.Sprintf("/proc/%d/", fork.PID), strconv.Itoa(fork.PID)
	status, err := p.checkStatus(dir, map[string]string{"NSpid": pid + "\t2", "NSpgid": pid + "\t2", "SigBlk": "0000000000000000"})
	if err != nil {
		return 0, err
	}
	if err := p.checkFirst(status["PPid"]); err != nil {
		return 0, fmt.Errorf("in its first process, %w", err)
	}
	// The parent may not join a namespace, so one that is not the parent's was made for this box.
	for kind, parents := range p.namespaces {
		if own, err := os.Readlink(dir + "ns/" + kind); err != nil || own == parents {
			return 0, fmt.Errorf("it has no %s namespace of its own", kind)
		}
	}
	if !hasOnlyDescriptors(dir, len(fork.Inodes)) {
		return 0, errors.New("it has the wrong descriptors, or no Landlock")
	}
	for fd, inode := range fork.Inodes {
		var stat unix.Stat_t
		if unix.Stat(dir+"fd/"+strconv.Itoa(fd), &stat) != nil || stat.Ino != inode {
			return 0, fmt.Errorf("its descriptor %d is not its own", fd)
		}
	}
	if fork.Hierarchies > 0 {
		if groups, _ := smallfile.Read(dir + "cgroup"); strings.Count(string(groups), "/"+fork.Cgroup+"\n") != fork.Hierarchies {
			return 0, errors.New("it is not in its cgroup")
		}
	}
	return strconv.Atoi(status["PPid"])
}

// checkFirst checks that the process which reaps the box is the guest's child, and that code can neither signal nor read it.
func (p *Parent) checkFirst(pid string) error {
	const allThatCanBeBlocked = "fffffffffffbfeff"
	dir := "/proc/" + pid + "/"
	_, err := p.checkStatus(dir, map[string]string{
		"NSpid": pid + "\t1", "NSsid": pid + "\t1", "PPid": strconv.Itoa(os.Getpid()), "SigBlk": allThatCanBeBlocked,
	})
	var stat unix.Stat_t
	// The kernel gives the files of a process that can't be dumped to root.
	if err == nil && (unix.Stat(dir+"mem", &stat) != nil || int(stat.Uid) == os.Getuid()) {
		return errors.New("its memory can be read")
	}
	return err
}

func (p *Parent) checkStatus(dir string, wanted map[string]string) (map[string]string, error) {
	status, err := readStatus(dir)
	if err != nil {
		return nil, err
	}
	maps.Copy(wanted, p.confined)
	for key, value := range wanted {
		if status[key] != value {
			return nil, fmt.Errorf("its %s is %q and not %q", key, status[key], value)
		}
	}
	return status, nil
}

// readStatus can't be misled by a process's name, in which the kernel escapes line feeds.
func readStatus(dir string) (map[string]string, error) {
	text, err := smallfile.Read(dir + "status")
	status := make(map[string]string, 64)
	for line := range strings.Lines(string(text)) {
		key, value, _ := strings.Cut(line, ":")
		status[key] = strings.TrimSpace(value)
	}
	return status, err
}

// hasOnlyDescriptors reports whether a process has those from 0 to count-1, and no other.
func hasOnlyDescriptors(dir string, count int) bool {
	entries, err := os.ReadDir(dir + "fd")
	return err == nil && len(entries) == count && !slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		fd, err := strconv.Atoi(entry.Name())
		return err != nil || fd >= count
	})
}
