package config_test

import (
	"net/url"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
	"sandbox/core/config"
)

func TestEveryKeyOfAnEnvironment(t *testing.T) {
	home := newUser(t)
	save(t, home, configFile, `
default_environment = "CMS"
docker.runtime = "runsc"
languages.python = { image = "python:3.12", registry = "https://me:pw@index.test/simple" }
languages.javascript.registry = ["https://npm.test", "https://files.test"]

[environments.Cms]
description = "The CMS"
image = "cms"
packages = { Python = ["pandas"] }
modules = ["helpers/a.py", "~/b.py"]
preload = ["pandas"]
hosts = ["API.example.com", "*.example.org:8443", "[fd00::1]:80"]

[environments.Cms.services.api]
url = "http://127.0.0.1:8000/v1"
variable = "API_URL"
allow = ["get /nodes/"]
headers = { Authorization = "Bearer ${TOKEN}" }
`)
	loaded := load(t, config.Overrides{})
	environment, err := loaded.Settings.Environment("")
	require.NoError(t, err)
	assert.Equal(t, core.Environment{
		Name: "cms", Description: "The CMS", Image: "cms", Packages: map[string][]string{"python": {"pandas"}}, Preload: []string{"pandas"},
		Modules: []string{filepath.Join(home, ".sandbox/helpers/a.py"), filepath.Join(home, "b.py")},
		Grants: core.Grants{Hosts: []string{"api.example.com", "*.example.org:8443", "[fd00::1]:80"}, Services: []core.HostService{{
			Name: "api", URL: &url.URL{Scheme: "http", Host: "127.0.0.1:8000", Path: "/v1"}, Variable: "API_URL",
			Allow: []core.Route{{Method: "GET", Prefix: "/nodes/"}}, Headers: map[string]string{"Authorization": "Bearer ${TOKEN}"},
		}}},
	}, environment)
	assert.Equal(t, "runsc", loaded.Docker.Runtime)
	assert.Equal(t, map[string]config.Language{
		"python":     {Image: "python:3.12", Registry: []string{"https://me:pw@index.test/simple"}},
		"javascript": {Registry: []string{"https://npm.test", "https://files.test"}},
	}, loaded.Languages)
}

func TestTheBuiltInEnvironmentCanBeReplaced(t *testing.T) {
	home := newUser(t)
	assert.Equal(t, []string{"numpy", "pandas", "matplotlib", "networkx", "requests"}, load(t, config.Overrides{}).Settings.Environments["data"].Packages["python"])
	save(t, home, configFile, "environments.data.description = 'mine'")
	assert.Equal(t, core.Environment{Name: "data", Description: "mine"}, load(t, config.Overrides{}).Settings.Environments["data"])
}

func TestMistakesInAnEnvironmentNameLineAndFix(t *testing.T) {
	const section, service = "[environments.a]\n", "[environments.a.services.s]\n"
	const whole = "{ url = 'http://a', variable = 'A', allow = ['GET /'] }\n"
	for text, want := range map[string]string{
		"default_environment = 'cms'":                             `line 1: default_environment: unknown environment "cms": name one of data`,
		"languages.a.registry = 'me:hunter2@a'":                   "not a web address",
		section + "host = []":                                     "line 2: environments.a.host: unknown key",
		section + "hosts = ['https://a.test']":                    "without http://",
		section + "hosts = ['*']":                                 "is not a host",
		section + "hosts = ['*..']":                               "is not a host",
		section + "hosts = ['a.test:0']":                          "is not a host",
		section + "packages = ['pandas']":                         "a list does not belong here",
		section + "preload = ['a,b']":                             "one for each entry",
		section + "modules = ['a/m.py', 'b/m.py']":                `line 2: environments.a.modules: two are named "m.py"`,
		section + "services.s = " + whole + "services.t=" + whole: "another service has this variable",
		service + "url = 'http://a'":                              "line 1: environments.a.services.s: a service needs url, variable and allow",
		service + "url = 'http://me:hunter2@a'":                   "put secrets in headers",
		service + "variable = '1A'":                               "not a variable's name",
		service + "variable = 'http_proxy'":                       "needs http_proxy for itself",
		service + "allow = ['/nodes/']":                           "not a method and the start of a path",
		service + "allow = ['GET /nodes/*']":                      "without wildcards",
		service + "allow = ['GET /a/../b']":                       "not a method and the start of a path",
		service + `headers.A = "hunter2\n"`:                       "not a header",
		service + "headers = 'Authorization: hunter2'":            "not a header",
	} {
		t.Run(text, func(t *testing.T) {
			save(t, newUser(t), configFile, text)
			_, err := open(t, config.Overrides{}).Settings()
			require.ErrorContains(t, err, want)
			assert.NotContains(t, err.Error(), "hunter2")
		})
	}
}
