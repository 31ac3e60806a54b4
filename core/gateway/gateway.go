// Package gateway makes the connections that a box is granted. It runs on the host; the guest only forwards bytes to it.
package gateway

import (
	"context"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"sandbox/core"
)

// The box's loopback is its own, so these are always free. They are off 127.0.0.1, which is left to the code.
var (
	address   = netip.AddrFrom4([4]byte{127, 0, 0, 2})
	proxyAddr = netip.AddrPortFrom(address, 3128)
)

const firstServicePort = 8100

// Options adjust a gateway.
type Options struct {
	// Resolve looks a name up. Nil means the system's resolver.
	Resolve func(ctx context.Context, name string) ([]netip.Addr, error)
	// Registry says that the hosts are the user's package registries. Their names may resolve to private addresses,
	// as a company's do.
	Registry bool
	// Upstream, if set, gives the user's own proxy for a granted host, or nil. That proxy then resolves the name.
	// UpstreamFailed, which must be set with it, hears what the box is not told.
	Upstream       func(*url.URL) *url.URL
	UpstreamFailed func(error)
}

// Gateway serves one box. It refuses everything except between [Gateway.Open] and the end of that run.
type Gateway struct {
	handlers  map[string]handler // by address in the box
	variables map[string]string

	mu  sync.Mutex
	run *run
}

// handler answers a request that the current run has made.
type handler func(w http.ResponseWriter, r *http.Request, current *run)

// run is the job on whose behalf connections are made.
type run struct {
	ctx       context.Context
	caller    core.Caller
	record    core.Witness
	transport *http.Transport
	requests  sync.WaitGroup
	// recordFailed is set once a connection could not be recorded.
	recordFailed atomic.Bool
}

// New makes a gateway for the grants.
func New(grants core.Grants, options Options) *Gateway {
	g := &Gateway{handlers: map[string]handler{}, variables: map[string]string{}}
	// The proxy runs even if no host is granted, so that an attempt to connect gets an explanation and is recorded.
	p := newProxy(grants.Hosts, options)
	g.handlers[proxyAddr.String()] = p.serve
	direct := slices.DeleteFunc([]string{address.String(), "localhost", "127.0.0.1"}, p.names)
	if options.Registry {
		direct = nil // an installer has no servers of its own
	}
	for name, value := range map[string]string{"http_proxy": "http://" + proxyAddr.String(), "https_proxy": "http://" + proxyAddr.String(), "no_proxy": strings.Join(direct, ",")} {
		g.variables[name], g.variables[strings.ToUpper(name)] = value, value
	}
	for i, granted := range grants.Services {
		s := &service{HostService: granted, inBox: netip.AddrPortFrom(address, uint16(firstServicePort+i)).String()}
		g.handlers[s.inBox], g.variables[s.Variable] = s.serve, "http://"+s.inBox
	}
	return g
}

// Addresses are where the guest must listen.
func (g *Gateway) Addresses() []string {
	return slices.Sorted(maps.Keys(g.handlers))
}

// Variables tell ordinary clients where the proxy and the services are.
func (g *Gateway) Variables() map[string]string { return g.variables }

// Serve answers until the listener ends. A connection's LocalAddr says which of the addresses it came in on.
func (g *Gateway) Serve(fromBox net.Listener) {
	server := &http.Server{
		Handler:                      http.HandlerFunc(g.serveHTTP),
		ErrorLog:                     log.New(io.Discard, "", 0),
		ReadHeaderTimeout:            time.Minute,
		MaxHeaderBytes:               64 << 10,
		DisableGeneralOptionsHandler: true,
	}
	_ = server.Serve(fromBox) // it ends with the box
}

// Open allows connections for one run. When the returned function has finished, all of them are closed.
func (g *Gateway) Open(caller core.Caller, record core.Witness) (end func()) {
	ctx, cancel := context.WithCancel(context.Background())
	current := &run{ctx: ctx, caller: caller, record: record, transport: &http.Transport{Proxy: upstreamOf, DialContext: dial, TLSHandshakeTimeout: dialTimeout}}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.run = current
	return func() {
		g.mu.Lock()
		g.run = nil
		g.mu.Unlock()
		cancel()
		current.requests.Wait()
		current.transport.CloseIdleConnections()
	}
}

func (g *Gateway) serveHTTP(w http.ResponseWriter, r *http.Request) {
	serve := g.handlers[r.Context().Value(http.LocalAddrContextKey).(net.Addr).String()]
	g.mu.Lock()
	current := g.run
	if current != nil {
		current.requests.Add(1)
		defer current.requests.Done()
	}
	g.mu.Unlock()
	if current == nil || serve == nil {
		http.Error(w, "sandbox: no connection is granted outside a run", http.StatusForbidden)
		return
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	// The deadlines free a handler that waits on a box which has stopped reading or writing.
	interrupted := make(chan struct{})
	stop := context.AfterFunc(current.ctx, func() {
		defer close(interrupted)
		cancel()
		_ = http.NewResponseController(w).SetReadDeadline(time.Now())
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now())
	})
	defer func() {
		if !stop() {
			<-interrupted
		}
	}()
	serve(w, r.WithContext(ctx), current)
}

// admit records an attempt, and answers it if it may not go on. An empty refusal means that the grant allows it.
func (r *run) admit(w http.ResponseWriter, target, refusal string) bool {
	connection := core.Connection{Target: target, Allowed: refusal == "", Reason: refusal}
	if connection.Allowed {
		connection.Reason = "it is granted"
	}
	if err := r.record(connection); err != nil {
		r.recordFailed.Store(true)
		refusal = err.Error()
	}
	if refusal != "" {
		http.Error(w, "sandbox refused this: "+refusal, http.StatusForbidden)
	}
	return refusal == ""
}
