// Package rig drives the programs in bin/ as their users do.
//
// An [Account] is a user with a scratch home. A [Target] is a backend, a user and a front end; starting one gives a
// [Sandbox], which runs requests. Tests written against [Targets] cover every target that is added there.
package rig

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Patience bounds every wait for something that should be prompt. It is long because it only tells slow from stuck.
const Patience = 40 * time.Second

// CallLimit ends a call that is stuck. One call may compile Go's library, which takes minutes on a busy machine.
const CallLimit = 15 * time.Minute

// InVM is true in the virtual machine of make test-modern, where the tests' user has a systemd session.
var InVM = os.Getenv("SANDBOX_TEST_VM") != ""

// scratch holds a copy of bin/ and all accounts. Unlike the checkout, every user can enter it.
var scratch string

// Main is a test package's TestMain.
func Main(m *testing.M) {
	// Canaries must be open to all, or file modes would keep them from the box and hide a missing barrier.
	syscall.Umask(0)
	err := makeScratch()
	code := 1
	if err == nil {
		code = m.Run()
	} else {
		fmt.Fprintln(os.Stderr, "can't copy the programs under test (run make build first):", err)
	}
	stopDockerDaemon()
	_ = os.RemoveAll(scratch)
	os.Exit(code)
}

func makeScratch() (err error) {
	if scratch, err = os.MkdirTemp("", "e2e"); err != nil {
		return err
	}
	if err := os.Chmod(scratch, 0o755); err != nil {
		return err
	}
	programs, err := os.ReadDir(Checkout("bin"))
	if err != nil {
		return err
	}
	for _, program := range programs {
		data, err := os.ReadFile(Checkout("bin", program.Name()))
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(scratch, program.Name()), data, 0o755); err != nil {
			return err
		}
	}
	return nil
}

// Checkout gives a path in the repository.
func Checkout(path ...string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", filepath.Join(path...))
}

// Need ends a test if this machine lacks something that it needs. In CI the test fails. Elsewhere it is skipped, and
// make test reports that.
func Need(t *testing.T, present bool, what string) {
	t.Helper()
	if present {
		return
	}
	if os.Getenv("CI") == "true" {
		t.Fatal("CI skips nothing, and this test needs " + what)
	}
	if path := os.Getenv("SANDBOX_TEST_SKIPS"); path != "" {
		skips, err := os.OpenFile(path, os.O_APPEND|os.O_WRONLY, 0)
		require.NoError(t, err)
		defer skips.Close()
		fmt.Fprintln(skips, what)
	}
	t.Skip("needs " + what)
}

// Vanishes waits until list gives nothing, and fails with what it still gives.
func Vanishes[T any](t *testing.T, what string, list func() []T) {
	t.Helper()
	for deadline := time.Now().Add(Patience); len(list()) > 0 && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	require.Empty(t, list(), what+" left behind")
}
