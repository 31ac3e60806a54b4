package environments

import (
	"errors"
	"fmt"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

var (
	greetInPython = rig.Python("import greeter; print(greeter.greeting)")
	greetInNode   = rig.JavaScript(`console.log(require("greeter").greeting)`)
)

func needing(request rig.Request, packages ...string) rig.Request {
	request.Packages = packages
	return request
}

func within(environment string, request rig.Request) rig.Request {
	request.Environment = environment
	return request
}

func needInstallers(t *testing.T, s *rig.Sandbox) {
	s.NeedPython(t, "pip")
	s.NeedPrograms(t, "npm")
}

func try(t *testing.T, s *rig.Sandbox, request rig.Request) (rig.Result, error) {
	return rig.Retry(6, func() (rig.Result, error) { return s.Client().Run(t.Context(), request) })
}

func stdout(t *testing.T, s *rig.Sandbox, request rig.Request) string {
	t.Helper()
	result, err := try(t, s, request)
	require.NoError(t, err)
	rig.RequireStatus(t, "ok", result)
	assert.Equal(t, s.Target.Backend, result.Backend)
	return result.Stdout
}

func refusal(t *testing.T, s *rig.Sandbox, request rig.Request) string {
	t.Helper()
	result, err := try(t, s, request)
	require.ErrorAs(t, err, new(rig.RefusalError), "%+v", result)
	return err.Error()
}

func TestPackagesAreInstalledOnceAndReadOnly(t *testing.T) {
	rig.Each(t, targets(), func(t *testing.T, s *rig.Sandbox) {
		needInstallers(t, s)
		r := newRegistry(t)
		s.Configure(t, r.config()+"[environments.e]\npackages = { python = ['greeter', 'six>=99'], js = ['greeter@^1'] }\n")
		assert.Equal(t, "hello world\n", stdout(t, s, needing(greetInPython, "six>=99", "greeter")))
		assert.Equal(t, "hello world\n", stdout(t, s, within("e", greetInNode)))
		assert.Empty(t, r.requests("numpy"), "the toolchain has it")
		assert.Contains(t, connections(t, s), "allow GET "+r.host())

		fetched := len(r.requests(""))
		assert.Equal(t, "newer 1 Read-only file system\n", stdout(t, s, within("e", rig.Python(`
import greeter, six
try:
    open(greeter.__file__, "w")
except OSError as error:
    unchecked_hash = open(greeter.__cached__, "rb").read()[4]
    print(six.__version__, unchecked_hash, error.strerror)`))))
		assert.Equal(t, "hello world EROFS\ngreeter greeter/index.js greeter/package.json helper helper/index.js helper/package.json\n",
			stdout(t, s, needing(rig.TypeScript(`
import { greeting } from "greeter";
import fs from "node:fs";
try { fs.writeFileSync("../node_modules/greeter/index.js", "") } catch (error: any) { console.log(greeting, error.code) }
console.log(...fs.readdirSync("../node_modules", { recursive: true }).sort())`), "greeter@^1")))
		assert.Equal(t, "hello world\nhello world\n",
			stdout(t, s, within("e", rig.Bash(`python -c 'import greeter; print(greeter.greeting)'; node -p 'require("greeter").greeting'`))))
		assert.Len(t, r.requests(""), fetched)
	})
}

func TestAnInstallRunsNothingAndReachesOnlyTheRegistry(t *testing.T) {
	rig.Each(t, on("native", "docker"), func(t *testing.T, s *rig.Sandbox) {
		needInstallers(t, s)
		r := newRegistry(t)
		s.Configure(t, r.config())
		assert.Regexp(t, "source could not be installed: .*No matching distribution.*has a wheel", refusal(t, s, needing(greetInPython, "source")))
		assert.Empty(t, r.requests("/files/source"))
		for _, request := range []rig.Request{greetInPython, greetInNode} {
			assert.Contains(t, refusal(t, s, needing(request, "sneaky")), "nothing is built or cloned")
			assert.Contains(t, refusal(t, s, needing(request, "elsewhere")), fmt.Sprintf("Refused GET %s: an install reaches only %s", r.other.host(), r.host()))
		}
		assert.Empty(t, r.requests("/ran"))
		assert.Empty(t, r.other.requests(""))
		assert.Contains(t, connections(t, s), "deny GET "+r.other.host())
	})
}

func TestAnIndexThatIsDownIsNotBlamedOnTheNames(t *testing.T) {
	rig.Each(t, on("native"), func(t *testing.T, s *rig.Sandbox) {
		needInstallers(t, s)
		down := httptest.NewTLSServer(nil)
		down.Close()
		s.Configure(t, fmt.Sprintf("[languages.python]\nregistry = %q\n", down.URL+"/simple"))
		assert.Contains(t, refusal(t, s, needing(greetInPython, "greeter")), "could not reach the index")
	})
}

func TestTheUsersOwnRegistrySettingsAreUsedAndKeptSecret(t *testing.T) {
	s := native(t, "mcp")
	needInstallers(t, s)
	r, public := newHeldRegistry(t, overTLS), serve(t, httptest.NewServer, (&registry{}).handle)
	r.open()
	ca := s.Write(t, s.Home+"/ca.pem", r.certificate())
	s.Write(t, s.Home+"/.config/pip/pip.conf", fmt.Sprintf(
		"[global]\nindex-url = %s/overridden\ncert = %s\n[install]\nextra-index-url =\n  https://me:%s@%s/simple\n", public.URL, ca, secret, r.host()))
	s.Setenv("PIP_INDEX_URL", public.URL+"/simple")
	s.Write(t, s.Home+"/.npmrc", fmt.Sprintf(
		"; mine\r\nregistry = %s/\r\n@team:registry=%s/\r\n@broken:registry=%[2]s/\r\n//%s/:_authToken=${NPM_TOKEN}\r\ncafile=\"%s\"\r\n", public.URL, r.URL, r.host(), ca))
	s.Setenv("NPM_TOKEN", secret)

	assert.Equal(t, "hello world\n", stdout(t, s, needing(greetInPython, "greeter")))
	assert.Equal(t, []string{"/simple/greeter/"}, public.requests("greeter"))
	assert.Equal(t, "scoped\n", stdout(t, s, needing(rig.JavaScript(`console.log(require("@team/tool"))`), "@team/tool")))
	assert.Contains(t, refusal(t, s, needing(greetInNode, "@broken/tool")), "bad login Bearer ****")
	assert.NotContains(t, refusal(t, s, needing(greetInPython, "broken")), secret)
	assert.Contains(t, connections(t, s), "allow CONNECT "+r.host())
	assert.Equal(t, rig.Output{ExitCode: 1}, s.Exec(t, "", "grep", "-rl", secret, s.State))
}

func TestTheDataEnvironmentNeedsNoInstallWhereTheLibrariesAre(t *testing.T) {
	rig.Each(t, on("native", "landlock"), func(t *testing.T, s *rig.Sandbox) {
		s.NeedPython(t, "networkx", "pandas")
		r := newRegistry(t)
		s.Configure(t, r.config())
		assert.Equal(t, "3\n", stdout(t, s, within("data", rig.Python("import pandas, networkx; print(pandas.Series([1, 2]).sum())"))))
		assert.Equal(t, "ok\n", stdout(t, s, needing(rig.Python("print('ok')"), "numpy>=1")))
		assert.Empty(t, r.requests(""))
	})
}

func TestVirtualEnvironments(t *testing.T) {
	s, r := native(t, "cli"), newRegistry(t)
	needInstallers(t, s)
	s.Configure(t, r.config())
	use := func(name string, options ...string) {
		require.Zero(t, s.Exec(t, "", append([]string{"python3", "-m", "venv", "--without-pip", s.Home + name}, options...)...))
		s.Setenv("SANDBOX_PYTHON", s.Home+name+"/bin/python")
	}
	use("/with-pip", "--system-site-packages")
	assert.Equal(t, "hello world\n", stdout(t, s, needing(greetInPython, "greeter")))

	use("/bare")
	site, _ := filepath.Glob(s.Home + "/bare/lib/*/site-packages")
	s.Write(t, site[0]+"/My_Own-1.dist-info/METADATA", "Name: My_Own\nVersion: 1\n")
	assert.Equal(t, "ok\n", stdout(t, s, needing(rig.Python("print('ok')"), "my-own")))
}

func TestNPMBesideANodeInTheHomeFolder(t *testing.T) {
	s, r := native(t, "cli"), newRegistry(t)
	needInstallers(t, s)
	s.Configure(t, r.config())
	prefix := s.Home + "/.nvm/versions/node/v1"
	copied := s.Exec(t, "", "sh", "-ec", `mkdir -p $0/bin $0/lib/node_modules; cp "$(node -p process.execPath)" $0/bin
		cp -r "$(dirname "$(realpath "$(command -v npm)")")/.." $0/lib/node_modules/npm`, prefix)
	require.Zero(t, copied)
	s.Setenv("SANDBOX_NODE", prefix+"/bin/node")
	assert.Equal(t, "hello world\n", stdout(t, s, needing(greetInNode, "greeter")))
}

func TestAKilledInstallAndTwoAtOnceLeaveAWholeLayer(t *testing.T) {
	rig.Each(t, on("native", "docker"), func(t *testing.T, s *rig.Sandbox) {
		needInstallers(t, s)
		r := newHeldRegistry(t, httptest.NewServer)
		s.Configure(t, r.config())
		start := func() (*exec.Cmd, *strings.Builder) {
			var out strings.Builder
			cmd := s.Command(t.Context(), "run", "-l", "python", "--package", "greeter", "-c", greetInPython.Code)
			cmd.Stdout = &out
			require.NoError(t, cmd.Start())
			return cmd, &out
		}
		killed, _ := start()
		require.Eventually(t, func() bool { return len(r.requests("/files/")) > 0 }, 3*rig.Patience, rig.Patience/1000)
		first, firstOut := start()
		second, secondOut := start()
		require.NoError(t, killed.Process.Kill())
		require.Error(t, killed.Wait())
		r.open()

		require.NoError(t, errors.Join(first.Wait(), second.Wait()))
		assert.Equal(t, "hello world\nhello world\n", firstOut.String()+secondOut.String())
		assert.Len(t, r.requests("/files/helper"), 1, "one of the two waits for the other")
		partial, _ := filepath.Glob(s.State + "/cache/layers/*.partial")
		assert.Empty(t, partial)
	})
}

// It mostly waits, so its two installs go on side by side.
func TestASlowInstallGoesOnAndSaysToRetry(t *testing.T) {
	s, r := native(t, "mcp"), newHeldRegistry(t, httptest.NewServer)
	needInstallers(t, s)
	s.Configure(t, r.config())
	good, bad := needing(greetInPython, "greeter"), needing(greetInPython, "elsewhere")
	client, answers := s.Client(), make(chan error)
	for _, request := range []rig.Request{good, bad} {
		go func() {
			_, err := client.Run(t.Context(), request)
			answers <- err
		}()
	}
	assert.ErrorContains(t, <-answers, rig.RetryAdvice)
	assert.ErrorContains(t, <-answers, rig.RetryAdvice)
	r.open()
	assert.Equal(t, "hello world\n", stdout(t, s, good))
	assert.Regexp(t, "elsewhere could not be installed.* Refused GET "+r.other.host(), refusal(t, s, bad))
	assert.Len(t, r.requests("/simple/greeter"), 1)
	assert.Len(t, r.requests("/simple/elsewhere"), 1, "a failure that nobody waited for is told, not repeated")
}
