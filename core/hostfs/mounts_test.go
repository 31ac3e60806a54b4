package hostfs

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/core"
)

func TestCheckMountPaths(t *testing.T) {
	for paths, allowed := range map[string]bool{
		"/data /data2 /tmp/a /dev/shm/a /usr/src/app /etc/app": true,
		"/": false, "data": false, "/a/../proc": false, "/var": false, "/dev/shm": false, "/sandbox/work/a": false, "/a /a": false, "/a/b /a": false,
	} {
		var mounts []core.HostMount
		for path := range strings.FieldsSeq(paths) {
			mounts = append(mounts, core.HostMount{Path: path})
		}
		assert.Equal(t, allowed, CheckMountPaths(mounts) == nil, paths)
	}
}

func TestCompanionsFollowTheToolchain(t *testing.T) {
	spec := core.BoxSpec{
		Toolchain:  core.Toolchain{Executable: "/opt/a/bash", Paths: []string{"/opt/a"}},
		Companions: []core.Toolchain{{Executable: "/usr/bin/node"}, {Executable: "/venv/bin/python", Paths: []string{"/venv"}}, {Executable: "/opt/a/go"}},
	}
	assert.Equal(t, "/opt/a:/venv/bin:/usr/local/bin:/usr/bin:/bin", BoxPath(spec))
	assert.Equal(t, []string{"/opt/a", "/venv"}, ToolchainPaths(spec))
}
