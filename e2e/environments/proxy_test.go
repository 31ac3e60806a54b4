package environments

import (
	"encoding/base64"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/e2e/rig"
)

// insideName is one that only the company's proxy can resolve.
const insideName = "index.invalid"

// companyProxy wants a login, and connects whatever it is asked for to one server.
func companyProxy(t *testing.T, to *server) *server {
	return serve(t, httptest.NewServer, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte("me:"+secret)):
			w.WriteHeader(http.StatusProxyAuthRequired)
		case !assert.Equal(t, insideName, r.URL.Hostname(), "the proxy was asked for a host that is not granted"):
			w.WriteHeader(http.StatusForbidden)
		case r.Method != http.MethodConnect:
			(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Host = to.host() }}).ServeHTTP(w, r)
		default:
			inside, err := net.Dial("tcp", to.Listener.Addr().String())
			if !assert.NoError(t, err) {
				return
			}
			defer inside.Close()
			client, _, _ := http.NewResponseController(w).Hijack()
			defer client.Close()
			_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
			go func() {
				_, _ = io.Copy(inside, client)
				inside.Close()
			}()
			_, _ = io.Copy(client, inside)
		}
	})
}

func (s *server) withLogin(password string) string { return "http://me:" + password + "@" + s.host() }

func TestInstallsGoThroughTheProxyInTheVariables(t *testing.T) {
	s, r := native(t, "cli"), newRegistry(t)
	needInstallers(t, s)
	r.addNPM(t, "http://"+insideName, "helper", `module.exports = "world"`, nil)
	r.link("elsewhere", "http://other.invalid/elsewhere-99-py3-none-any.whl")
	s.Configure(t, strings.ReplaceAll(r.config(), r.host(), insideName))
	proxy := companyProxy(t, r.server)

	s.Setenv("HTTP_PROXY", proxy.withLogin("wrong"))
	assert.Regexp(t, "the proxy at "+proxy.host()+` did not connect to index.invalid:80 \(407 .*HTTP_PROXY`, refusal(t, s, needing(greetInPython, "greeter")))
	s.Setenv("HTTP_PROXY", "socks5://"+proxy.host())
	assert.Contains(t, refusal(t, s, needing(greetInPython, "greeter")), "is not an HTTP proxy")

	s.Setenv("HTTP_PROXY", proxy.withLogin(secret))
	assert.Equal(t, "hello world\n", stdout(t, s, needing(greetInPython, "greeter")))
	assert.Equal(t, "world\n", stdout(t, s, needing(rig.JavaScript(`console.log(require("helper"))`), "helper")))
	assert.Contains(t, refusal(t, s, needing(greetInPython, "elsewhere")), "Refused GET other.invalid:80")
	assert.Contains(t, connections(t, s), "allow GET "+insideName+":80")
}

func TestInstallsGoThroughTheProxyInTheInstallersSettings(t *testing.T) {
	s, r := native(t, "cli"), newHeldRegistry(t, overTLS)
	needInstallers(t, s)
	r.open()
	r.addNPM(t, "https://"+insideName, "helper", `module.exports = "world"`, nil)
	proxy, ca := companyProxy(t, r.server), s.Write(t, s.Home+"/ca.pem", r.certificate())
	pipConf := func(password string) {
		s.Write(t, s.Home+"/.config/pip/pip.conf",
			"[global]\nindex-url = https://me:"+secret+"@"+insideName+"/simple\ncert = "+ca+"\nproxy = "+proxy.withLogin(password))
	}
	s.Write(t, s.Home+"/.npmrc",
		"registry=https://"+insideName+"/\n//"+insideName+"/:_authToken="+secret+"\ncafile="+ca+"\nhttps-proxy="+proxy.withLogin(secret))

	pipConf("wrong")
	assert.Contains(t, refusal(t, s, needing(greetInPython, "greeter")), "did not connect to index.invalid:443 (407 ")
	pipConf(secret)
	assert.Equal(t, "hello world\n", stdout(t, s, needing(greetInPython, "greeter")))
	assert.Equal(t, "world\n", stdout(t, s, needing(rig.JavaScript(`console.log(require("helper"))`), "helper")))
	assert.Contains(t, connections(t, s), "allow CONNECT "+insideName+":443")
	assert.Equal(t, rig.Output{ExitCode: 1}, s.Exec(t, "", "grep", "-rl", secret, s.State))
}
