// Package httpstore is a [store.Store] on a server that speaks the Bazel HTTP
// cache protocol, such as bazel-remote or nginx with WebDAV.
//
// Every download is verified. No error holds a credential, the URL's path, or
// the body of a server's reply.
package httpstore

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/fsclock/fsclock/internal/endpoint"
	"github.com/fsclock/fsclock/settle/store"
)

const (
	defaultTimeout = 3 * time.Second
	// idleConnections is above the number of calls that a cache makes at once.
	idleConnections = 64
	// Sending a blob up to this size costs about as much as asking whether to.
	smallBlob = 64 << 10
	// smallEntry is more than nearly any entry takes.
	smallEntry = 1 << 20
)

// Options configures a [Store]. The zero value reads and writes, with the
// URL's credentials if it has any.
type Options struct {
	// Token is sent as a bearer token. For Basic auth, put user:password@ in the URL.
	Token string
	// ReadOnly makes every write fail with store.ErrReadOnly, without a request.
	ReadOnly bool
	// Timeout is how long the server may take to answer, or to move 64 KiB. In all,
	// an entry may take 10 times as long and a blob 200 times. The default is 3 seconds.
	Timeout time.Duration
	// TLS sets a private authority or a client certificate. The default is the system's.
	TLS *tls.Config
}

// Store is a client of one server. Once the server has timed out or can't be
// reached, every call fails at once, so that a dead server costs one time-out.
// Make a new Store for each run.
type Store struct {
	endpoint  *endpoint.Endpoint
	transport *http.Transport
	readOnly  bool
	timeout   time.Duration

	// alive ends, with the reason as its cause, when we give up on the server.
	alive  context.Context
	giveUp context.CancelCauseFunc
	// damaged holds each store.Sum whose copy on the server proved wrong.
	damaged    sync.Map
	largeEntry sync.Mutex
}

// New returns a store for http[s]://[user:password@]host[:port][/prefix]. It
// makes no request.
func New(url string, opts Options) (*Store, error) {
	server, err := endpoint.Parse(url, opts.Token)
	if err != nil {
		return nil, err
	}
	if opts.Timeout < 0 {
		return nil, fmt.Errorf("remote time-out %v is negative", opts.Timeout)
	}
	s := &Store{
		endpoint: server,
		readOnly: opts.ReadOnly,
		timeout:  cmp.Or(opts.Timeout, defaultTimeout),
		transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			TLSClientConfig:     opts.TLS.Clone(),
			ForceAttemptHTTP2:   true,
			MaxIdleConnsPerHost: idleConnections,
			IdleConnTimeout:     30 * time.Second,
		},
	}
	s.alive, s.giveUp = context.WithCancelCause(context.Background())
	return s, nil
}

// Get implements store.Store.
func (s *Store) Get(ctx context.Context, key store.Key) (store.Entry, error) {
	var data []byte
	err := s.do(ctx, request{method: http.MethodGet, area: entries, name: key}, func(reply *http.Response) (err error) {
		defer reply.Body.Close()
		data, err = s.readEntry(ctx, key, reply)
		return err
	})
	if err != nil {
		return store.Entry{}, err
	}
	return decodeEntry(key, data)
}

// readEntry lets one large entry arrive at a time, so that replies which never
// end fill the memory of one, however many calls are under way.
func (s *Store) readEntry(ctx context.Context, key store.Key, reply *http.Response) ([]byte, error) {
	oversized := func() error {
		return fmt.Errorf("%w: entry %s is larger than %d MiB", store.ErrCorrupt, key, maxActionResult>>20)
	}
	if reply.ContentLength > maxActionResult {
		return nil, oversized()
	}
	head, err := io.ReadAll(io.LimitReader(reply.Body, smallEntry))
	if err != nil || len(head) < smallEntry {
		return head, err
	}
	s.largeEntry.Lock()
	defer s.largeEntry.Unlock()
	if err := s.interruption(ctx); err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(head), reply.Body), maxActionResult+1))
	if len(data) > maxActionResult {
		s.giveUp(fmt.Errorf("%s: a reply did not end within %d MiB", s.endpoint.Origin, maxActionResult>>20))
		return nil, oversized()
	}
	return data, err
}

// Put implements store.Store.
func (s *Store) Put(ctx context.Context, key store.Key, entry store.Entry) error {
	if s.readOnly {
		return store.ErrReadOnly
	}
	data, err := encodeEntry(key, entry)
	if err != nil {
		return err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }
	return s.do(ctx, request{method: http.MethodPut, area: entries, name: key, size: int64(len(data)), open: open}, discard)
}

// OpenBlob implements store.Store.
func (s *Store) OpenBlob(ctx context.Context, blob store.Blob) (io.ReadCloser, error) {
	var content io.ReadCloser
	err := s.do(ctx, request{method: http.MethodGet, area: blobs, name: store.Key(blob.Sum)}, func(reply *http.Response) error {
		content = blobReader{ReadCloser: blob.Verify(reply.Body), sum: blob.Sum, damaged: &s.damaged}
		return nil
	})
	return content, err
}

// blobReader notes a damaged blob, so that PutBlob replaces it although it exists.
type blobReader struct {
	io.ReadCloser
	sum     store.Sum
	damaged *sync.Map
}

func (r blobReader) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	if errors.Is(err, store.ErrCorrupt) {
		r.damaged.Store(r.sum, true)
	}
	return n, err
}

// PutBlob implements store.Store. If the source's bytes are not the blob's, it
// breaks off before the last of them, so even a server that checks nothing stores nothing.
func (s *Store) PutBlob(ctx context.Context, blob store.Blob, open func() (io.ReadCloser, error)) error {
	if s.readOnly {
		return store.ErrReadOnly
	}
	if _, damaged := s.damaged.Load(blob.Sum); blob.Size > smallBlob && !damaged && s.has(ctx, blob) {
		return nil
	}
	verified := func() (io.ReadCloser, error) {
		source, err := open()
		if err != nil {
			return nil, err
		}
		return blob.Verify(source), nil
	}
	return s.do(ctx, request{method: http.MethodPut, area: blobs, name: store.Key(blob.Sum), size: blob.Size, open: verified}, discard)
}

// has leaves failures for the upload that follows to report.
func (s *Store) has(ctx context.Context, blob store.Blob) bool {
	size := int64(-1)
	err := s.do(ctx, request{method: http.MethodHead, area: blobs, name: store.Key(blob.Sum)}, func(reply *http.Response) error {
		size = reply.ContentLength
		return discard(reply)
	})
	return err == nil && size == blob.Size
}
