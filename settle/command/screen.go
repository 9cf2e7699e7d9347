package command

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
)

// screen is settle's stdout and stderr. While there are only replays, it gathers
// stdout into large writes.
type screen struct {
	mu     sync.Mutex
	out    *bufio.Writer
	errors io.Writer
	began  []fs.FileInfo // of those that are files, before anything was written
	live   bool
}

func newScreen(stdout, stderr io.Writer) *screen {
	stdout, stderr = cmp.Or(stdout, io.Discard), cmp.Or(stderr, io.Discard)
	s := &screen{out: bufio.NewWriter(stdout), errors: stderr}
	for _, stream := range []io.Writer{stdout, stderr} {
		if file, ok := stream.(*os.File); ok {
			if info, err := file.Stat(); err == nil {
				s.began = append(s.began, info)
			}
		}
	}
	return s
}

// redirectPrefix starts the variable that a result asks about if the command looked at such a file.
const redirectPrefix = "(whether the output goes to "

// redirection reports whether path is stdout or stderr, as after ">log", and stands for what it held at first.
func (s *screen) redirection(path string) (held string, isStream bool) {
	named, err := os.Stat(path)
	for _, stream := range s.began {
		if err == nil && os.SameFile(named, stream) {
			if stream.Size() > 0 {
				held = fmt.Sprint(stream.Size(), stream.ModTime().UnixNano())
			}
			return held, true
		}
	}
	return "", false
}

// isRedirectedTo reports whether it is settle that changes path.
func (s *screen) isRedirectedTo(path string) bool {
	_, isStream := s.redirection(path)
	return isStream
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
