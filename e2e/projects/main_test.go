// Package projects tests sandbox exec, and the tools that a shell gets in an edit mount.
package projects

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// canary is the content of every file and variable that a command must not read.
const canary = "canary-7f3a"

// project is an account whose commands start in a project beneath its home folder.
type project struct {
	*rig.Sandbox
	root string
}

func native(user rig.User) rig.Target {
	return rig.Target{Backend: "native", User: user, Frontend: rig.CLI}
}

func bothUsers() []rig.Target { return []rig.Target{native(rig.Root), native(rig.Ordinary())} }

func withDocker(targets ...rig.Target) []rig.Target {
	return append(targets, rig.Target{Backend: "docker", User: rig.Ordinary(), Frontend: rig.CLI})
}

func each(t *testing.T, targets []rig.Target, test func(*testing.T, *project)) {
	rig.Each(t, targets, func(t *testing.T, s *rig.Sandbox) { test(t, newProject(t, s)) })
}

func asUser(t *testing.T) *project {
	t.Parallel()
	return newProject(t, rig.NewSandbox(t, native(rig.Ordinary())))
}

func newProject(t *testing.T, s *rig.Sandbox) *project {
	p := &project{Sandbox: s, root: s.Home + "/my-project"}
	s.Write(t, p.root+"/README", "hello\n")
	s.Write(t, s.Home+"/.gitconfig", "[user]\nname = test\nemail = test@example.com\n[protocol \"file\"]\nallow = always\n")
	s.Work = p.root
	return p
}

// host runs a script outside any box, as the account's user.
func (p *project) host(t *testing.T, script string) string {
	t.Helper()
	out := p.Exec(t, "", "bash", "-ec", "umask 022\n"+script)
	require.Zero(t, out.ExitCode, out.Stderr)
	return out.Stdout
}

// try runs sandbox exec, which must leave the project as it was and print no canary.
func (p *project) try(t *testing.T, args ...string) rig.Output {
	t.Helper()
	before := snapshot(t, p.root)
	out := p.CLI(t, append([]string{"exec"}, args...)...)
	assert.Equal(t, before, snapshot(t, p.root))
	assert.NotContains(t, out.Stdout+out.Stderr, canary)
	return out
}

// run is try for a command that must succeed.
func (p *project) run(t *testing.T, args ...string) rig.Output {
	t.Helper()
	out := p.try(t, args...)
	require.Zero(t, out.ExitCode, "%q\n%s%s", args, out.Stdout, out.Stderr)
	return out
}

func (p *project) shell(t *testing.T, script string) string {
	t.Helper()
	return p.run(t, "--", "bash", "-ec", script).Stdout
}

// snapshot has the mode, time and content of all that is in a folder.
func snapshot(t *testing.T, root string) map[string]string {
	t.Helper()
	files := map[string]string{}
	require.NoError(t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := os.Lstat(path)
		if err != nil {
			return err
		}
		var content []byte
		if info.Mode().IsRegular() {
			content, err = os.ReadFile(path)
		}
		target, _ := os.Readlink(path)
		files[path] = fmt.Sprintf("%v %v %x %s", info.Mode(), info.ModTime(), sha256.Sum256(content), target)
		return err
	}))
	return files
}
