package httpstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"time"

	"github.com/fsclock/fsclock/settle/store"
)

const (
	attempts     = 3
	firstBackoff = 50 * time.Millisecond
	// maxDiscard is the longest unwanted reply worth reading to keep its connection.
	maxDiscard = 16 << 10
)

// area is one of the protocol's two namespaces.
type area string

const (
	entries area = "/ac/"
	blobs   area = "/cas/"
)

type request struct {
	method string
	area   area
	name   store.Key
	size   int64                         // of a PUT's body
	open   func() (io.ReadCloser, error) // gives a PUT's body afresh for each attempt
}

// transient marks a failure that another attempt might not have.
type transient struct{ error }

func (t transient) Unwrap() error { return t.error }

// do makes a request, with retries, and hands a 2xx reply to use, which must
// see that its body is closed.
func (s *Store) do(ctx context.Context, req request, use func(*http.Response) error) error {
	began := time.Now()
	backoff := firstBackoff
	for attempt := 1; ; attempt++ {
		err := s.attempt(ctx, req, use)
		if _, again := errors.AsType[transient](err); !again {
			return err
		}
		// Slow failures are not retried: together they would cost several time-outs.
		if attempt == attempts || time.Since(began) > s.patience(req)/2 {
			// A server may refuse an upload and still serve reads.
			if req.method != http.MethodPut || isDialError(err) {
				s.giveUp(err)
			}
			return err
		}
		select {
		case <-time.After(backoff/2 + rand.N(backoff)):
		case <-ctx.Done():
		case <-s.alive.Done():
		}
		backoff *= 4
	}
}

func isDialError(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && (op.Op == "dial" || op.Op == "proxyconnect")
}

// patience adds a second for each MiB of an upload, up to a minute. The system
// buffers megabytes of it out of our sight, and the server must then store it.
func (s *Store) patience(req request) time.Duration {
	return s.timeout + time.Duration(min(req.size>>20, 60))*time.Second
}

func (s *Store) attempt(ctx context.Context, req request, use func(*http.Response) error) error {
	if err := s.interruption(ctx); err != nil {
		return err
	}
	exchange := s.newExchange(ctx, req)
	reply, err := exchange.send(req)
	if err != nil {
		exchange.end()
		return err
	}
	if reply.StatusCode/100 == 2 {
		return use(reply)
	}
	discard(reply)
	return s.refusal(req, reply.StatusCode)
}

// interruption returns why no request should go on, if there is a reason.
func (s *Store) interruption(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if cause := context.Cause(s.alive); cause != nil {
		// Not wrapped, so that it is never taken for transient and retried.
		return errors.New(cause.Error())
	}
	return nil
}

func discard(reply *http.Response) error {
	io.CopyN(io.Discard, reply.Body, maxDiscard)
	return reply.Body.Close()
}

// refusal describes a status in our own words, since the server's may quote the request.
func (s *Store) refusal(req request, status int) error {
	if status == http.StatusNotFound && req.method != http.MethodPut {
		return store.ErrNotFound
	}
	err := fmt.Errorf("%s: %s %s…: %d %s%s", s.endpoint.Origin, req.method, req.area, status, http.StatusText(status), advice(status))
	switch status {
	case http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusInternalServerError,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return transient{err}
	}
	return err
}

func advice(status int) string {
	switch {
	case status/100 == 3:
		return " (redirects are not followed; give the final URL)"
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return " (check the password or token, and what it may do)"
	case status == http.StatusMethodNotAllowed:
		return " (use the remote read-only, or allow uploads: in nginx, dav_methods PUT)"
	case status == http.StatusRequestEntityTooLarge:
		return " (raise the server's limit: in nginx, client_max_body_size)"
	}
	return ""
}
