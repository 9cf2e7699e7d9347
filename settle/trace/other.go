//go:build !linux || !(amd64 || arm64)

package trace

import "syscall"

type running struct{}

func available() error { return &UnavailableError{Obstacle: OtherSystem} }

func inherited() []int      { return nil }
func kernelRelease() string { return "" }

func start(*Command) (*Process, error)         { return nil, available() }
func (running) signal(syscall.Signal) error    { return available() }
func (running) signalAll(syscall.Signal) error { return available() }
func (running) wait() (Status, *Report, error) { return Status{}, nil, available() }

type feed struct{ ready chan struct{} }

func (feed) open() error  { return available() }
func (feed) take() []Path { return nil }
func (feed) close() error { return nil }
