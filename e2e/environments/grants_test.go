package environments

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/e2e/rig"
)

func api(w http.ResponseWriter, r *http.Request) {
	switch login := r.Header.Get("Authorization"); {
	case login != "Bearer "+secret:
		w.WriteHeader(http.StatusUnauthorized)
	case r.URL.Path == "/nodes/login":
		_, _ = io.WriteString(w, login)
	case r.URL.Path == "/nodes/large":
		_, _ = w.Write(make([]byte, 1<<20))
	case r.URL.Path == "/nodes/moved":
		http.Redirect(w, r, r.FormValue("to"), http.StatusFound)
	default:
		body, _ := io.ReadAll(r.Body)
		fmt.Fprint(w, r.Method, len(body))
	}
}

func grantService(t *testing.T, s *rig.Sandbox) *server {
	service := serve(t, httptest.NewServer, api)
	s.Setenv("API_TOKEN", secret)
	s.Configure(t, fmt.Sprintf(`default_environment = "e"
[environments.e.services.api]
url = %q
variable = "API"
allow = ["GET /nodes/", "POST /search"]
headers = { Authorization = "Bearer ${API_TOKEN}" }
`, service.URL))
	return service
}

func TestOrdinaryClientsReachAService(t *testing.T) {
	rig.Each(t, targets(), func(t *testing.T, s *rig.Sandbox) {
		s.NeedPython(t, "requests")
		s.NeedPrograms(t, "curl")
		service := grantService(t, s)
		assert.Equal(t, "GET0 POST3000000 GET0\n", s.Stdout(t, rig.Python(`
import os, requests, urllib.request
api, session = os.environ["API"], requests.Session()
print(session.get(api + "/nodes/moved?to=/nodes/1").text, session.post(api + "/search", bytes(3_000_000)).text,
      urllib.request.urlopen(api + "/nodes/2").read().decode())`)))
		assert.Equal(t, "GET0", s.Stdout(t, rig.Bash(`curl -sS $API/nodes/3`)))
		assert.Equal(t, "GET0\n", s.Stdout(t, rig.JavaScript(`console.log(await (await fetch(process.env.API + "/nodes/4")).text())`)))

		refused := s.Run(t, rig.Bash(`curl -sLo /dev/null -w '%{http_code}' $API/nodes/moved?to=/admin`))
		assert.Equal(t, "403", refused.Stdout)
		assert.Contains(t, refused.Message, "Refused GET api /admin: the service allows only GET /nodes/, POST /search.")
		assert.Empty(t, service.requests("admin"))
		assert.Equal(t, []string{
			"allow GET api /nodes/moved", "allow GET api /nodes/1", "allow POST api /search", "allow GET api /nodes/2",
			"allow GET api /nodes/3", "allow GET api /nodes/4", "allow GET api /nodes/moved", "deny GET api /admin",
		}, connections(t, s))
		assert.Regexp(t, `^TIME.*\n.* deny +`+refused.ID[:8]+` +GET api /admin \| the service allows only .*\n$`, s.CLI(t, "audit", "--denied").Stdout)
	})
}

func TestTheBoxHasNeitherTheSecretNorANetwork(t *testing.T) {
	rig.Each(t, targets(), func(t *testing.T, s *rig.Sandbox) {
		s.NeedPrograms(t, "curl")
		service := grantService(t, s)
		result := s.Run(t, rig.Bash(fmt.Sprintf(`curl -s $API/nodes/login; echo; curl -s %[1]s/direct; echo "direct $?"
curl -s --noproxy '' %[1]s/proxied; cat /proc/*/environ /proc/*/cmdline | tr '\0' '\n'; grep -rh canary ../support ../home /tmp /etc/*.toml`, service.URL)))
		assert.Regexp(t, `^Bearer \*+\ndirect 7\nsandbox refused this: the environment grants no host(?s:.*)\nAPI=http`, result.Stdout)
		assert.NotContains(t, fmt.Sprint(result), secret)
		assert.Equal(t, []string{"/nodes/login"}, service.requests(""))
	})
}

func TestOrdinaryClientsReachAHostThroughTheProxy(t *testing.T) {
	rig.Each(t, targets(), func(t *testing.T, s *rig.Sandbox) {
		s.NeedPython(t, "requests")
		s.NeedPrograms(t, "curl")
		hello := func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hi") }
		plain, secure, other := serve(t, httptest.NewServer, hello), serve(t, overTLS, hello), serve(t, overTLS, hello)
		s.Configure(t, fmt.Sprintf("default_environment = 'e'\nenvironments.e.hosts = [%q, %q]", plain.host(), secure.host()))
		run := func(request rig.Request) rig.Result {
			request.Args = []string{plain.URL, secure.URL}
			return s.Run(t, request.With(rig.File{Path: "ca.pem", Content: secure.certificate()}))
		}
		assert.Equal(t, "hihi", run(rig.Bash(`curl -sS --cacert ca.pem "$@"`)).Stdout)
		assert.Equal(t, "hi b'hi'\nhi b'hi'\n", run(rig.Python(`
import requests, ssl, sys, urllib.request
for url in sys.argv[1:]:
    print(requests.get(url, verify="ca.pem").text, urllib.request.urlopen(url, context=ssl.create_default_context(cafile="ca.pem")).read())`)).Stdout)

		refused := run(rig.Bash("curl -sS --cacert ca.pem " + other.URL))
		rig.RequireStatus(t, "error", refused)
		assert.Contains(t, refused.Message, "Refused CONNECT "+other.host()+": the environment grants "+plain.host())
		assert.Empty(t, other.requests(""))
		get, connect := "allow GET "+plain.host(), "allow CONNECT "+secure.host()
		assert.Equal(t, []string{get, connect, get, get, connect, connect, "deny CONNECT " + other.host()}, connections(t, s))
	})
}

func TestAbandonedDownloadsDoNotUseUpTheConnections(t *testing.T) {
	s := native(t, "mcp")
	grantService(t, s)
	assert.Equal(t, "done\n", s.Stdout(t, rig.Python(`
import os, urllib.request
for _ in range(100):
    urllib.request.urlopen(os.environ["API"] + "/nodes/large").close()
print("done")`)))
}

func TestLandlockRefusesGrantsAndInstalls(t *testing.T) {
	t.Parallel()
	s, r := rig.NewSandbox(t, on("landlock")[0]), newRegistry(t)
	s.Configure(t, fmt.Sprintf("environments.e.hosts = [%q]\n", r.host())+r.config())
	for _, request := range []rig.Request{within("e", rig.Bash("true")), needing(greetInPython, "greeter")} {
		assert.Regexp(t, "the landlock backend can't .*: use native or docker", s.Refusal(t, request))
	}
	assert.Empty(t, r.requests(""))
}
