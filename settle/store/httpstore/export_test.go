package httpstore

import (
	"context"
	"net"
)

// DialWith puts dial in place of the network.
func (s *Store) DialWith(dial func() net.Conn) {
	s.transport.DialContext = func(context.Context, string, string) (net.Conn, error) { return dial(), nil }
}
