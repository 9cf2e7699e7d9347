package relay

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"sync/atomic"
	"syscall"

	"github.com/fsclock/fsclock/cmd/internal/terminal"
	"github.com/fsclock/fsclock/settle/store"
)

// Serve is the whole of the second program, and returns its exit status. It ends
// when its standard input does, and so with settle, however that ends.
func Serve(open func(Remote) (store.Store, error)) int {
	if !slices.Equal(os.Args[1:], []string{protocol}) {
		fmt.Fprintf(os.Stderr, "%s %s: settle starts this program to reach an HTTP remote. Install the two together.\n", Program, terminal.Version())
		return terminal.ExitError
	}
	// A terminal sends these to both programs, and settle decides what they mean.
	signal.Ignore(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	s := &server{open: open}
	s.peer = newPeer(os.Stdout, s.answer)
	if err := s.listen(os.Stdin); err != io.EOF {
		return terminal.Fail(os.Stderr, Program, err, false)
	}
	return 0
}

type server struct {
	*peer
	open  func(Remote) (store.Store, error)
	store atomic.Value // set by connect, which settle sees through before any other call
}

func (s *server) answer(ctx context.Context, data []byte) (io.ReadCloser, error) {
	req, body, err := decodeRequest(data)
	if err != nil {
		return nil, err
	}
	switch remote, _ := s.store.Load().(store.Store); req.Operation {
	case connect:
		return nil, s.connect(body)
	case get:
		entry, err := remote.Get(ctx, req.Key)
		if err != nil {
			return nil, err
		}
		encoded, err := store.Encode(req.Key, entry)
		return io.NopCloser(bytes.NewReader(encoded)), err
	case put:
		entry, err := store.Decode(req.Key, body)
		if err != nil {
			return nil, err
		}
		return nil, remote.Put(ctx, req.Key, entry)
	case openBlob:
		return remote.OpenBlob(ctx, req.Blob)
	case putBlob:
		return nil, remote.PutBlob(ctx, req.Blob, func() (io.ReadCloser, error) {
			return s.ask(ctx, request{Operation: openSource, Source: req.Source}.encode(nil))
		})
	}
	return nil, errGarbled
}

func (s *server) connect(body []byte) error {
	var remote Remote
	if err := json.Unmarshal(body, &remote); err != nil {
		return err
	}
	opened, err := s.open(remote)
	if err == nil {
		s.store.Store(opened)
	}
	return err
}
