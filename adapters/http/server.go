// Package httpapi serves a [core.Service] over HTTP, to many callers who don't see each other.
package httpapi

import (
	"context"
	"crypto/tls"
	"errors"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"sandbox/core"
	"sandbox/core/runs"
)

const (
	maxHeaderBytes = 32 << 10
	headerTimeout  = 10 * time.Second
	bodyTimeout    = 2 * time.Minute
	idleTimeout    = time.Minute
	// shutdownTimeout is how long clients have to read their responses once all runs have ended.
	shutdownTimeout = 3 * time.Second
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
	// AdminSecret, if set, is the secret of [Admin], in addition to those in Tokens.
	AdminSecret string

	// Concurrency is how many runs execute at once, and QueueDepth how many more may wait.
	Concurrency, QueueDepth int
	// Reserve is how many runs beyond Concurrency may start for end users who have nothing running.
	Reserve int
	// PerUser, if set, sends the most runs that one end user may have at once, or zero for no bound, until it is closed.
	PerUser <-chan int
	// Hosts are the names by which the server is reached, in addition to localhost and IP addresses.
	Hosts []string
	// Origins are the other sites whose pages may call, each as SCHEME://HOST[:PORT].
	Origins []string
	TLS     *tls.Config
	// Grace is how long runs may continue after the server is told to stop.
	Grace time.Duration

	// Compat names other services' APIs to serve too, from [CompatNames]. They need Settings and Submissions.
	Compat      []string
	Settings    core.SettingsSource
	Submissions core.Submissions

	// Console serves / and /assets/.
	Console http.Handler
	// MCP makes the handler of /mcp. The service that it gets knows the caller from the request's context.
	MCP    func(core.Service) http.Handler
	Gauges []Gauge
	Log    *log.Logger
}

// Server is the API.
type Server struct {
	options     Options
	handler     http.Handler
	runs        *runs.Manager
	connections *connectionLimiter
	budgets     budgets
	metrics     *serverMetrics
	// background is the work of the APIs in Options.Compat.
	background []func(context.Context)
	// draining ends when the server is told to stop.
	draining context.Context
	drain    context.CancelFunc
}

// New fails for a host or an origin that is not well formed, and for an unknown name in Compat.
func New(o Options) (*Server, error) {
	connections := connectionLimit()
	s := &Server{options: o, connections: newConnectionLimiter(connections), budgets: newBudgets(connections)}
	s.metrics = newMetrics(append(s.gauges(), o.Gauges...))
	s.runs = runs.New(runs.Options{
		Service: o.Service, Tokens: o.Tokens, Artifacts: o.Artifacts, AdminSecret: o.AdminSecret, Ran: s.metrics.countRun,
		Limits: runs.Limits{Slots: o.Concurrency, Reserve: o.Reserve, Queue: o.QueueDepth, PerUser: o.PerUser},
	})
	s.draining, s.drain = context.WithCancel(context.Background())
	allowed, err := newAllowlist(o.Hosts, o.Origins)
	if err != nil {
		return nil, err
	}
	routes, err := s.mountCompat(s.routes())
	if err != nil {
		return nil, err
	}
	s.handler = s.checkOrigin(allowed, routes)
	return s, nil
}

// Serve answers until ctx ends, and then drains: it takes no more requests, and cancels the runs that outlast the grace
// period. It may be called once.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler: s.handler, ErrorLog: s.options.Log, MaxHeaderBytes: maxHeaderBytes,
		ReadHeaderTimeout: headerTimeout, ReadTimeout: bodyTimeout, IdleTimeout: idleTimeout,
	}
	s.connections.attach(server)
	listener = writeTimeoutListener{listener}
	if s.options.TLS != nil {
		// HTTP/2 is not enabled, because its streams would bypass the limit on connections.
		listener = tls.NewListener(listener, s.options.TLS)
	}
	go s.runs.Maintain(s.draining)
	var background sync.WaitGroup
	for _, serve := range s.background {
		background.Go(func() { serve(s.draining) })
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}

	drained := s.runs.Drain(s.options.Grace)
	s.drain()
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		_ = server.Shutdown(context.Background())
	}()
	<-drained
	background.Wait()
	select {
	case <-stopped:
	case <-time.After(shutdownTimeout):
		err = errors.Join(err, server.Close())
	}
	return err
}
