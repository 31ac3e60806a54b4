package rootfs

import (
	"fmt"
	"path/filepath"

	"sandbox/core/guest/wire"
)

// writeGeneratedFiles writes the files in which programs look up their user and machine. They reveal nothing about the
// host.
func writeGeneratedFiles(boxRoot string, spec wire.RootFS) error {
	const id = wire.UserID
	name, home := wire.Account(boxRoot, spec.Awake)
	// Libraries size their pools by the count of CPUs, and a large host's would exceed the process limit.
	cpuList := fmt.Sprintf("0-%d\n", spec.CPUs-1)
	for path, content := range map[string]string{
		"etc/passwd":                    fmt.Sprintf("%s:x:%d:%d::%s:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n", name, id, id, home),
		"etc/group":                     fmt.Sprintf("%s:x:%d:\nnogroup:x:65534:\n", name, id),
		"etc/hosts":                     wire.Hosts,
		"etc/hostname":                  wire.UserName + "\n",
		"etc/nsswitch.conf":             "passwd: files\ngroup: files\nhosts: files\n",
		"etc/fstab":                     "",
		"sys/devices/system/cpu/online": cpuList,
	} {
		if err := makeFile(path, content); err != nil {
			return err
		}
	}
	return nil
}

// linkWorkFolder comes before the host's folders and links are attached, so that it can't write to one.
func linkWorkFolder(alias, boxRoot string) error {
	if alias == "" {
		return nil
	}
	return makeLink("."+alias, filepath.Join(boxRoot, wire.WorkDir))
}
