package httpapi

import (
	"net"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

type fakeConn struct {
	net.Conn
	closed bool
}

func (c *fakeConn) Close() error { c.closed = true; return nil }

func TestAtTheLimitTheOldestIdleConnectionIsClosed(t *testing.T) {
	limiter, server := newConnectionLimiter(3), &http.Server{ReadHeaderTimeout: headerTimeout}
	limiter.attach(server)
	connect := func() (*fakeConn, *http.Request) {
		conn := &fakeConn{}
		return conn, new(http.Request).WithContext(server.ConnContext(t.Context(), conn))
	}
	busy, request := connect()
	limiter.setBusy(request, true)
	older, _ := connect()
	newer, _ := connect()
	gone, _ := connect()
	assert.Equal(t, []bool{false, true, false}, []bool{busy.closed, older.closed, newer.closed})

	server.ConnState(gone, http.StateClosed)
	limiter.setBusy(request, false)
	connect()
	assert.False(t, newer.closed, "a closed connection left room")
	connect()
	assert.Equal(t, []bool{false, true}, []bool{busy.closed, newer.closed})
	connect()
	assert.True(t, busy.closed)
}
