package confine

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"sandbox/core/guest/wire"
)

// TrampolineCommand is the guest executable's argument for [RunTrampoline].
const TrampolineCommand = "confine"

// variablePrefix goes before the name of each of the program's variables, until the program starts.
const variablePrefix = "SANDBOX_PASS_"

// trampoline starts programs through a second copy of the guest, which confines itself and then becomes the program.
// That takes a millisecond more than a confined thread, but leaves no part of the guest within the code's reach, and
// lets seccomp forbid changing the process group after the program has got its own.
type trampoline struct{ confinement wire.Confinement }

func newTrampoline(confinement wire.Confinement) (Spawner, error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("adopt orphans: %w", err)
	}
	return trampoline{confinement}, nil
}

func (t trampoline) Spawn(_ string, argv []string, attr *syscall.ProcAttr) (int, error) {
	confinement := t.confinement
	confinement.CgroupFDs = nil
	for _, fd := range t.confinement.CgroupFDs {
		confinement.CgroupFDs = append(confinement.CgroupFDs, len(attr.Files))
		attr.Files = append(slices.Clip(attr.Files), uintptr(fd))
	}
	encoded, err := json.Marshal(confinement)
	if err != nil {
		return 0, err
	}
	// The trampoline is not confined yet, so a request's variables, such as LD_PRELOAD, must mean nothing to it.
	attr.Env = slices.Clone(attr.Env)
	for i, variable := range attr.Env {
		attr.Env[i] = variablePrefix + variable
	}
	return syscall.ForkExec("/proc/self/exe", append([]string{"sandbox-guest", TrampolineCommand, string(encoded)}, argv...), attr)
}

// RunTrampoline confines this process and then executes the program. It returns only on failure, and must run on a
// locked thread.
func RunTrampoline(args []string) error {
	if len(args) < 2 {
		return errors.New("no program to confine")
	}
	var confinement wire.Confinement
	if err := json.Unmarshal([]byte(args[0]), &confinement); err != nil {
		return err
	}
	if err := confineThread(confinement); err != nil {
		return err
	}
	variables := os.Environ()
	for i, variable := range variables {
		variables[i] = strings.TrimPrefix(variable, variablePrefix)
	}
	return fmt.Errorf("start %s: %w", args[1], syscall.Exec(args[1], args[1:], variables))
}

// Bounce is the former name of [RunTrampoline].
func Bounce(args []string) error { return RunTrampoline(args) }
