package docker

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestContainerSettings(t *testing.T) {
	s := sandbox(t)
	s.Configure(t, "[docker]\nruntime = 'runc'\n[limits]\nmemory = '100MiB'\ncpus = 64")
	sleeper := rig.NewSleeper()
	defer s.Start(t, rig.Bash(string(sleeper)))()
	sleeper.Await(t)
	runtime := "runc"
	if rig.IsPodman(t) {
		runtime = "oci" // It does not say which.
	}
	assert.Equal(t, []string{runtime, "none", "none", "104857600", "104857600", "6400000"}, rig.Docker(t, "inspect", s.Containers(t)[0], "--format",
		"{{with .HostConfig}}{{.Runtime}} {{.NetworkMode}} {{.LogConfig.Type}} {{.Memory}} {{.MemorySwap}} {{.CPUQuota}}{{end}}"))

	var allowed []string
	if engineCanDeadlock(t) {
		volume := rig.Docker(t, "volume", "inspect", "sandbox-hosts", "--format", "{{.Mountpoint}}")[0]
		allowed = []string{volume + ":/.sandbox/names:rw=false", volume + "/hosts:/etc/hosts:rw=false"}
	}
	assert.ElementsMatch(t, allowed, rig.Docker(t, "inspect", s.Containers(t)[0], "--format", "{{range .Mounts}}{{.Source}}:{{.Destination}}:rw={{.RW}} {{end}}"))
}

func engineCanDeadlock(t *testing.T) bool {
	return !rig.IsPodman(t) && rig.Docker(t, "version", "--format", "{{.Server.APIVersion}}")[0] < "1.42"
}

func TestBoxesKeepOffNetworksThatCanDeadlock(t *testing.T) {
	s := sandbox(t)
	sleeper := rig.NewSleeper()
	defer s.Start(t, rig.Bash(string(sleeper)))()
	sleeper.Await(t)
	joined := rig.Docker(t, "inspect", s.Containers(t)[0], "--format", "{{.NetworkSettings.SandboxKey}}")
	if !rig.IsPodman(t) {
		assert.Equal(t, engineCanDeadlock(t), len(joined) == 0, "the engine's network of the box: %q", joined)
	}

	result := s.Run(t, rig.Bash("ls /sys/class/net; for name in localhost $HOSTNAME; do python3 -c \"import socket; print(socket.gethostbyname('$name'))\"; done; echo x >>/etc/hosts"))
	assert.Equal(t, "lo\n127.0.0.1\n127.0.0.1\n", result.Stdout)
	assert.NotZero(t, result.ExitCode, "/etc/hosts can be written")
}

// The AppArmor profile of Docker's snap lets no container start that asks the engine for no-new-privileges.
func TestTheGuestGivesUpNewPrivilegesItself(t *testing.T) {
	s := sandbox(t)
	sleeper := rig.NewSleeper()
	defer s.Start(t, rig.Bash(string(sleeper)))()
	sleeper.Await(t)
	assert.Equal(t, []string{"[]"}, rig.Docker(t, "inspect", s.Containers(t)[0], "--format", "{{.HostConfig.SecurityOpt}}"))
	assert.Equal(t, "NoNewPrivs:\t1\n", s.Stdout(t, rig.Bash("cat /proc/{1,self}/task/*/status | grep NoNewPrivs | sort -u")))
}

func TestRemoteEngine(t *testing.T) {
	s := sandbox(t)
	mounted := s.Exec(t, "", "docker", "run", "--rm", "--network", "none", "--mount", "type=bind,target=/seen,source="+s.Bin, rig.Image, "true")
	rig.Need(t, mounted.ExitCode != 0, "an engine that can't see the tests' files")
	require.Regexp(t, "bind source path does not exist|no such file", mounted.Stderr)

	result := s.Run(t, rig.Bash("cp in out").With(rig.File{Path: "in", Content: "x"}))
	assert.Equal(t, []rig.File{{Path: "out", Content: "x", Encoding: "utf-8"}}, result.Files)
}

func TestKillLeavesNoContainer(t *testing.T) {
	s := sandbox(t)
	for _, beside := range []string{"", "timeout 60 yes &"} {
		sleeper := rig.NewSleeper()
		cmd := s.Command(t.Context(), "run", "--timeout", "5m", "-l", "bash", "-c", fmt.Sprint("trap '' HUP INT TERM PIPE; ", beside, sleeper))
		require.NoError(t, cmd.Start())
		sleeper.Await(t)
		require.Len(t, s.Containers(t), 1)
		require.NoError(t, cmd.Process.Signal(syscall.SIGKILL))
		require.Error(t, cmd.Wait())
		rig.Vanishes(t, "code", sleeper.Processes)
		rig.Vanishes(t, "containers", func() []string { return s.Containers(t) })
	}
}

func TestUnstartedContainersAreSwept(t *testing.T) {
	s := sandbox(t)
	create := func(label string) string {
		return rig.Docker(t, "create", "--label", "sandbox.home="+s.State, "--label", label, rig.Image, "true")[0][:12]
	}
	create(fmt.Sprint("sandbox.deadline=", time.Now().Add(-time.Minute).Unix()))
	spared := []string{create(fmt.Sprint("sandbox.deadline=", time.Now().Add(time.Hour).Unix())), create("sandbox.deadline="), create("other")}

	s.Stdout(t, rig.Bash("true"))
	assert.EventuallyWithT(t, func(c *assert.CollectT) { assert.ElementsMatch(c, spared, s.Containers(t)) }, rig.Patience, 50*time.Millisecond)
	rig.Docker(t, append([]string{"rm"}, spared...)...)
}

// Files belong to no process, so the kernel may go on to kill the guest.
func TestFilesCountTowardsMemory(t *testing.T) {
	s := sandbox(t)
	s.Configure(t, "[limits]\nmemory = '32MiB'")
	rig.RequireStatus(t, "out_of_memory", s.Run(t, rig.Bash("head -c 100M /dev/zero >/tmp/big")))
	rig.RequireStatus(t, "out_of_memory", s.Run(t, rig.Bash("echo 0 >/proc/self/oom_score_adj; head -c 100M /dev/zero >/tmp/big")))
}
