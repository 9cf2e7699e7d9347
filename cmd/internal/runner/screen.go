package runner

import (
	"bufio"
	"io"
	"sync"
)

// screen is settle's stdout and stderr. While there are only replays, it gathers
// stdout into large writes.
type screen struct {
	mu     sync.Mutex
	out    *bufio.Writer
	errors io.Writer
	live   bool
}

func newScreen(stdout, stderr io.Writer) *screen {
	return &screen{out: bufio.NewWriter(stdout), errors: stderr}
}

type (
	screenStdout screen
	screenStderr screen
)

func (s *screen) stdout() io.Writer { return (*screenStdout)(s) }
func (s *screen) stderr() io.Writer { return (*screenStderr)(s) }

func (s *screenStdout) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	count, err := s.out.Write(data)
	if err == nil && s.live {
		err = s.out.Flush()
	}
	return count, err
}

func (s *screenStderr) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.out.Flush() // the error stays, and the last flush reports it
	return s.errors.Write(data)
}

// goLive shows what is held, and holds nothing from now on.
func (s *screen) goLive() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.live = true
	return s.out.Flush()
}
