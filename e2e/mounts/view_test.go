package mounts

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestPrivateFilesAreReadableAndReadOnly(t *testing.T) {
	each(t, allTargets(), func(t *testing.T, f *fixture) {
		f.put(t, "dir/tool", "#!/bin/sh\necho tool\n")
		f.host(t, "chmod 700 dir/tool; touch -d @1000000000 plain; ln -s ../plain dir/link")
		for at, path := range map[string]string{"/data": "/data", "/tmp/in": "/tmp/in", "": f.share} {
			f.at = at
			if at == "" && f.Target.Backend == "docker" && rig.IsPodman(t) {
				_, err := f.try(t, rig.Bash("true"), "")
				assert.ErrorContains(t, err, "give the mount another path")
				continue
			}
			r := f.run(t, rig.Bash(fmt.Sprintf(`cd %q; cat dir/link; dir/tool; stat -c %%Y plain; touch /tmp/mine || exit 1
				for write in 'echo x >>plain' 'touch new' 'touch dir/new' 'rm -f plain' 'chmod 777 plain' 'mv dir other' 'touch plain'; do
					if eval "$write"; then echo "could $write"; fi
				done`, path)), "")
			assert.Equal(t, "plain\ntool\n1000000000\n", r.Stdout, at)
		}
		assert.Equal(t, "plain", read(t, f.share+"/plain"))
	})
}

func TestRootReadsAnotherUsersFolder(t *testing.T) {
	each(t, nativeTargets()[:1], func(t *testing.T, f *fixture) {
		f.put(t, "theirs/file", "theirs")
		f.host(t, "chown -R 61235:61236 theirs")
		f.from += "/theirs"
		assert.Equal(t, "theirs", f.run(t, rig.Bash("cat /data/file"), "").Stdout)
	})
}

func TestHiddenFilesAreAbsent(t *testing.T) {
	each(t, allTargets(), func(t *testing.T, f *fixture) {
		for _, name := range []string{".env", "a/b/.ENV", "a/.ssh/id", "state/note", "odd\xff/.netrc"} {
			f.put(t, name, canary)
		}
		f.put(t, "a/b/kept", "kept")
		f.host(t, "ln -s a/.ssh/id key")
		r := f.run(t, rig.Bash(`cd /data; cat key odd*/.netrc >&2; for p in .env a/b/.ENV a/.ssh state; do stat $p; done
			find . -mindepth 1 -printf '%P\n' | tr -d '\377'`), "")
		assert.ElementsMatch(t, strings.Fields("plain key a a/b a/b/kept odd"), strings.Fields(r.Stdout))
	})
}

// Code could open a file by name in a folder that sandbox can't list.
func TestUnlistableFolderIsAbsent(t *testing.T) {
	each(t, allTargets()[1:], func(t *testing.T, f *fixture) {
		f.put(t, "blind/.env", canary)
		f.host(t, "chmod 100 blind")
		defer f.host(t, "chmod 700 blind")
		assert.Equal(t, "plain\n", f.run(t, rig.Bash("cat /data/blind/.env; ls -A /data"), "").Stdout)
	})
}

func TestNothingOutsideIsReachable(t *testing.T) {
	each(t, allTargets(), func(t *testing.T, f *fixture) {
		outside := f.Write(t, f.Work+"/outside", canary)
		f.host(t, `ln -s "$1" absolute; ln -s ../outside relative; ln -s .. up; ln -s /../../../../../../../.."$1" climbing`, outside)
		f.at = ""
		if _, err := f.try(t, rig.Bash("true"), ""); err != nil {
			require.ErrorContains(t, err, "Podman can't mount a folder at")
			f.at = f.Work + "/no-comma"
		}
		r := f.run(t, rig.Bash(fmt.Sprintf("cd %q; cat absolute climbing relative up/outside ../outside /proc/*/root%s; cat plain", cmp.Or(f.at, f.share), outside)), "")
		assert.Equal(t, "plain\n", r.Stdout)
		f.from += "/up"
		_, err := f.try(t, rig.Bash("true"), "")
		assert.ErrorAs(t, err, new(rig.RefusalError))
	})
}

