package gateway

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
)

func TestAllowedRequestsArriveInOneEncoding(t *testing.T) {
	s := newServer(t, nil)
	b := granting(t, s)
	for line, arrives := range map[string]string{
		"GET /nodes/": "/v1/nodes/", "GET /nodes/1?q=a%2Fb": "/v1/nodes/1?q=a%2Fb", "GET /%6eodes/a.b": "/v1/nodes/a.b",
		"GET /nodes/caf%C3%A9%20100%25": "/v1/nodes/caf%C3%A9%20100%25", "POST /search": "/v1/search", "POST /search/deep": "/v1/search/deep",
	} {
		require.Equal(t, http.StatusOK, b.send(serviceAddr, line).status, line)
		all := s.requests.all()
		assert.Equal(t, arrives, all[len(all)-1].RequestURI)
	}
	assert.Contains(t, b.recorded.all(), core.Connection{Target: "GET api /nodes/1", Allowed: true, Reason: "it is granted"})
}

func TestNoSpellingWidensARoute(t *testing.T) {
	s := newServer(t, nil)
	b := granting(t, s)
	lines := []string{
		"GET /admin", "GET /nodes", "GET /NODES/1", "POST /search-admin", "DELETE /nodes/1", "get /nodes/1", "HEAD /admin", "OPTIONS *",
		"GET http://api.test/admin", "GET http:/admin", "CONNECT " + s.Host, "GET //nodes/1", "POST /search?_method=DELETE", "POST /search?%5FMETHOD=DELETE",
	}
	for _, escape := range strings.Fields(`../admin .. ./../admin %2e%2e/admin .%2E/admin ..%2fadmin a%2Fb %252e%252e/admin %25%32%65%25%32%65/admin
		..%255cadmin %25zz%255c %25u002e%25u002e/admin ..\admin ..%5cadmin ..;/admin ..%20/admin ..%3f ..%23 ..%00 %c0%ae%c0%ae/admin /admin`) {
		lines = append(lines, "GET /nodes/"+escape)
	}
	for _, line := range lines {
		_, reader := b.write(serviceAddr, line)
		status, err := reader.ReadString('\n')
		require.NoError(t, err)
		assert.Equal(t, "HTTP/1.1 403 Forbidden\r\n", status, line)
	}
	assert.Empty(t, s.requests.all())
	assert.Len(t, b.recorded.all(), len(lines))
	for _, connection := range b.recorded.all() {
		assert.False(t, connection.Allowed, connection.Target)
	}
}

func TestOverrideHeadersAreRemoved(t *testing.T) {
	s, other := newServer(t, nil), newServer(t, nil)
	b := granting(t, s)
	for _, target := range []string{"/nodes/1", other.String() + "/nodes/1"} {
		b.send(serviceAddr, "GET "+target, "Host: "+other.Host, "X-HTTP-Method-Override: DELETE", "X_HTTP_METHOD: DELETE",
			"X-Method-Override: DELETE", "X-Original-URL: /admin", "X-Rewrite-URL: /admin", "X-Forwarded-Host: a", "Forwarded: host=a",
			"X-Api-Key: mine", "X_Api_Key: mine", "X-Sandbox-Caller: root", "Connection: Upgrade, X-Api-Key", "Upgrade: h2c",
			"Accept-Encoding: br", "Range: bytes=0-3", "X-Harmless: kept")
	}
	require.Len(t, s.requests.all(), 2)
	for _, r := range s.requests.all() {
		assert.Equal(t, s.Host, r.Host)
		assert.Equal(t, http.Header{
			"X-Api-Key": {"Bearer " + secret}, "Cookie": {"spelled-out"}, "Accept": {"application/json"},
			"X-Sandbox-Caller": {"a+caller"}, "Accept-Encoding": {"gzip"}, "X-Harmless": {"kept"},
		}, r.Header)
	}
	assert.Empty(t, other.requests.all())
}

func TestRedirectsGoBackToTheBox(t *testing.T) {
	other := newServer(t, nil)
	s := newServer(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, r.FormValue("to"), http.StatusFound) })
	b := granting(t, s)
	for to, location := range map[string]string{
		"/v1/admin": "http://" + serviceAddr + "/admin", s.String() + "/v1/nodes/2": "http://" + serviceAddr + "/nodes/2", other.String(): other.String(),
	} {
		assert.Equal(t, location, b.send(serviceAddr, "GET /nodes/1?to="+to).header.Get("Location"))
	}
	assert.Len(t, s.requests.all(), 3)
	assert.Empty(t, other.requests.all())
}

func TestAMissingSecretRefusesTheRequest(t *testing.T) {
	s := newServer(t, nil)
	b := granting(t, s)
	t.Setenv("TOKEN", "")
	assert.Contains(t, b.send(serviceAddr, "GET /nodes/1").body, "need ${TOKEN}, which is not set")
	assert.Empty(t, s.requests.all())
}

func TestEchoedSecretsAreRedacted(t *testing.T) {
	s := newServer(t, func(w http.ResponseWriter, r *http.Request) {
		echo := fmt.Sprint(r.Header["X-Api-Key"], r.Header["Cookie"], r.Header["Accept"])
		w.Header().Set("Echo", echo)
		w.WriteHeader(http.StatusEarlyHints)
		w.Header().Set("Trailer", "Late")
		w.Header().Set("Content-Encoding", "gzip")
		body := gzip.NewWriter(w)
		_, _ = io.WriteString(body, echo)
		body.Close()
		w.Header().Set("Late", echo)
	})
	_, reader := granting(t, s).write(serviceAddr, "GET /nodes/echo", "Connection: close")
	raw, err := io.ReadAll(reader)
	require.NoError(t, err)
	assert.Equal(t, 4, strings.Count(string(raw), "[Bearer ************] [***********] [application/json]"), string(raw))
	assert.NotContains(t, string(raw), secret)
}

func redacted(body io.Reader, secrets ...string) io.Reader {
	response := &http.Response{Body: io.NopCloser(body)}
	redactBody(response, redactable(secrets))
	return response.Body
}

func TestRedactionWorksAcrossReads(t *testing.T) {
	const short, long = "abababac", "abababac-and-more"
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var text string
		for range random.IntN(8) {
			text += []string{short, long, "ab", "abababa", "c", "-and-"}[random.IntN(6)]
		}
		var chunks []io.Reader
		for rest := text; rest != ""; {
			n := 1 + random.IntN(len(rest))
			chunks, rest = append(chunks, strings.NewReader(rest[:n])), rest[n:]
		}
		want := strings.ReplaceAll(strings.ReplaceAll(text, long, mask(long)), short, mask(short))
		require.NoError(t, iotest.TestReader(redacted(io.MultiReader(chunks...), short, long, "ab"), []byte(want)), text)
	}
}

func TestABrokenAnswerGivesNoPartOfASecret(t *testing.T) {
	text, err := io.ReadAll(redacted(io.MultiReader(strings.NewReader("key: "+secret[:10]), iotest.ErrReader(errors.New("reset"))), secret))
	assert.Error(t, err)
	assert.Equal(t, "key: ", string(text))
}
