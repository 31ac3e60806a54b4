package gateway

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
)

// resolver knows only the given names. To ask it for another fails the test: a look-up can itself carry data out.
func resolver(t *testing.T, answers map[string]string) func(context.Context, string) ([]netip.Addr, error) {
	return func(_ context.Context, name string) (addresses []netip.Addr, err error) {
		if !assert.Contains(t, answers, name, "looked up") {
			return nil, errors.New("unknown")
		}
		for _, address := range strings.Fields(answers[name]) {
			addresses = append(addresses, netip.MustParseAddr(address))
		}
		return addresses, nil
	}
}

// The tests of addresses call check alone, which decides and never connects.

func TestOnlyPublicAnswersPass(t *testing.T) {
	for answer, passes := range map[string]bool{
		"203.0.113.7": true, "2001:db8::1": true, "203.0.113.7 2001:db8::1": true, "::ffff:203.0.113.7": true,
		"": false, "127.0.0.1": false, "::1": false, "0.0.0.0": false, "::": false, "10.1.2.3": false, "172.16.0.9": false,
		"192.168.1.1": false, "169.254.1.1": false, "fe80::1": false, "fd00::1": false, "100.64.0.1": false, "224.0.0.1": false,
		"::ffff:10.1.2.3": false, "64:ff9b::a01:203": false, "2002:a01:203::": false, "255.255.255.255": false,
		"203.0.113.7 10.1.2.3": false, "fe80::1 203.0.113.7": false,
	} {
		p := newProxy([]string{"api.test"}, Options{Resolve: resolver(t, map[string]string{"api.test": answer})})
		targets, refusal := p.check(t.Context(), "api.test", "443")
		assert.Equal(t, passes, refusal == "", "%s: %s", answer, refusal)
		assert.Equal(t, passes, len(targets) > 0, answer)
	}
}

func TestHostRules(t *testing.T) {
	p := newProxy([]string{"api.test", "*.wild.test", "db.test:5432", "inner.test", "other.test", "10.0.0.5:443"}, Options{Resolve: resolver(t, map[string]string{
		"api.test": "203.0.113.7", "a.wild.test": "203.0.113.7", "a.b.wild.test": "203.0.113.7", "db.test": "203.0.113.7",
		"inner.test": "10.0.0.5", "other.test": "10.0.0.6",
	})})
	for target, passes := range map[string]bool{
		"api.test:443": true, "api.test:80": true, "API.Test.:443": true, "api.test:22": false, "api.test:0443": false, "api.test:": false,
		"a.api.test:443": false, "api.test.evil.test:443": false, "xapi.test:443": false, "203.0.113.7:443": false,
		"a.wild.test:443": true, "a.b.wild.test:80": true, "wild.test:443": false, "notwild.test:443": false, "[fe80::1%.wild.test]:443": false,
		"db.test:5432": true, "db.test:443": false,
		"10.0.0.5:443": true, "[::ffff:10.0.0.5]:443": true, "inner.test:443": true, "inner.test:80": false, "other.test:443": false,
	} {
		host, port, err := net.SplitHostPort(target)
		require.NoError(t, err)
		_, refusal := p.check(t.Context(), canonical(host), port)
		assert.Equal(t, passes, refusal == "", "%s: %s", target, refusal)
	}
}

func TestARegistryMayBePrivateButNotLinkLocal(t *testing.T) {
	p := newProxy([]string{"*.test"}, Options{Registry: true, Resolve: resolver(t, map[string]string{"a.test": "10.1.2.3", "b.test": "169.254.1.1"})})
	_, refusal := p.check(t.Context(), "a.test", "443")
	assert.Empty(t, refusal)
	_, refusal = p.check(t.Context(), "b.test", "443")
	assert.Contains(t, refusal, "private address")
}

func TestANameThatResolvesToLoopbackIsRefusedBeforeAnyDial(t *testing.T) {
	s := newServer(t, nil)
	target := "api.test:" + s.Port()
	b := newBox(t, core.Grants{Hosts: []string{target}}, Options{Resolve: resolver(t, map[string]string{"api.test": "127.0.0.1"})})
	for _, line := range []string{"GET http://" + target, "CONNECT " + target} {
		assert.Contains(t, b.send(proxyAddr.String(), line).body, "private address 127.0.0.1")
	}
	assert.Empty(t, s.requests.all())
	assert.Len(t, b.recorded.all(), 2)
}

func TestTheProxyGoesOnlyWhereItChecked(t *testing.T) {
	other := newServer(t, nil)
	s := newServer(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, other.String(), http.StatusFound) })
	// Only the fake resolver knows the name, so a second look-up would fail.
	named := "api.test:" + s.Port()
	b := newBox(t, core.Grants{Hosts: []string{named, s.Host}}, Options{Resolve: resolver(t, map[string]string{"api.test": "127.0.0.1"})})
	proxy := proxyAddr.String()

	assert.Equal(t, http.StatusFound, b.send(proxy, "GET http://"+named+"/private?key=1", "Host: "+other.Host).status)
	require.Len(t, s.requests.all(), 1)
	assert.Equal(t, named, s.requests.all()[0].Host)
	assert.Equal(t, []core.Connection{{Target: "GET " + named, Allowed: true, Reason: "it is granted"}}, b.recorded.all())

	for _, line := range []string{"GET " + other.String(), "CONNECT " + other.Host, "GET http://" + s.Host + "@" + other.Host, "GET /", "OPTIONS *"} {
		assert.Equal(t, http.StatusForbidden, b.send(proxy, line, "Host: "+s.Host).status, line)
	}
	assert.Len(t, b.recorded.all(), 6)
	assert.Len(t, s.requests.all(), 1)
	assert.Empty(t, other.requests.all())
}

func TestATunnelAnswersAfterTheBoxStopsSending(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			text, _ := io.ReadAll(conn)
			_, _ = conn.Write(text)
			conn.Close()
		}
	}()
	conn, reader := newBox(t, core.Grants{Hosts: []string{listener.Addr().String()}}, Options{}).tunnel(listener.Addr().String())
	_, err = io.WriteString(conn, "echo")
	require.NoError(t, errors.Join(err, conn.(*net.TCPConn).CloseWrite()))
	text, err := io.ReadAll(reader)
	require.NoError(t, err)
	assert.Equal(t, "echo", string(text))
}

func TestNoNameIsLookedUpOnceRecordingFails(t *testing.T) {
	b := newBox(t, core.Grants{Hosts: []string{"*.test"}}, Options{})
	b.open(errors.New("too many"))
	for _, line := range []string{"CONNECT refused.example:443", "CONNECT smuggled.test:443"} {
		assert.Equal(t, http.StatusForbidden, b.send(proxyAddr.String(), line).status)
	}
}
