package mounts

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// show prints each file, or a dash for one that is not there.
func show(names string) rig.Request {
	return rig.Python(`import os
print(*[open(p).read().strip() if os.path.exists(p) else "-" for p in ["/data/" + n for n in "` + names + `".split()]], end="")`)
}

func TestSessionSeesOrdinaryChanges(t *testing.T) {
	each(t, allTargets(), func(t *testing.T, f *fixture) {
		for _, name := range []string{"replaced", "removed", "old/file"} {
			f.put(t, name, "1")
		}
		request := show("plain added new/file replaced removed old/file renamed/file")
		assert.Equal(t, "plain - - 1 1 1 -", f.run(t, request, "s").Stdout)
		f.host(t, "echo edited >plain; echo 2 >added; mkdir new; echo 3 >new/file; echo 4 >next; mv next replaced; rm removed; mv old renamed")
		r := f.run(t, request, "s")
		assert.Equal(t, "edited 2 3 4 - - 1", r.Stdout)
		assert.Equal(t, f.Target.Backend == "docker", r.VariablesLost)
	})
}

func TestNewHiddenFileIsNeverSeen(t *testing.T) {
	for name, session := range map[string]string{"session": "s", "pool": ""} {
		t.Run(name, func(t *testing.T) {
			each(t, allTargets(), func(t *testing.T, f *fixture) {
				request := show("plain .env a/b/.env c/b/.env")
				f.run(t, request, session)
				for _, change := range []string{"echo $1 >.env", "mkdir -p a/b; echo $1 >a/b/.env", "mv a c"} {
					f.host(t, change, canary)
					assert.Equal(t, "plain - - -", f.run(t, request, session).Stdout, change)
				}
			})
		})
	}
}

func TestFolderThatLeftIsOutOfReach(t *testing.T) {
	each(t, nativeTargets(), func(t *testing.T, f *fixture) {
		f.put(t, "dir/file", "1")
		f.run(t, rig.Python(`import os; held = os.open("/data/dir", os.O_RDONLY)`), "s")
		f.host(t, "mv dir ..; echo $1 >../dir/secret", canary)
		r := f.run(t, rig.Python(`if "held" in globals(): print(os.read(os.open("secret", os.O_RDONLY, dir_fd=held), 99))`), "s")
		assert.True(t, r.VariablesLost)
	})
}

func TestNewMountIsNeverSeen(t *testing.T) {
	rig.Need(t, os.Getuid() == 0, "root, to mount in the server's namespace")
	each(t, nativeTargets(), func(t *testing.T, f *fixture) {
		f.put(t, "disk/file", "covered")
		f.Write(t, f.Work+"/outside/file", canary)
		pidFile := f.inOwnMounts(t, "true")
		assert.Equal(t, "covered", f.run(t, show("disk/file"), "s").Stdout)
		out, err := exec.Command("nsenter", "--mount", "--target", read(t, pidFile), "mount", "--bind", f.Work+"/outside", f.share+"/disk").CombinedOutput()
		require.NoError(t, err, string(out))
		assert.Equal(t, "plain -", f.run(t, show("plain disk/file"), "s").Stdout)
	})
}
