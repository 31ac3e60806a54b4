// Package environments tests packages, modules and grants. Every registry and service is on the test's own loopback.
package environments

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// secret is the password or token of every server here.
const secret = "canary-8f3a1c77"

// targets are all that can grant a network.
func targets() []rig.Target {
	return slices.DeleteFunc(rig.Targets(), func(t rig.Target) bool { return t.Backend == "landlock" })
}

// on gives one target for each of the backends.
func on(backends ...string) []rig.Target {
	return slices.DeleteFunc(rig.Targets(), func(t rig.Target) bool { return t.User != rig.Ordinary() || !slices.Contains(backends, t.Backend) })
}

// native gives a sandbox for a test that does not depend on the backend.
func native(t *testing.T, frontend string) *rig.Sandbox {
	t.Parallel()
	all := rig.NativeTargets()
	target := all[slices.IndexFunc(all, func(t rig.Target) bool { return t.Frontend.Name == frontend })]
	target.User = rig.Ordinary()
	return rig.NewSandbox(t, target)
}

// server notes the path of each request.
type server struct {
	*httptest.Server
	mu    sync.Mutex
	paths []string
}

// serve starts a server with [httptest.NewServer] or [overTLS].
func serve(t *testing.T, start func(http.Handler) *httptest.Server, handle http.HandlerFunc) *server {
	s := &server{}
	s.Server = start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.paths = append(s.paths, r.URL.Path)
		s.mu.Unlock()
		handle(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

// requests lists the paths asked for that contain the text.
func (s *server) requests(text string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.paths), func(path string) bool { return !strings.Contains(path, text) })
}

func (s *server) host() string { return s.URL[strings.LastIndex(s.URL, "/")+1:] }

// overTLS goes by the name localhost, which httptest's own certificate lacks. Behind a proxy, npm needs a name.
func overTLS(handler http.Handler) *httptest.Server {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		panic(err)
	}
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "localhost"}, DNSNames: []string{"localhost", insideName}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		panic(err)
	}
	s := httptest.NewUnstartedServer(handler)
	s.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}}}
	s.StartTLS()
	s.URL = strings.Replace(s.URL, "127.0.0.1", "localhost", 1)
	return s
}

func (s *server) certificate() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}))
}

// connections gives the audit log's connections as "VERDICT SUBJECT", and checks that it has no secret.
func connections(t *testing.T, s *rig.Sandbox) (lines []string) {
	for _, record := range s.Audit(t) {
		require.NotContains(t, record.Line, secret)
		var fields struct{ Verdict, Subject string }
		require.NoError(t, json.Unmarshal([]byte(record.Line), &fields))
		if record.Event == "connection" {
			lines = append(lines, fmt.Sprint(fields.Verdict, " ", fields.Subject))
		}
	}
	return lines
}
