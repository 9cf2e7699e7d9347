package child

import (
	"syscall"
	"time"
)

// Serial readies the Supervisor to run one command after another for as long as this
// process lives. It catches signals from now on, and keeps track of what a command
// leaves running. It calls asked, once, when a signal asks this process to stop.
func (s *Supervisor) Serial(asked func()) {
	s.asked = asked
	s.listen()
}

// OnIdle has idle called for a signal that finds no command running.
func (s *Supervisor) OnIdle(idle func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = idle
}

// Resume lets commands start again after Cancel, unless this process was asked to stop.
func (s *Supervisor) Resume() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stop = s.askedBy; s.stop == nil {
		s.stops = 0
	}
}

// Kill kills the commands, and all that they started.
func (s *Supervisor) Kill() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for process := range s.running {
		process.signalAll(syscall.SIGKILL)
	}
}

// keep is called under the lock, and reports whether an ended command has left something running.
func (s *Supervisor) keep(ended *process) bool {
	if s.asked == nil || !ended.signalAll(probe) {
		return false
	}
	s.left = append(s.left, ended)
	if ended.traced == nil {
		// These are known by their IDs, which others may get once they have ended. So keep looking.
		ended.family.forgetOutputs()
		go func() {
			for ended.signalAll(probe) {
				time.Sleep(time.Second)
			}
		}()
	}
	return true
}

// EndLeftovers ends what commands have left running, and kills what takes longer than grace.
func (s *Supervisor) EndLeftovers(grace time.Duration) {
	s.mu.Lock()
	left := s.left
	s.left = nil
	s.mu.Unlock()
	for _, ended := range left {
		for began, send := time.Now(), syscall.SIGTERM; ended.signalAll(send) && send != syscall.SIGKILL; {
			time.Sleep(tick / 10)
			if send = probe; time.Since(began) > grace {
				send = syscall.SIGKILL
			}
		}
		ended.close()
	}
}
