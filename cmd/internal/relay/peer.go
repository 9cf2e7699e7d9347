package relay

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"sync"
)

// Each end of the pipes may call the other, many times at once. A call is a
// request, answered by a stream of bytes that ends well or in an error.
type frameKind byte

const (
	// From the caller.
	start frameKind = iota // with the request
	more                   // it has taken a chunk
	stop                   // it wants no more

	// From the other end.
	chunk
	end // with the error, if any
)

const (
	// window is how many chunks may wait for a caller, so that a slow one holds up no other.
	window = 16
	// maxFrame is above the largest entry.
	maxFrame = 128 << 20
)

type header struct {
	Kind frameKind
	Call uint64
	Size uint32
}

type frame struct {
	header
	data []byte
}

// handler answers a request. A nil stream is an empty one.
type handler func(ctx context.Context, request []byte) (io.ReadCloser, error)

// peer is one end of the pipes.
type peer struct {
	handle handler
	// alive ends, with the reason as its cause, when the other end has gone.
	alive context.Context
	fail  context.CancelCauseFunc

	sending sync.Mutex
	out     *bufio.Writer

	mu       sync.Mutex
	lastCall uint64
	calls    map[uint64]chan frame
	answers  map[uint64]*answer
}

func newPeer(out io.Writer, handle handler) *peer {
	p := &peer{handle: handle, out: bufio.NewWriterSize(out, 64<<10), calls: map[uint64]chan frame{}, answers: map[uint64]*answer{}}
	p.alive, p.fail = context.WithCancelCause(context.Background())
	return p
}

// send leaves a failure for listen to find, since the other pipe has then ended too.
func (p *peer) send(kind frameKind, call uint64, data []byte) {
	p.sending.Lock()
	defer p.sending.Unlock()
	binary.Write(p.out, binary.LittleEndian, header{kind, call, uint32(len(data))})
	p.out.Write(data)
	p.out.Flush()
}

var errGarbled = errors.New("a garbled message")

// listen hands out the frames that arrive, and never waits for anything else.
func (p *peer) listen(in io.Reader) error {
	for in := bufio.NewReader(in); ; {
		var f frame
		if err := binary.Read(in, binary.LittleEndian, &f.header); err != nil {
			return err
		}
		if f.Kind > end || f.Size > maxFrame {
			return errGarbled
		}
		f.data = make([]byte, f.Size)
		if _, err := io.ReadFull(in, f.data); err != nil {
			return err
		}
		p.deliver(f)
	}
}

// deliver drops a frame for a call that is over.
func (p *peer) deliver(f frame) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch a, call := p.answers[f.Call], p.calls[f.Call]; {
	case f.Kind == start:
		a = &answer{peer: p, call: f.Call, untaken: make(chan struct{}, window)}
		a.ctx, a.cancel = context.WithCancel(p.alive)
		p.answers[f.Call] = a
		go a.give(f.data)
	case f.Kind == more && a != nil:
		<-a.untaken
	case f.Kind == stop && a != nil:
		a.cancel()
	case f.Kind >= chunk && call != nil:
		if call <- f; f.Kind == end {
			delete(p.calls, f.Call)
		}
	}
}

// answer is the answering end of a call.
type answer struct {
	*peer
	call    uint64
	ctx     context.Context
	cancel  func()
	untaken chan struct{}
}

func (a *answer) give(request []byte) {
	defer a.cancel()
	stream, err := a.handle(a.ctx, request)
	if err == nil && stream != nil {
		_, err = io.Copy(a, stream)
		stream.Close()
	}
	a.send(end, a.call, encodeError(err))
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.answers, a.call)
}

func (a *answer) Write(data []byte) (int, error) {
	select {
	case a.untaken <- struct{}{}:
		a.send(chunk, a.call, data)
		return len(data), nil
	case <-a.ctx.Done():
		return 0, a.ctx.Err()
	}
}

// reply is the calling end of a call.
type reply struct {
	*peer
	call   uint64
	ctx    context.Context
	frames chan frame
	unread []byte
	err    error // io.EOF after a good end
}

// ask makes a call. It fails if the answer does so before its first byte.
func (p *peer) ask(ctx context.Context, request []byte) (io.ReadCloser, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	r := &reply{peer: p, ctx: ctx, frames: make(chan frame, window+1)}
	p.mu.Lock()
	p.lastCall++
	r.call, p.calls[p.lastCall] = p.lastCall, r.frames
	p.mu.Unlock()
	p.send(start, r.call, request)
	if r.await(); r.err != nil && r.err != io.EOF {
		r.Close()
		return nil, r.err
	}
	return r, nil
}

func (r *reply) await() {
	select {
	case f := <-r.frames:
		if f.Kind == end {
			r.err = decodeError(f.data)
			return
		}
		r.unread = f.data
		r.send(more, r.call, nil)
	case <-r.ctx.Done():
		r.err = r.ctx.Err()
	case <-r.alive.Done():
		r.err = context.Cause(r.alive)
	}
}

func (r *reply) Read(into []byte) (int, error) {
	for len(r.unread) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.await()
	}
	n := copy(into, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// Close may be called during a Read, as net/http does with an upload. The end that it brings wakes that Read.
func (r *reply) Close() error {
	r.send(stop, r.call, nil)
	return nil
}