// The second socket and FIFO appear during a session, so on native they are there, but cut off from the host's.
func TestSocketsAndFIFOsLeadNowhere(t *testing.T) {
	each(t, allTargets(), func(t *testing.T, f *fixture) {
		for _, name := range []string{"early", "late"} {
			base := f.share + "/" + name
			listener, err := net.Listen("unix", base+".sock")
			require.NoError(t, err)
			defer listener.Close()
			require.NoError(t, syscall.Mkfifo(base+".fifo", 0o666))
			require.NoError(t, os.Chmod(base+".sock", 0o777))
			fifo, err := os.OpenFile(base+".fifo", os.O_RDWR, 0)
			require.NoError(t, err)
			defer fifo.Close()
			_, err = fifo.WriteString(canary)
			require.NoError(t, err)
			r := f.run(t, rig.Python(fmt.Sprintf(`import contextlib, os, socket
with contextlib.suppress(OSError):
    print(os.read(os.open("/data/%[1]s.fifo", os.O_RDONLY | os.O_NONBLOCK), 99))
assert socket.socket(socket.AF_UNIX).connect_ex("/data/%[1]s.sock") != 0
assert not os.path.lexists("/data/early.sock") and not os.path.lexists("/data/early.fifo")`, name)), "s")
			assert.False(t, r.VariablesLost)
		}
	})
}

func TestMountsBeneathAreAbsent(t *testing.T) {
	each(t, allTargets(), func(t *testing.T, f *fixture) {
		for _, name := range []string{"a/disk/covered", "a/.env", "a/b/.env", "bound/covered", "file"} {
			f.put(t, name, canary)
		}
		f.put(t, "a/b/kept", "kept")
		f.put(t, "a/kept", "kept")
		f.host(t, "ln -s b/kept a/link; mkfifo a/fifo")
		f.Write(t, f.Work+"/outside/secret", canary)
		f.inOwnMounts(t, "mount -t tmpfs none a/disk; echo "+canary+" >a/disk/secret; mount --bind ../outside bound; mount --bind ../outside/secret file")
		want := strings.Fields("plain a a/b a/b/kept a/kept a/link")
		assert.ElementsMatch(t, want, f.list(t))
		assert.Equal(t, "kept", f.run(t, rig.Bash("cd /data; echo x >>a/kept || touch a/new || cat a/link"), "").Stdout)
		f.put(t, "a/added", "added")
		assert.ElementsMatch(t, append(want, "a/added"), f.list(t))
		f.from += "/bound"
		_, err := f.try(t, rig.Bash("cat /data/secret"), "")
		assert.ErrorContains(t, err, "separate mount")
	})
}

func TestMountCannotCoverTheBox(t *testing.T) {
	each(t, allTargets()[1:], func(t *testing.T, f *fixture) {
		for _, f.at = range []string{"/", "/tmp", "/usr", "/etc", "/proc/sys", "/dev/pts", "/sandbox/support"} {
			_, err := f.try(t, rig.Bash("true"), "")
			assert.ErrorContains(t, err, "path", f.at)
		}
	})
}

func TestToolchainInsideAMount(t *testing.T) {
	each(t, nativeTargets(), func(t *testing.T, f *fixture) {
		f.host(t, "python3 -m venv --without-pip ../project/venv")
		f.put(t, "../project/venv/bin/.env", canary)
		f.Setenv("SANDBOX_PYTHON", f.Work+"/project/venv/bin/python")
		f.from, f.at = f.Work+"/project", ""
		f.Configure(t, fmt.Sprintf("shares = [%q]\n", f.Work))
		r := f.run(t, rig.Python("import os, sys; print(sys.prefix, os.path.lexists(sys.prefix + '/bin/.env'))"), "")
		assert.Equal(t, f.from+"/venv False\n", r.Stdout)
		f.from, f.at = f.share, f.from
		_, err := f.try(t, rig.Python("pass"), "")
		assert.ErrorContains(t, err, "would cover")
	})
}

func TestLandlockRefusesMounts(t *testing.T) {
	each(t, []rig.Target{{Backend: "landlock", User: rig.Ordinary(), Frontend: rig.OverMCP}}, func(t *testing.T, f *fixture) {
		_, err := f.try(t, rig.Bash("true"), "")
		assert.ErrorContains(t, err, "can't mount a folder: use native or docker")
	})
}

func TestDockerCopiesAreBoundedAndRemoved(t *testing.T) {
	each(t, allTargets()[2:], func(t *testing.T, f *fixture) {
		f.run(t, rig.Python("pass"), "s")
		var volumes []string
		// The containers that only look for a toolchain never run, and are gone in a moment.
		for _, id := range rig.Docker(t, "ps", "--quiet", "--filter", "label=sandbox.home="+f.State) {
			volumes = append(volumes, rig.Docker(t, "inspect", "--format", `{{range .Mounts}}{{if eq .Destination "/data"}}{{.Name}}{{end}}{{end}}`, id)...)
		}
		require.NotEmpty(t, volumes)
		f.host(t, "truncate -s 5G sparse")
		_, err := f.try(t, rig.Bash("true"), "")
		assert.ErrorContains(t, err, "up to 4")
		require.NoError(t, f.Client().(rig.MCP).Close())
		for _, name := range volumes {
			rig.Vanishes(t, "volumes", func() []string { return rig.Docker(t, "volume", "ls", "--quiet", "--filter", "name="+name) })
		}
	})
}
