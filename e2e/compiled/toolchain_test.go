package compiled

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// ask runs a toolchain of whoever runs the tests.
func ask(t *testing.T, program string, args ...string) string {
	t.Helper()
	out, err := exec.Command(program, args...).Output()
	rig.Need(t, err == nil, program)
	return strings.TrimSpace(string(out))
}

// The caller's own rustc is usually rustup's, in a private home.
func TestRustBehindAShim(t *testing.T) {
	t.Parallel()
	user := rig.Ordinary()
	if os.Getuid() == 0 {
		user = rig.Root
	}
	s := rig.NewSandbox(t, rig.Target{Backend: "native", User: user, Frontend: rig.CLI})
	rustc, calls := ask(t, "rustc", "--print", "sysroot")+"/bin/rustc", s.Home+"/calls"
	s.Setenv("SANDBOX_RUST", s.Write(t, s.Home+"/.cargo/bin/rustc", fmt.Sprintf("#!/bin/sh\necho call >>%s\nexec '%s' \"$@\"\n", calls, rustc)))

	for _, canary := range []string{"/.cargo/credentials.toml", "/.rustup/settings.toml"} {
		s.Write(t, s.Home+canary, "canary")
	}
	for _, canary := range []string{"/.cargo/credentials.toml", "/.rustup/settings.toml"} {
		result := s.Run(t, rustMain(fmt.Sprintf("print!(include_str!(%q));", s.Home+canary)))
		rig.RequireStatus(t, "compile_error", result)
		assert.Contains(t, result.Stderr, "No such file")
	}

	// A macro's expr matches _ only from the 2024 edition on, which came with Rust 1.85.
	var minor int
	_, err := fmt.Sscanf(ask(t, rustc, "--version"), "rustc 1.%d", &minor)
	require.NoError(t, err)
	probe := rustMain(`macro_rules! is2024 { ($e:expr) => { true }; (_) => { false } } print!("{}", is2024!(_));`)
	assert.Equal(t, fmt.Sprint(minor >= 85), s.Stdout(t, probe))

	log, err := os.ReadFile(calls)
	require.NoError(t, err)
	assert.Equal(t, "call\n", string(log))
}

func TestGoDoesNotSwitchToolchains(t *testing.T) {
	t.Parallel()
	s := rig.NewSandbox(t, rig.NativeTargets()[1])
	useGo(t, s)
	s.Setenv("GOTOOLCHAIN", "go1.99.0")
	s.Setenv("GOPROXY", "off")
	require.NotZero(t, s.Exec(t, "", "go", "version").ExitCode)
	assert.Equal(t, "hello\n", s.Stdout(t, goHello))
}

// The image has the host's Go where the golang images have theirs, and finds it as they do.
func TestGoInAnImage(t *testing.T) {
	t.Parallel()
	s := rig.NewSandbox(t, rig.Target{Backend: "docker", User: rig.Ordinary(), Frontend: rig.CLI})
	image := "sandbox-tests-go:" + strings.Fields(ask(t, "go", "env", "GOVERSION"))[0]
	if len(rig.Docker(t, "images", "--quiet", image)) == 0 {
		root, archive := ask(t, "go", "env", "GOROOT"), filepath.Join(t.TempDir(), "go.tar")
		ask(t, "tar", "-chf", archive, "-C", root, "--transform=s,^,usr/local/go/,", "--exclude=src/cmd", "--exclude=testdata",
			"--exclude=*_test.go", "VERSION", "bin/go", "pkg", "src")
		container := rig.Docker(t, "create", rig.Image, "true")[0]
		defer rig.Docker(t, "rm", container)
		ask(t, "sh", "-c", `docker --host "$1" cp - "$2:/" <"$3"`, "sh", rig.Engine(t), container, archive)
		rig.Docker(t, "commit", "--change", "ENV PATH=/usr/local/go/bin:/usr/bin:/bin GOPATH=/go", container, image)
	}
	s.Configure(t, fmt.Sprintf("default_environment = 'go'\n%s\n[environments.go]\nimage = %q", oneCPU, image))
	s.RunCases(t, goCases)
}
