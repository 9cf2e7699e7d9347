package watchserver

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/inner"
	"github.com/fsclock/fsclock/settle/internal/live"
)

const (
	// maxViews is how many selections stay watched. The one asked about longest ago gives way.
	maxViews = 16
	// The index is saved, for those who scan for themselves, once no one has asked for this long.
	saveAfter = 2 * time.Second
)

var errDeclined = errors.New("the client must scan for itself")

// server works on one goroutine, so a query sees every watch that fired before it came.
type server struct {
	ix      *settle.Index
	watches *live.Set
	views   []*view // the latest first
}

// Serve answers queries about the Index's root until ctx is done, and then returns nil.
// It fails if the root has a server already, or once the root or the socket is removed.
func Serve(ctx context.Context, ix *settle.Index, opts Options) error {
	scanner := inner.Of(ix)
	if !mayShare(scanner) {
		return errors.New("there is nothing to serve with the cache off")
	}
	watches, err := live.NewSet(scanner.Disk)
	if err != nil {
		return err
	}
	defer watches.Close()
	watches.Budget = opts.MaxWatches
	l, err := claim(scanner.State)
	if err != nil {
		return err
	}
	defer l.close()

	s := &server{ix: ix, watches: watches}
	defer ix.Save() // a failure costs only speed
	first := s.viewOf(opts.Selection)
	if _, err := first.live.Scan(ctx); ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	inner.Of(first.live).Tend(ctx)
	ix.Save()
	if err := l.listen(); err != nil {
		return err
	}
	if opts.Ready != nil {
		opts.Ready(watches.Len(), watches.Full())
	}

	serving, end := context.WithCancelCause(ctx)
	var helpers sync.WaitGroup
	defer helpers.Wait()
	helpers.Go(func() {
		end(l.outlive(serving, scanner.Root))
		l.interrupt()
	})
	for serving.Err() == nil {
		if c, err := s.await(serving, l); err != nil {
			end(err)
		} else if answer, err := s.answer(serving, c); err != nil {
			c.close()
		} else {
			send := func() {
				defer c.close()
				c.send(answer.encode(), answerWithin)
			}
			if len(answer.Entries)+len(answer.Changes)+len(answer.Unmatched)+len(answer.reached.paths) <= 8 {
				send() // it fits in the socket, and waking a goroutine would take longer
			} else {
				helpers.Go(send) // a slow client must not hold up the next
			}
		}
	}
	if ctx.Err() != nil {
		return nil
	}
	return context.Cause(serving)
}

// await sees to the watches until a client comes.
func (s *server) await(ctx context.Context, l *listener) (c connection, err error) {
	idle, wake := context.WithCancel(ctx)
	accepted := make(chan struct{})
	go func() {
		c, err = l.accept()
		wake()
		close(accepted)
	}()
	for _, v := range s.views {
		v.asked = v.asked && !inner.Of(v.live).Tend(idle)
	}
	defer time.AfterFunc(saveAfter, func() { s.ix.Save() }).Stop() // apart, since it can take longer than a client waits
	s.watches.Idle(idle)
	<-accepted
	return c, err
}

func (s *server) answer(ctx context.Context, c connection) (*reply, error) {
	message, err := c.receive(acceptWithin)
	if err != nil {
		return nil, err
	}
	r, err := decodeRequest(message)
	if err != nil {
		return nil, err
	}
	if terms, err := termsOf(inner.Of(s.ix), r.Selection); err != nil || terms != r.terms {
		return nil, errDeclined
	}
	if err := c.send(nil, acceptWithin); err != nil { // it has stopped waiting
		return nil, err
	}
	return s.viewOf(r.Selection).answer(ctx, s.ix, r)
}

func (s *server) viewOf(sel settle.Selection) *view {
	if len(sel.Paths) == 0 { // so that sum and status share a view
		sel.AllowMissing = false
	}
	key := string(appendSelection(nil, sel))
	var v *view
	if i := slices.IndexFunc(s.views, func(v *view) bool { return v.key == key }); i >= 0 {
		v = s.views[i]
		s.views = slices.Delete(s.views, i, i+1)
	} else {
		v = &view{key: key, live: s.ix.Live(sel)}
		inner.Of(v.live).Join(s.watches)
	}
	if s.views = slices.Insert(s.views, 0, v); len(s.views) > maxViews {
		s.views[maxViews].live.Close()
		s.views = slices.Delete(s.views, maxViews, maxViews+1)
	}
	return v
}
