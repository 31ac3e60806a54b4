package cli

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestMakeInstall(t *testing.T) {
	eachUser(t, func(t *testing.T, a *rig.Account) {
		install := func(prefix string) {
			// -o keeps make from rebuilding the programs that other tests are reading.
			cmd := exec.Command("sh", "-c", `umask 077; exec make -o build install "PREFIX=$0"`, prefix)
			cmd.Dir, cmd.Env = rig.Checkout(), a.Env
			out, err := cmd.CombinedOutput()
			require.NoError(t, err, "%s", out)
		}
		install("~/first place")
		prefix := a.Home + "/my tools"
		require.NoError(t, os.Rename(a.Home+"/first place", prefix))
		program := prefix + "/bin/sandbox"

		sleeper := rig.NewSleeper()
		running := a.Program(t.Context(), program, "run", "--timeout", "5m", "-l", "bash", "-c", string(sleeper))
		require.NoError(t, running.Start())
		sleeper.Await(t)
		install(prefix)
		assert.NotEmpty(t, sleeper.Processes(), "installing ended a run")
		require.NoError(t, running.Cancel())
		assert.EqualError(t, running.Wait(), "exit status 130")

		assert.Equal(t, rig.Output{Stdout: "1\n"}, a.Exec(t, "", program, "run", "-l", "python", "-c", "print(1)"))
	})
}
