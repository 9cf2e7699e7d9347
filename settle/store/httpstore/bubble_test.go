package httpstore_test

import (
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fsclock/fsclock/settle/store/httpstore"
)

// timeout is that of a store in a bubble.
const timeout = time.Second

// inBubble runs a test on a simulated clock, so that a busy machine moves no time-out.
// That clock stands still while a socket is awaited, so the store reaches handler through pipes.
func inBubble(t *testing.T, handler http.HandlerFunc, test func(*testing.T, *httpstore.Store)) {
	synctest.Test(t, func(t *testing.T) {
		server := &http.Server{Handler: handler}
		remote := open(t, "http://127.0.0.1", httpstore.Options{Timeout: timeout})
		remote.DialWith(func() net.Conn {
			near, far := net.Pipe()
			go server.Serve(&onePipe{far})
			return near
		})
		defer time.Sleep(time.Minute) // for the handlers that are asleep
		defer server.Close()
		test(t, remote)
	})
}

// onePipe is a listener that has one connection to give.
type onePipe struct{ conn net.Conn }

func (l *onePipe) Accept() (conn net.Conn, err error) {
	if conn, l.conn = l.conn, nil; conn == nil {
		return nil, net.ErrClosed
	}
	return conn, nil
}

func (*onePipe) Close() error   { return nil }
func (*onePipe) Addr() net.Addr { return new(net.TCPAddr) }
