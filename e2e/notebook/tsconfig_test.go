package notebook

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

const (
	// decorated prints "ok" only with the older kind of decorator.
	decorated = `function loud(_: object, __: string, d: PropertyDescriptor) { const f = d.value; d.value = () => f() + 'k' }
function inject(..._: unknown[]) {}
class A { @loud word(@inject unused?: number) { return 'o' } }
console.log(new A().word())`
	windowsConfig = "\ufeff{\r\n  // for the decorators\r\n  \"compilerOptions\": { /* on */ \"experimentalDecorators\": true, },\r\n}\r\n"
)

func TestSentTSConfigIsHonoured(t *testing.T) {
	config := rig.File{Path: "tsconfig.json", Content: windowsConfig}
	eachBackend(t, func(t *testing.T, s server) {
		oneOffAndInSession(t, func(t *testing.T, session string) {
			without := s.try(t, session, rig.TypeScript(decorated))
			assert.Equal(t, "compile_error", without.Status)
			assert.Contains(t, without.Stderr, "experimental decorators")

			broken := s.try(t, session, rig.TypeScript(decorated).With(rig.File{Path: "tsconfig.json", Content: "{\n  oops\n}"}))
			assert.Contains(t, broken.Stderr, "tsconfig.json, line 2, column 3: this is not valid JSON")

			assert.Equal(t, "ok\n", s.ok(t, session, rig.TypeScript(decorated).With(config)).Stdout)
			assert.Equal(t, "ok\n", s.ok(t, session, rig.JavaScript("require('./a')").With(config, rig.File{Path: "a.ts", Content: decorated})).Stdout)
		})
		assert.Equal(t, "ok\n", s.ok(t, "s", rig.TypeScript(decorated)).Stdout, "the session has kept the file")
	})
}

func TestMountedTSConfigIsHonoured(t *testing.T) {
	eachBackend(t, func(t *testing.T, s server) {
		project := s.Work + "/project"
		s.Write(t, project+"/tsconfig.base.json", windowsConfig)
		s.Write(t, project+"/src/tsconfig.json", `{"extends": "../tsconfig.base"}`)
		s.Write(t, project+"/linked/a.ts", "")
		require.NoError(t, os.Symlink(s.Write(t, s.Work+"/outside.json", "canary"), project+"/linked/tsconfig.json"))
		s.Configure(t, fmt.Sprintf("shares = [%q]", project))
		oneOffAndInSession(t, func(t *testing.T, session string) {
			request := rig.TypeScript(decorated)
			request.Mounts, request.Workdir = []rig.Mount{{From: project, Path: "/project"}}, "/project/src"
			assert.Equal(t, "ok\n", s.ok(t, session, request).Stdout)

			request.Code, request.Workdir = "1", "/project/linked"
			assert.Equal(t, "1", s.ok(t, session, request).value(), "a link that leaves the share is not read")
		})
		copied := rig.TypeScript(decorated).With(rig.File{Path: ".", From: project + "/copied"})
		s.Write(t, project+"/copied/tsconfig.json", windowsConfig)
		require.NoError(t, os.Chmod(s.Write(t, project+"/copied/run.sh", ""), 0o755)) // With this, the folder is streamed.
		assert.Equal(t, "ok\n", s.ok(t, "", copied).Stdout)
	})
}
