package guest

import (
	"fmt"
	"io"
	"net"

	"sandbox/core/guest/wire"
)

// listen forwards every connection to these addresses to the host, which decides whether to allow it.
func (g *guest) listen(addresses []string) error {
	slots := make(chan struct{}, wire.MaxConnections)
	for _, address := range addresses {
		listener, err := net.Listen("tcp4", address)
		if err != nil {
			return fmt.Errorf("listen for granted connections: %w", err)
		}
		go func() {
			for {
				conn, err := listener.Accept()
				if err != nil {
					return
				}
				slots <- struct{}{}
				go func() {
					g.forwardConnection(conn.(*net.TCPConn), address)
					<-slots
				}()
			}
		}()
	}
	return nil
}

func (g *guest) forwardConnection(conn *net.TCPConn, address string) {
	defer conn.Close()
	stream, err := g.session.Open()
	if err != nil {
		return
	}
	defer stream.Close()
	if _, err := stream.Write(wire.Append(nil, wire.KindConnection, []byte(address))); err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(stream, conn)
		_ = stream.Close() // for yamux, only the sending half
	}()
	if _, err := io.Copy(conn, stream); err != nil {
		// A yamux stream can't be reset. If it were left unread, the host would block writing to it and keep its slot.
		_, _ = io.Copy(io.Discard, stream)
	}
}
