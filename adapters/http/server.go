// Package httpapi serves a [core.Service] over HTTP, to many callers who don't see each other.
package httpapi

import (
	"context"
	"crypto/tls"
	"errors"
	"log"
	"net"
	"net/http"
	"time"

	"golang.org/x/net/netutil"

	"sandbox/core"
	"sandbox/core/runs"
)

// Bounds on connections. Each holds little, so together they bound what stalled clients can cost.
const (
	maxConnections = 2048
	maxHeaderBytes = 32 << 10
	headerTimeout  = 10 * time.Second
	bodyTimeout    = 2 * time.Minute
	idleTimeout    = time.Minute
	// A client that takes none of its answer for stallTimeout is dropped.
	stallTimeout = 30 * time.Second
	writePiece   = 256 << 10
	// lastWords is how long clients have to read their answers once all runs have ended.
	lastWords = 3 * time.Second
)

// Options configure a [Server]. Service, Artifacts, Tokens, Audit and Concurrency are required.
type Options struct {
	Version string
	Service core.Service
	// Approvals is not used: approvals change only through Service.
	Approvals core.Approvals
	Artifacts core.Artifacts
	Tokens    core.Tokens
	Audit     AuditReader
	// AdminSecret, if set, is the secret of [Admin], beside those in Tokens.
	AdminSecret string

	// Concurrency is how many runs go on at once, and QueueDepth how many more may wait.
	Concurrency, QueueDepth int
	// Reserve is how many runs beyond Concurrency may start for end users who have nothing running.
	Reserve int
	// Hosts are the names by which the server is reached, beside localhost and IP addresses.
	Hosts []string
	// Origins are the other sites whose pages may call, each as SCHEME://HOST[:PORT].
	Origins []string
	TLS     *tls.Config
	// Grace is how long runs may go on after the server is told to stop.
	Grace time.Duration

	// Console serves / and /assets/.
	Console http.Handler
	// MCP makes the handler of /mcp. The service that it gets knows the caller from the request's context.
	MCP    func(core.Service) http.Handler
	Gauges []Gauge
	Log    *log.Logger
}

// Server is the API.
type Server struct {
	options Options
	handler http.Handler
	runs    *runs.Manager
	bodies  *bodyBudget
	answers *answerBudget
	metrics *metrics
	// draining ends when the server is told to stop.
	draining context.Context
	drain    context.CancelFunc
}

// New fails for a host or an origin that is not well formed.
func New(o Options) (*Server, error) {
	s := &Server{options: o, bodies: newBodyBudget(), answers: newAnswerBudget()}
	s.metrics = newMetrics(append(s.gauges(), o.Gauges...))
	s.runs = runs.New(runs.Options{
		Service: o.Service, Tokens: o.Tokens, Artifacts: o.Artifacts, AdminSecret: o.AdminSecret, Ran: s.metrics.ran,
		Limits: runs.Limits{Slots: o.Concurrency, Reserve: o.Reserve, Queue: o.QueueDepth},
	})
	s.draining, s.drain = context.WithCancel(context.Background())
	sites, err := newSites(o.Hosts, o.Origins)
	if err != nil {
		return nil, err
	}
	s.handler = s.checkSite(sites, s.routes())
	return s, nil
}

// Serve answers until ctx ends, and then drains: it takes no more requests, and cancels the runs that outlast the grace
// period. It may be called once.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler: s.handler, ErrorLog: s.options.Log, MaxHeaderBytes: maxHeaderBytes,
		ReadHeaderTimeout: headerTimeout, ReadTimeout: bodyTimeout, IdleTimeout: idleTimeout,
	}
	listener = impatientListener{netutil.LimitListener(listener, maxConnections)}
	if s.options.TLS != nil {
		// This offers no HTTP/2, whose streams would get round the bound on connections.
		listener = tls.NewListener(listener, s.options.TLS)
	}
	go s.runs.Maintain(s.draining)
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}

	drained := s.runs.Drain(s.options.Grace)
	s.drain()
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		_ = server.Shutdown(context.Background())
	}()
	<-drained
	select {
	case <-answered:
	case <-time.After(lastWords):
		err = errors.Join(err, server.Close())
	}
	return err
}

// impatientListener's connections give up on a client that does not read. A deadline for the whole answer would cut
// long runs and streams.
type impatientListener struct{ net.Listener }

func (l impatientListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return impatientConn{conn}, nil
}

type impatientConn struct{ net.Conn }

func (c impatientConn) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		var n int
		if err = c.SetWriteDeadline(time.Now().Add(stallTimeout)); err == nil {
			n, err = c.Conn.Write(p[written:min(len(p), written+writePiece)])
		}
		written += n
	}
	return written, err
}
