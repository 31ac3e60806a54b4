package link

import (
	"net"
	"time"

	"golang.org/x/net/netutil"

	"sandbox/core/guest/wire"
)

// Listen queues a request to listen on addresses of the box's loopback, and gives the connections made to them.
// Each one's LocalAddr is the address that the guest says it came in on.
func (l *Link) Listen(addresses []string) net.Listener {
	l.queued = wire.AppendJSON(l.queued, wire.KindListen, addresses)
	return netutil.LimitListener(listener{l.session}, wire.MaxConnections)
}

type listener struct{ net.Listener }

func (l listener) Accept() (net.Conn, error) {
	for {
		stream, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		_ = stream.SetReadDeadline(time.Now().Add(10 * time.Second))
		kind, address, err := (&wire.Reader{Reader: stream}).Next()
		if err == nil && kind == wire.KindConnection {
			return forwardedConn{stream, boxAddress(address)}, stream.SetReadDeadline(time.Time{})
		}
		_ = stream.Close()
	}
}

type forwardedConn struct {
	net.Conn
	address boxAddress
}

func (c forwardedConn) LocalAddr() net.Addr { return c.address }

type boxAddress string

func (boxAddress) Network() string  { return "tcp" }
func (a boxAddress) String() string { return string(a) }
