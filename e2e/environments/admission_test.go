package environments

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func verdict(t *testing.T, server rig.MCP, request rig.Request) (string, error) {
	var answer struct{ Verdict string }
	err := server.Call(t.Context(), "check_code", request, &answer)
	return answer.Verdict, err
}

func TestModesDecideOnPackagesAndGrants(t *testing.T) {
	s, r := native(t, "mcp"), newRegistry(t)
	server, one := s.Client().(rig.MCP), rig.Python("print(1)")
	for mode, want := range map[string]string{"permissive": "allow", "restrictive": "ask", "code_only": "deny"} {
		s.Configure(t, fmt.Sprintf(`mode = %q
environments.stocked.packages.python = ["greeter"]
environments.open.hosts = [%q]
environments.reads.services.api = { url = %[3]q, variable = "API", allow = ["GET /", "HEAD /"] }
environments.writes.services.api = { url = %[3]q, variable = "API", allow = ["POST /"] }
`, mode, r.host(), r.URL)+r.config())
		var got []string
		for _, request := range []rig.Request{
			needing(one, "greeter"), within("open", one), within("writes", one), within("stocked", one), within("reads", rig.Python("import requests")),
		} {
			answer, err := verdict(t, server, request)
			require.NoError(t, err)
			got = append(got, answer)
		}
		assert.Equal(t, []string{want, want, want, "allow", "allow"}, got, mode)
		if want == "deny" {
			rig.RequireStatus(t, "denied", s.Run(t, needing(one, "greeter")))
		}
	}
	assert.Empty(t, r.requests(""), "nothing is fetched for a call that is only checked, or denied")
}

func TestOnlyRegistryNamesAreAccepted(t *testing.T) {
	server := native(t, "mcp").Client().(rig.MCP)
	neverNames := []string{
		"", " a", "a\n", "a b", "-r", "--registry=x", ".", "..", "./a", "/a", "~/a", "a/b", `a\b`, "a.tgz", "a.TAR.GZ", "a.tar", "a;b", "$(a)", "ſix",
		"http://127.0.0.1/a", "git+ssh://127.0.0.1/a", "file:a", "a@file:b", "a@http://127.0.0.1/a",
	}
	for language, names := range map[string]struct{ good, bad []string }{
		"python": {
			[]string{"Flask", "ruamel.yaml", "pdfminer.six", "web.py", "a_b-c", "a[b,c]", "a==1.*", "a[b] >= 2.0rc1, <3", "torch==2.1.0+cpu", "a~=1.4.post1"},
			[]string{"a.whl", "a-1-py3-none-any.WHL", "a.zip[b]", "a.tar.bz2", "a==1.whl", "a==1+b.zip", "a @ b", "a===b", "a; os_name=='b'"},
		},
		"typescript": {
			[]string{"lodash", "JSONStream", "chart.js", "@a/b", "@a/b@^1.2", "a@latest", "a@1.x", "a@>=1 <2", "a@1.0.0-rc.1"},
			[]string{"a@npm:b", "a@b/c", "a@b.tgz", "a@1.0.0-b.tgz", "a@.", "a@../b", "github:a/b", "@a", "@../b", "@a/..", "a@workspace:*"},
		},
	} {
		request := rig.Request{Language: language, Code: "1"}
		_, err := verdict(t, server, needing(request, names.good...))
		assert.NoError(t, err)
		for _, name := range append(names.bad, neverNames...) {
			_, err := verdict(t, server, needing(request, name))
			assert.ErrorContains(t, err, "is not a package's name", "%s: %q", language, name)
		}
	}
	_, err := verdict(t, server, needing(rig.Bash("true"), "a"))
	assert.ErrorContains(t, err, "bash has no packages")
	_, err = verdict(t, server, within("none", rig.Bash("true")))
	assert.ErrorContains(t, err, `unknown environment "none": name one of data`)
}

func TestAMissingImportSaysHowToGetIt(t *testing.T) {
	s := native(t, "mcp")
	s.Configure(t, "environments.e.packages.python = ['helper']")
	assert.Regexp(t, `"greeter" is not installed: .* in packages`, s.Run(t, greetInPython).Message)
	assert.Regexp(t, `"greeter" is not installed: .* in packages`, s.Run(t, greetInNode).Message)
	assert.Contains(t, s.Run(t, rig.Python("import helper")).Message, `run again with the environment "e"`)
	s.Configure(t, "mode = 'code_only'")
	assert.Contains(t, s.Run(t, greetInPython).Message, "have the user add its package to an environment")
}
