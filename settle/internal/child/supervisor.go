package child

import (
	"errors"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/fsclock/fsclock/settle/internal/tty"
)

var errStopped = errors.New("stopped by a signal")

// Supervisor runs commands and forwards signals to them. It catches none until
// the first command starts, so a replay pays nothing. The zero value is ready.
type Supervisor struct {
	// Forward catches this process's signals, for good, and passes them on.
	Forward bool

	mu      sync.Mutex
	signals chan os.Signal
	running map[*process]bool
	idle    func()
	stop    os.Signal
	stops   int // how many signals have asked for an end

	// These serve Serial.
	asked   func() // nil without it
	askedBy os.Signal
	left    []*process

	console atomic.Pointer[tty.Console] // the latest
}

// Signal returns the signal that has asked this process to stop, or nil. No
// command starts after one.
func (s *Supervisor) Signal() os.Signal {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stop
}

// Cancel asks the commands to end, as if this process had been asked to.
func (s *Supervisor) Cancel() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stop = syscall.SIGTERM
	s.stops++
	for process := range s.running {
		process.signal(s.stop)
	}
}

func (s *Supervisor) start(command Command, files streams) (*process, error) {
	if !s.listen() {
		return nil, errStopped
	}
	started, err := start(command, files)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running[started] = true
	if s.stop != nil { // it came while the command was starting
		started.signal(s.stop)
	}
	return started, nil
}

// listen reports whether a command may start.
func (s *Supervisor) listen() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running == nil {
		s.running = map[*process]bool{}
	}
	if s.Forward && s.signals == nil {
		s.signals = make(chan os.Signal, 8)
		for _, caught := range forwarded() {
			if !signal.Ignored(caught) { // under nohup, the command inherits that too
				signal.Notify(s.signals, caught)
			}
		}
		go func() {
			for caught := range s.signals {
				s.forward(caught)
			}
		}()
	}
	return s.stop == nil
}

func (s *Supervisor) forward(caught os.Signal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Many programs take a second interrupt to mean "quit without cleaning up".
	hasItAlready := s.stop == nil && fromKeyboard(caught)
	if s.stop = caught; !isMessage(caught) {
		s.stops++
		if s.asked != nil && s.askedBy == nil {
			s.askedBy = caught
			s.asked()
		}
	}
	if len(s.running) == 0 && s.idle != nil {
		s.idle()
	}
	if hasItAlready {
		caught = probe // to know them, before their parents end
	}
	for process := range s.running {
		process.signal(caught)
	}
}

// attend notes the console that Ctrl-Z must put back.
func (s *Supervisor) attend(console *tty.Console) {
	if console != nil && s.Forward && s.console.Swap(console) == nil {
		s.catchSuspend()
	}
}

// outlast waits for all that an ended command started, if they were asked to end
// too. It kills them if this process is asked once more.
func (s *Supervisor) outlast(ended *process) {
	stops := func() int {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.stops
	}
	asked := stops()
	for waited := 0; asked > 0 && ended.signalAll(probe); waited++ {
		time.Sleep(tick >> max(0, 4-waited)) // most end at once, and a restart waits for them
		if stops() > asked {
			ended.signalAll(syscall.SIGKILL)
		} else if waited == patience {
			// What a script starts with & ignores an interrupt, and a process that was being born missed it.
			ended.signalAll(syscall.SIGTERM)
		}
	}
}

func (s *Supervisor) forget(process *process) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if delete(s.running, process); !s.keep(process) {
		process.close()
	}
}
