// Package relay lets settle use an HTTP remote through a second program, so that
// settle itself does not link net/http, which would nearly triple its start-up time.
package relay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/fsclock/fsclock/settle/store"
)

const (
	// Program is the name of the second program.
	Program = "settle-remote-http"
	// protocol is its one argument. It changes whenever the messages do.
	protocol = "--protocol=1"

	installAdvice = "install the one that comes with this settle, from the release archive or with 'go install ./cmd/...'"
)

// Store is a [store.Store] that passes each call to the program, which its first call starts.
type Store struct {
	remote Remote

	started sync.Once
	process *exec.Cmd
	peer    *peer
	err     error // why it did not start

	sources    sync.Map // an *upload for each putBlob under way
	lastSource atomic.Uint64
}

// New starts nothing yet.
func New(remote Remote) *Store { return &Store{remote: remote} }

// Close ends the program, if it was started.
func (s *Store) Close() {
	if s.started.Do(func() { s.err = os.ErrClosed }); s.process != nil {
		s.process.Process.Kill()
		s.process.Wait()
	}
}

// findProgram looks beside this program first, since that is the one of its version.
func findProgram() (string, error) {
	if self, err := os.Executable(); err == nil {
		if path, err := exec.LookPath(filepath.Join(filepath.Dir(self), Program)); err == nil {
			return path, nil
		}
	}
	return exec.LookPath(Program)
}

func (s *Store) start() error {
	path, err := findProgram()
	if err != nil {
		return fmt.Errorf("an HTTP remote needs %s, which is neither beside settle nor on PATH: %s", Program, installAdvice)
	}
	process := exec.Command(path, protocol)
	in, inErr := process.StdoutPipe()
	out, outErr := process.StdinPipe()
	if err := errors.Join(inErr, outErr, process.Start()); err != nil {
		return err
	}
	s.process, s.peer = process, newPeer(out, s.openSource)
	go func() {
		err := s.peer.listen(in)
		s.peer.fail(fmt.Errorf("%s stopped answering (%v); if it is of another version, %s", path, err, installAdvice))
		out.Close() // or a send might wait for ever
	}()
	settings, _ := json.Marshal(s.remote) // strings always marshal
	_, err = s.peer.ask(context.Background(), request{Operation: connect}.encode(settings))
	return err
}

func (s *Store) ask(ctx context.Context, req request, body []byte) (io.ReadCloser, error) {
	if s.started.Do(func() { s.err = s.start() }); s.err != nil {
		return nil, s.err
	}
	return s.peer.ask(ctx, req.encode(body))
}

// Get implements store.Store.
func (s *Store) Get(ctx context.Context, key store.Key) (store.Entry, error) {
	reply, err := s.ask(ctx, request{Operation: get, Key: key}, nil)
	if err != nil {
		return store.Entry{}, err
	}
	defer reply.Close()
	encoded, err := io.ReadAll(reply)
	if err != nil {
		return store.Entry{}, err
	}
	return store.Decode(key, encoded)
}

// Put implements store.Store.
func (s *Store) Put(ctx context.Context, key store.Key, entry store.Entry) error {
	encoded, err := store.Encode(key, entry)
	if err == nil {
		_, err = s.ask(ctx, request{Operation: put, Key: key}, encoded)
	}
	return err
}

// OpenBlob implements store.Store. The program verifies the bytes, and only its word ends the stream well.
func (s *Store) OpenBlob(ctx context.Context, blob store.Blob) (io.ReadCloser, error) {
	return s.ask(ctx, request{Operation: openBlob, Blob: blob}, nil)
}

// PutBlob implements store.Store.
func (s *Store) PutBlob(ctx context.Context, blob store.Blob, open func() (io.ReadCloser, error)) error {
	source, u := s.lastSource.Add(1), &upload{open: open}
	s.sources.Store(source, u)
	defer s.sources.Delete(source)
	_, err := s.ask(ctx, request{Operation: putBlob, Blob: blob, Source: source}, nil)
	if own := u.failure.Load(); err != nil && own != nil {
		return *own
	}
	return err
}

// upload keeps its source's error, by which the caller knows that the remote is not at fault.
type upload struct {
	open    func() (io.ReadCloser, error)
	failure atomic.Pointer[error]
}

func (u *upload) note(err error) error {
	if err != nil && err != io.EOF {
		u.failure.Store(&err)
	}
	return err
}

type uploadReader struct {
	io.ReadCloser
	*upload
}

func (r uploadReader) Read(into []byte) (int, error) {
	n, err := r.ReadCloser.Read(into)
	return n, r.note(err)
}

func (s *Store) openSource(_ context.Context, data []byte) (io.ReadCloser, error) {
	req, _, _ := decodeRequest(data) // a garbled one names no source
	found, ok := s.sources.Load(req.Source)
	if !ok {
		return nil, errors.New("the upload is over")
	}
	u := found.(*upload)
	content, err := u.open()
	return uploadReader{content, u}, u.note(err)
}
