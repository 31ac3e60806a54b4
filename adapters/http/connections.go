package httpapi

import (
	"container/list"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	maxConnections = 4096
	// A client that reads none of its response for writeTimeout is disconnected.
	writeTimeout = 30 * time.Second
	writeChunk   = 256 << 10
)

// connectionLimiter bounds the open connections. At the limit it closes the one that has gone longest without an
// authenticated request, because making new connections wait would let idle or silent clients lock everyone out.
type connectionLimiter struct {
	limit int

	mu   sync.Mutex
	open map[net.Conn]*list.Element
	// idle has the connections with no authenticated request, the oldest first. The others have a nil element in open.
	idle list.List
}

func newConnectionLimiter(limit int) *connectionLimiter {
	return &connectionLimiter{limit: limit, open: map[net.Conn]*list.Element{}}
}

type connKey struct{}

// attach has the limiter follow a server's connections.
func (l *connectionLimiter) attach(server *http.Server) {
	server.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		l.add(conn)
		return context.WithValue(ctx, connKey{}, conn)
	}
	server.ConnState = func(conn net.Conn, state http.ConnState) {
		if state == http.StateClosed {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.remove(conn)
		}
	}
}

func (l *connectionLimiter) add(conn net.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open[conn] = l.idle.PushBack(conn); len(l.open) <= l.limit {
		return
	}
	oldest := l.idle.Front().Value.(net.Conn)
	l.remove(oldest)
	if secure, ok := oldest.(*tls.Conn); ok {
		oldest = secure.NetConn() // closing TLS writes an alert, which waits for a client that does not read
	}
	_ = oldest.Close()
}

func (l *connectionLimiter) remove(conn net.Conn) {
	if element := l.open[conn]; element != nil {
		l.idle.Remove(element)
	}
	delete(l.open, conn)
}

// setBusy says whether the request's connection serves an authenticated request, and so must stay open.
func (l *connectionLimiter) setBusy(r *http.Request, busy bool) {
	conn, _ := r.Context().Value(connKey{}).(net.Conn)
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, open := l.open[conn]; !open {
		return
	}
	l.remove(conn)
	if l.open[conn] = nil; !busy {
		l.open[conn] = l.idle.PushBack(conn)
	}
}

// writeTimeoutListener's connections give up on a client that does not read. A deadline for the whole response would
// cut off long runs and streams.
type writeTimeoutListener struct{ net.Listener }

func (l writeTimeoutListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &writeTimeoutConn{conn}, nil
}

type writeTimeoutConn struct{ net.Conn }

func (c *writeTimeoutConn) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		var n int
		if err = c.SetWriteDeadline(time.Now().Add(writeTimeout)); err == nil {
			n, err = c.Conn.Write(p[written:min(len(p), written+writeChunk)])
		}
		written += n
	}
	return written, err
}
