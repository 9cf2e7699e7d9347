package httpstore

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/fsclock/fsclock/settle/internal/pace"
)

// exchange is one attempt at a request. Its stall timer runs only while we
// wait for the server, not while the caller produces or consumes a body.
type exchange struct {
	store  *Store
	caller context.Context
	ctx    context.Context
	end    func()

	mu        sync.Mutex // net/http reads an upload on a goroutine of its own
	stall     *time.Timer
	budget    pace.Budget
	since     time.Time // when the wait began; zero if there is none
	answered  bool
	sourceErr error
}

func (s *Store) newExchange(caller context.Context, req request) *exchange {
	ctx, cancel := context.WithCancel(caller)
	detach := context.AfterFunc(s.alive, cancel)
	patience, total := s.patience(req), pace.ForBlob*s.timeout
	if req.area == entries {
		total = patience + (pace.ForEntry-1)*s.timeout
	}
	stall := time.AfterFunc(patience, func() {
		s.giveUp(fmt.Errorf("%s: timed out after %v without %d KiB moving, or %v in all", s.endpoint.Origin, patience, pace.Stride>>10, total))
	})
	stall.Stop()
	end := func() {
		stall.Stop()
		detach()
		cancel()
	}
	return &exchange{store: s, caller: caller, ctx: ctx, end: end, stall: stall, budget: pace.New(patience, total)}
}

func (x *exchange) beginWait() {
	x.since = time.Now()
	x.stall.Reset(x.budget.Next())
}

func (x *exchange) endWait(moved int) {
	if x.stall.Stop(); !x.since.IsZero() {
		x.budget.Spend(time.Since(x.since), moved)
		x.since = time.Time{}
	}
}

// send returns a reply whose body ends the exchange when it is closed.
func (x *exchange) send(req request) (*http.Response, error) {
	server := x.store.endpoint
	out, err := http.NewRequestWithContext(x.ctx, req.method, server.Origin+server.Prefix+string(req.area)+req.name.String(), nil)
	if err != nil {
		return nil, fmt.Errorf("%s: not a usable address", server.Origin)
	}
	out.Header.Set("User-Agent", "settle")
	if server.AuthScheme != "" {
		out.Header.Set("Authorization", server.AuthScheme+" "+server.Credential)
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
	x.beginWait()
	reply, err := x.store.transport.RoundTrip(out)
	x.mu.Lock()
	defer x.mu.Unlock()
	x.endWait(pace.Stride) // the body gets a time-out of its own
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
	return transient{fmt.Errorf("%s: %w", x.store.endpoint.Origin, x.store.endpoint.Redact(err))}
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
		x.endWait(len(p)) // it asks for as much as it has sent
	}
	x.mu.Unlock()

	n, err := u.ReadCloser.Read(p)

	x.mu.Lock()
	defer x.mu.Unlock()
	if !x.answered {
		x.beginWait()
	}
	if err != nil && err != io.EOF {
		x.sourceErr = err
	}
	return n, err
}

type download struct {
	exchange *exchange
	body     io.ReadCloser
}

func (d *download) Read(p []byte) (int, error) {
	x := d.exchange
	x.beginWait()
	n, err := d.body.Read(p)
	x.endWait(n)
	if err != nil && err != io.EOF {
		err = x.failure(err)
	}
	return n, err
}

func (d *download) Close() error {
	defer d.exchange.end()
	return d.body.Close()
}
