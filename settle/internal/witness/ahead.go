package witness

import (
	"github.com/fsclock/fsclock/settle/internal/question"
	"github.com/fsclock/fsclock/settle/trace"
)

// worthReadingAhead is a size that takes longer to hash than to hand over.
const worthReadingAhead = 128 << 10

// ReadAhead has the index learn of the large files that a run reads, while it runs. Hear
// then needs only their stamps, where a new toolchain would cost a tenth of a second.
// The feed is nil if none can be had. Call stop once the run has ended.
func ReadAhead(asker *question.Asker, places *Places) (feed *trace.Feed, stop func()) {
	feed, err := trace.NewFeed()
	if err != nil {
		return nil, func() {}
	}
	ended, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		defer feed.Close()
		for {
			select {
			case <-ended:
				return
			case <-feed.Ready():
			}
			for _, path := range feed.Take() {
				select {
				case <-ended: // Hear does the rest on every core
					return
				default:
				}
				if a := (access{Path: &path}); a.wasRead() && !a.Written() && a.Before.Size >= worthReadingAhead && !places.Waives(a.Name) {
					_, _ = asker.LookAt(question.ReadEntry, a.Name) // Hear meets any failure again
				}
			}
		}
	}()
	return feed, func() {
		close(ended)
		<-stopped
	}
}
