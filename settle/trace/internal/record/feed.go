//go:build linux && (amd64 || arm64)

package record

import (
	"io"
	"time"

	"github.com/fsclock/fsclock/settle/trace/internal/wire"
)

// feedDelay gathers the looks of a busy command into few messages.
const feedDelay = 10 * time.Millisecond

// A feed tells the caller of paths while the command runs.
type feed struct {
	to      io.Writer
	pending []*node
}

// Feed has each path sent to w as its use grows.
func (r *Recorder) Feed(w io.Writer) { r.feed.to = w }

// tell queues a node, if there is news of it, or may be: a look at a file that was built on may be its first read.
func (r *Recorder) tell(n *node, news bool) {
	if r.feed.to == nil || n.special || !news && (n.use|n.later)&(wire.BuiltOn|wire.Read|wire.Executed) != wire.BuiltOn {
		return
	}
	if r.feed.pending = append(r.feed.pending, n); len(r.feed.pending) == 1 {
		time.AfterFunc(feedDelay, func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.flushFeed()
		})
	}
}

// tellChange does not wait, or the caller might see the change and take it for someone else's.
func (r *Recorder) tellChange(n *node, first bool) {
	r.tell(n, first || n.use&(wire.Read|wire.Executed|wire.Listed) != 0)
	r.flushFeed()
}

func (r *Recorder) flushFeed() {
	if len(r.feed.pending) == 0 {
		return
	}
	var w wire.Writer
	for _, n := range r.feed.pending {
		if n.use&(wire.BuiltOn|wire.Appended) == wire.BuiltOn {
			n.use |= n.later & (wire.Read | wire.Executed) // as judge would, at the end
		}
		writeNode(&w, n, &n.before)
	}
	w.End()
	if r.feed.pending = nil; w.Send(r.feed.to) != nil {
		r.feed.to = nil
	}
}
