package gateway

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
)

const (
	secret      = "s3cret-t0ken"
	serviceAddr = "127.0.0.2:8100"
)

// notes collects what several goroutines note.
type notes[T any] struct {
	mu      sync.Mutex
	entries []T
}

func (l *notes[T]) add(entry T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = append(l.entries, entry)
}

func (l *notes[T]) all() []T {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.entries)
}

// server is something outside the box.
type server struct {
	*url.URL
	requests notes[*http.Request]
}

func newServer(t *testing.T, handle http.HandlerFunc) *server {
	s := &server{}
	started := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.add(r.Clone(context.Background()))
		if handle != nil {
			handle(w, r)
		}
	}))
	t.Cleanup(started.Close)
	s.URL, _ = url.Parse(started.URL)
	return s
}

// box stands in for a guest, with a listener for each of the gateway's addresses.
type box struct {
	*Gateway
	t         *testing.T
	listeners map[string]net.Listener
	recorded  notes[core.Connection]
	end       func()
}

type listenerAt struct {
	net.Listener
	at net.Addr
}

type connAt struct {
	net.Conn
	at net.Addr
}

func (l listenerAt) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return connAt{conn, l.at}, err
}

func (c connAt) LocalAddr() net.Addr { return c.at }

func newBox(t *testing.T, grants core.Grants, options Options) *box {
	if options.Resolve == nil {
		options.Resolve = resolver(t, nil)
	}
	b := &box{Gateway: New(grants, options), t: t, listeners: map[string]net.Listener{}}
	for _, address := range b.Addresses() {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		t.Cleanup(func() { listener.Close() })
		at, err := net.ResolveTCPAddr("tcp", address)
		require.NoError(t, err)
		b.listeners[address] = listener
		go b.Serve(listenerAt{listener, at})
	}
	b.open(nil)
	t.Cleanup(func() { b.end() })
	return b
}

// open starts a run whose witness gives the error.
func (b *box) open(failure error) {
	if b.end != nil {
		b.end()
	}
	b.end = b.Open(core.Caller{Name: "a caller"}, func(c core.Connection) error {
		b.recorded.add(c)
		return failure
	})
}

// write sends a request as it is written, which an HTTP client would not.
func (b *box) write(address, line string, headers ...string) (net.Conn, *bufio.Reader) {
	conn, err := net.Dial("tcp", b.listeners[address].Addr().String())
	require.NoError(b.t, err)
	b.t.Cleanup(func() { conn.Close() })
	require.NoError(b.t, conn.SetDeadline(time.Now().Add(time.Minute)))
	if !slices.ContainsFunc(headers, func(h string) bool { return strings.HasPrefix(h, "Host:") }) {
		headers = append(headers, "Host: "+address)
	}
	_, err = io.WriteString(conn, line+" HTTP/1.1\r\n"+strings.Join(headers, "\r\n")+"\r\n\r\n")
	require.NoError(b.t, err)
	return conn, bufio.NewReader(conn)
}

type answer struct {
	status int
	header http.Header
	body   string
}

func (b *box) send(address, line string, headers ...string) answer {
	_, reader := b.write(address, line, headers...)
	response, err := http.ReadResponse(reader, nil)
	require.NoError(b.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(b.t, err)
	return answer{response.StatusCode, response.Header, string(body)}
}

func (b *box) tunnel(target string) (net.Conn, *bufio.Reader) {
	conn, reader := b.write(proxyAddr.String(), "CONNECT "+target)
	const established = "HTTP/1.1 200 Connection established\r\n\r\n"
	greeting := make([]byte, len(established))
	_, err := io.ReadFull(reader, greeting)
	require.NoError(b.t, err)
	require.Equal(b.t, established, string(greeting))
	return conn, reader
}

// granting gives a box both ways to the server.
func granting(t *testing.T, s *server) *box {
	t.Setenv("TOKEN", secret+"\n")
	return newBox(t, core.Grants{Hosts: []string{s.Host}, Services: []core.HostService{{
		Name: "api", URL: &url.URL{Scheme: "http", Host: s.Host, Path: "/v1"}, Variable: "API",
		Allow:   []core.Route{{Method: "GET", Prefix: "/nodes/"}, {Method: "POST", Prefix: "/search"}},
		Headers: map[string]string{"X-Api-Key": "Bearer ${TOKEN}", "Cookie": "spelled-out", "Accept": "application/json"},
	}}}, Options{})
}

func TestWhatCannotBeRecordedIsRefused(t *testing.T) {
	s := newServer(t, nil)
	b := granting(t, s)
	for _, request := range [][2]string{{serviceAddr, "GET /nodes/1"}, {proxyAddr.String(), "GET " + s.String()}, {proxyAddr.String(), "CONNECT " + s.Host}} {
		b.open(errors.New("the disk is full"))
		got := b.send(request[0], request[1])
		assert.Equal(t, http.StatusForbidden, got.status)
		assert.Contains(t, got.body, "the disk is full")
	}
	assert.Empty(t, s.requests.all())
}

func TestNothingIsGrantedOutsideARun(t *testing.T) {
	s := newServer(t, nil)
	b := granting(t, s)
	b.end()
	assert.Equal(t, http.StatusForbidden, b.send(serviceAddr, "GET /nodes/1").status)
	assert.Equal(t, http.StatusForbidden, b.send(proxyAddr.String(), "CONNECT "+s.Host).status)
	assert.Empty(t, s.requests.all())
}

func TestTheEndOfARunCutsEveryConnection(t *testing.T) {
	var arrived, cut sync.WaitGroup
	arrived.Add(4)
	cut.Add(4)
	s := newServer(t, func(w http.ResponseWriter, r *http.Request) {
		defer cut.Done()
		arrived.Done()
		// The box reads none of this, so the gateway is left waiting to write.
		for r.URL.RawQuery == "flood" && r.Context().Err() == nil {
			_, _ = w.Write(make([]byte, 1<<16))
		}
		<-r.Context().Done()
	})
	b := granting(t, s)
	b.write(serviceAddr, "GET /nodes/silent")
	b.write(serviceAddr, "GET /nodes/1?flood")
	b.write(proxyAddr.String(), "GET "+s.String())
	conn, reader := b.tunnel(s.Host)
	_, err := io.WriteString(conn, "GET / HTTP/1.1\r\nHost: a\r\n\r\n")
	require.NoError(t, err)
	arrived.Wait()

	b.end()
	cut.Wait()
	_, err = io.ReadAll(reader)
	assert.NoError(t, err)
}
