package httpstore

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"
)

// minProgress is how much of a download must arrive within each time-out. If
// any byte would do, a server that drips could hold a run for ever.
const minProgress = 4 << 10

// exchange is one attempt at a request. Its stall timer runs only while we
// wait for the server, not while the caller produces or consumes a body.
type exchange struct {
	store    *Store
	caller   context.Context
	ctx      context.Context
	release  func()
	patience time.Duration

	mu        sync.Mutex // net/http reads an upload on a goroutine of its own
	stall     *time.Timer
	answered  bool
	sourceErr error
}

func (s *Store) newExchange(caller context.Context, patience time.Duration) *exchange {
	ctx, cancel := context.WithCancel(caller)
	detach := context.AfterFunc(s.alive, cancel)
	stall := time.AfterFunc(patience, func() {
		s.giveUp(fmt.Errorf("%s: timed out after %v", s, patience))
	})
	stall.Stop()
	release := func() {
		detach()
		cancel()
	}
	return &exchange{store: s, caller: caller, ctx: ctx, release: release, patience: patience, stall: stall}
}

func (x *exchange) end() {
	x.stall.Stop()
	x.release()
}

// send returns a reply whose body ends the exchange when it is closed.
func (x *exchange) send(req request) (*http.Response, error) {
	server := x.store.endpoint
	out, err := http.NewRequestWithContext(x.ctx, req.method, server.origin+server.prefix+string(req.area)+req.name.String(), nil)
	if err != nil {
		return nil, fmt.Errorf("%s: not a usable address", x.store)
	}
	out.Header.Set("User-Agent", "settle")
	if server.authScheme != "" {
		out.Header.Set("Authorization", server.authScheme+" "+server.credential)
	}
	if req.area == entries {
		// bazel-remote compares these exactly, and otherwise speaks binary protobuf.
		out.Header.Set("Accept", "application/json")
		out.Header.Set("Content-Type", "application/json")
	}
	if req.open != nil {
		if out.Body, err = x.openUpload(req); err != nil {
			return nil, err
		}
		out.ContentLength = req.size
	}

	// The transport alone follows no redirect, so credentials go to one host only.
	x.stall.Reset(x.patience)
	reply, err := x.store.transport.RoundTrip(out)
	x.mu.Lock()
	defer x.mu.Unlock()
	x.stall.Stop()
	x.answered = true
	switch {
	case x.sourceErr != nil:
		if err == nil {
			reply.Body.Close()
		}
		return nil, x.sourceErr
	case err != nil:
		return nil, x.failure(err)
	}
	reply.Body = &download{exchange: x, body: reply.Body}
	return reply, nil
}

// failure explains an error of the transport's.
func (x *exchange) failure(err error) error {
	if cause := x.store.interruption(x.caller); cause != nil {
		return cause
	}
	return transient{fmt.Errorf("%s: %w", x.store, x.store.endpoint.redact(err))}
}

func (x *exchange) openUpload(req request) (io.ReadCloser, error) {
	source, err := req.open()
	if err != nil {
		return nil, err
	}
	if req.size > 0 {
		return upload{ReadCloser: source, exchange: x}, nil
	}
	// Any body but NoBody would be sent in chunks, without a Content-Length.
	defer source.Close()
	_, err = io.Copy(io.Discard, source)
	return http.NoBody, err
}

type upload struct {
	io.ReadCloser
	exchange *exchange
}

func (u upload) Read(p []byte) (int, error) {
	x := u.exchange
	x.mu.Lock()
	if !x.answered {
		x.stall.Stop()
	}
	x.mu.Unlock()

	n, err := u.ReadCloser.Read(p)

	x.mu.Lock()
	defer x.mu.Unlock()
	if !x.answered {
		x.stall.Reset(x.patience)
	}
	if err != nil && err != io.EOF {
		x.sourceErr = err
	}
	return n, err
}

type download struct {
	exchange *exchange
	body     io.ReadCloser
	received int           // since the last minProgress
	waited   time.Duration // likewise
}

func (d *download) Read(p []byte) (int, error) {
	x := d.exchange
	began := time.Now()
	x.stall.Reset(x.patience - d.waited)
	n, err := d.body.Read(p)
	x.stall.Stop()
	d.received += n
	d.waited += time.Since(began)
	if d.received >= minProgress {
		d.received, d.waited = 0, 0
	}
	if err != nil && err != io.EOF {
		err = x.failure(err)
	}
	return n, err
}

func (d *download) Close() error {
	defer d.exchange.end()
	return d.body.Close()
}
