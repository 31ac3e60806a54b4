package docker

import (
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"sandbox/core"
	"sandbox/core/cache"
)

const guestName = "sandbox-guest"

// architecture is one that the guest is built for. Daemons use either name.
type architecture struct {
	name, kernelName string
	machine          elf.Machine
}

var architectures = []architecture{{"amd64", "x86_64", elf.EM_X86_64}, {"arm64", "aarch64", elf.EM_AARCH64}}

func (a architecture) guestName() string { return guestName + "-linux-" + a.name }

// guestFor finds the guest for a daemon. It is of the daemon's architecture even if the image is emulated, because
// a seccomp filter sees the real system calls.
func (b *Backend) guestFor(daemonArchitecture string) (string, error) {
	i := slices.IndexFunc(architectures, func(a architecture) bool { return a.name == daemonArchitecture || a.kernelName == daemonArchitecture })
	if i < 0 {
		return "", core.Errorf(core.ErrUnavailable, "the Docker daemon runs on %q: use one on amd64 or arm64", daemonArchitecture)
	}
	a := architectures[i]
	for _, name := range []string{a.guestName(), guestName} {
		if file := filepath.Join(b.options.Installed, name); machineOf(file) == a.machine {
			return file, nil
		}
	}
	return "", core.Errorf(core.ErrUnavailable, "the Docker daemon runs on %s, and no guest for that is beside sandbox: put %s in %s (`make guests` builds it)",
		a.name, a.guestName(), b.options.Installed)
}

func machineOf(file string) elf.Machine {
	program, err := elf.Open(file)
	if err != nil {
		return elf.EM_NONE
	}
	defer program.Close()
	return program.Machine
}

// guestsDigest covers the guest of every architecture, so that naming an image needs no call to the daemon.
func (b *Backend) guestsDigest() (digest string) {
	files := []string{filepath.Join(b.options.Installed, guestName)}
	for _, a := range architectures {
		files = append(files, filepath.Join(b.options.Installed, a.guestName()))
	}
	key := "guests"
	for _, file := range files {
		key += " " + cache.Stamp(file)
	}
	if b.options.Lookups.Load(key, &digest) {
		return digest
	}
	hash := sha256.New()
	for _, file := range files {
		data, _ := os.ReadFile(file) // most installations have only one
		hash.Write(data)
	}
	digest = fmt.Sprintf("%x", hash.Sum(nil))
	b.options.Lookups.Store(key, digest)
	return digest
}
