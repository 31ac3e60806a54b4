package docker

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestAnImageGivesFilesAndVariablesAndNothingElse(t *testing.T) {
	s := sandbox(t)
	lines := []string{"ENV TOOL_HOME=/opt", "ENV HOME=/root", "USER root", "WORKDIR /data", `VOLUME ["/data", "/tmp"]`, `ENTRYPOINT ["/missing"]`, `CMD ["argument"]`}
	if !rig.IsPodman(t) { // which can't import one
		lines = append(lines, "HEALTHCHECK --interval=1s CMD true")
	}
	useImage(t, s, tinyImage(t, s, lines...))
	s.Setenv("SANDBOX_BACKEND", "auto")
	assert.Equal(t, "/opt /sandbox/home /sandbox/work 1000 kept\nread-only\n", s.Stdout(t, rig.Bash(
		`echo $TOOL_HOME $HOME $PWD $UID $(</data/kept) >/tmp/f; echo "$(</tmp/f)"; echo >/data/new || echo read-only`)))
	assert.Regexp(t, "has no python3.*name an image that has", s.Refusal(t, rig.Python("1")))

	s.NeedNative(t)
	assert.Equal(t, rig.Output{Stdout: "none\n"}, s.CLI(t, "run", "--backend", "native", "-l", "bash", "-c", "echo ${TOOL_HOME-none}"))
}

func TestAnImageWithoutZoneFilesGetsThem(t *testing.T) {
	s := sandbox(t)
	useImage(t, s, tinyImage(t, s))
	s.Setenv("TZ", "America/New_York")
	request := rig.Bash(`printf '%(%z)T ' 1767225600 1782864000 >/mnt/data/offsets; echo $(<offsets)`)
	assert.Equal(t, "-0500 -0400\n", s.Stdout(t, request))
	request.Env = map[string]string{"TZ": "Asia/Tokyo"}
	assert.Equal(t, "+0900 +0900\n", s.Stdout(t, request))
}

func TestImageBuild(t *testing.T) {
	s := sandbox(t)
	id := tinyImage(t, s)
	s.Configure(t, "mode = 'restrictive'\n[environments.own]\nimage = '"+id+"'\n")
	build := func() string {
		out := s.CLI(t, "image", "build", "--environment", "Own", "-l", "SH")
		require.Zero(t, out.ExitCode, out.Stderr)
		return strings.TrimSpace(out.Stdout)
	}
	first := build()
	assert.Equal(t, rig.Output{Stdout: "x\n"}, s.CLI(t, "run", "--environment", "own", "-l", "bash", "-c", "echo x"))
	assert.Equal(t, first, build())
	assert.Equal(t, []string{first}, derivedFrom(t, id), "a run needs no other image")

	guest, err := os.ReadFile(s.Bin + "/sandbox-guest")
	require.NoError(t, err)
	require.NoError(t, os.Remove(s.Bin+"/sandbox-guest"))
	assert.Regexp(t, "no guest.*sandbox-guest-linux-", s.CLI(t, "image", "build", "--environment", "own", "-l", "bash").Stderr)
	for _, arch := range []string{"amd64", "arm64"} {
		s.Write(t, s.Bin+"/sandbox-guest-linux-"+arch, string(guest)+"a new release")
	}
	assert.NotEqual(t, first, build())

	for want, args := range map[string][]string{"-l python": nil, "unknown environment": {"--environment", "x"}, "unexpected argument": {"own"}} {
		out := s.CLI(t, append([]string{"image", "build"}, args...)...)
		assert.Equal(t, 125, out.ExitCode)
		assert.Contains(t, out.Stderr, want)
	}
}
