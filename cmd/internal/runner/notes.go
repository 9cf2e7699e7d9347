package runner

import (
	"sync"

	"github.com/fsclock/fsclock/cmd/internal/spool"
)

// note is what a worker knows of a job beyond its stored result.
type note struct {
	execution        *execution // nil for a hit
	streams          *spool.Spool
	written, removed int
}

// notes carries them, by file, to the goroutine that reports in path order.
type notes struct {
	mu     sync.Mutex
	byFile map[string]note
}

func (n *notes) set(file string, next note) {
	if rejected := n.take(file); rejected.streams != nil {
		rejected.streams.Discard()
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.byFile == nil {
		n.byFile = map[string]note{}
	}
	n.byFile[file] = next
}

func (n *notes) take(file string) note {
	n.mu.Lock()
	defer n.mu.Unlock()
	taken := n.byFile[file]
	delete(n.byFile, file)
	return taken
}
