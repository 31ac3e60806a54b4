package forking

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// launch returns what a Bash script printed, and whether its box came from the launcher.
func launch(t *testing.T, s *rig.Sandbox, script string) (stdout string, launched bool) {
	t.Helper()
	pid, stdout, _ := strings.Cut(s.Stdout(t, rig.Bash("echo $$\n"+script)), "\n")
	return stdout, pid == "2"
}

func inLaunched(t *testing.T, s *rig.Sandbox, script string) string {
	t.Helper()
	stdout, launched := launch(t, s, script)
	require.True(t, launched, "the box was not launched")
	return stdout
}

func TestALaunchedBoxIsConfinedAsAStartedBoxIs(t *testing.T) {
	eachUser(t, func(t *testing.T, s *rig.Sandbox) {
		const limits = "[limits]\ncpus = 1\ndisk = '24MiB'\n"
		s.Configure(t, limits)
		describe := "grep ^Sig[BI] /proc/self/status; cat /proc/self/timerslack_ns\nexec /usr/bin/python3 - <<'END'\n" + testdata(t, "confinement.py") + "END"
		ofLaunched := inLaunched(t, s, describe)
		s.Configure(t, limits+"[pool]\nfork = false")
		ofStarted, launched := launch(t, s, describe)
		require.False(t, launched, "pool.fork did not turn the launcher off")
		// Under make, the C library's own signals are ignored, and only a started box inherits that.
		reserved := regexp.MustCompile(`SigIgn:\t0000000[01][08]`)
		assert.Equal(t, reserved.ReplaceAllString(ofStarted, "SigIgn:"), reserved.ReplaceAllString(ofLaunched, "SigIgn:"))
	})
}

func TestLaunchedBoxesShareNoFileNamespaceOrAddressLayout(t *testing.T) {
	eachUser(t, func(t *testing.T, s *rig.Sandbox) {
		const marks = "marks=$(echo {.,/sandbox,/sandbox/home,/sandbox/support,/tmp,/var/tmp,/dev/shm}/mark)\n"
		sleeper := rig.NewSleeper()
		defer s.Start(t, rig.Bash(fmt.Sprintf("%s[ $$ = 2 ] && touch $marks && exec %s", marks, sleeper)).Within(200))()
		neighbour := sleeper.Await(t).PID

		assert.Empty(t, inLaunched(t, s, marks+"ls $marks 2>/dev/null; true"))
		names := strings.Fields("fd/0 fd/1 fd/2 ns/user ns/mnt ns/pid ns/net ns/ipc ns/uts")
		own := inLaunched(t, s, "cd /proc/$$; readlink "+strings.Join(names, " "))
		for _, name := range names {
			theirs, err := os.Readlink(fmt.Sprintf("/proc/%d/%s", neighbour, name))
			require.NoError(t, err)
			assert.NotContains(t, own, theirs)
		}
		const layout = "grep -F '[stack]' /proc/$$/maps"
		first := inLaunched(t, s, layout)
		assert.NotEqual(t, first, inLaunched(t, s, layout))
		inLaunched(t, s, "sleep 20 & kill -9 -1; kill -9 1; kill -STOP 1")
		assert.Len(t, sleeper.Processes(), 1)
	})
}

func TestCallsSucceedWhenTheLauncherDies(t *testing.T) {
	s := oneUser(t)
	inLaunched(t, s, "")
	_, launcher := parent(t, s)
	require.NoError(t, syscall.Kill(launcher, syscall.SIGKILL))
	fellBack := false
	for range 50 {
		_, launched := launch(t, s, "")
		if fellBack = fellBack || !launched; fellBack && launched {
			return
		}
	}
	require.Fail(t, "the launcher was not replaced")
}

func TestAProgramThatCannotBeExecutedIsReportedAsInAStartedBox(t *testing.T) {
	s := oneUser(t)
	program, err := os.ReadFile("/bin/bash")
	require.NoError(t, err)
	bash := s.Write(t, s.Home+"/shell/bin/bash", string(program))
	require.NoError(t, os.Chmod(bash, 0o755))
	s.Setenv("SANDBOX_BASH", bash)
	inLaunched(t, s, "")
	require.NoError(t, os.Chmod(bash, 0o700))
	if os.Getuid() != 0 { // Under root, the box's user is not the file's owner.
		t.Skip("only root can keep a box from a program that sandbox can still find")
	}
	ofLaunched := s.Refusal(t, rig.Bash("echo ran"))
	assert.Contains(t, ofLaunched, "permission denied")
	s.Configure(t, "[pool]\nfork = false\n[limits]\ndisk = '24MiB'")
	assert.Equal(t, s.Refusal(t, rig.Bash("echo ran")), ofLaunched)
}
