// Package mapping changes a file through shared memory.
package mapping

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"sync"

	"github.com/fsclock/fsclock/internal/mmap"
)

// A Mapping is a writable view of a whole file.
type Mapping struct {
	data []byte
	// Each of these acts only the first time.
	unmap, closeFile func() error
	// loaded keeps the compiler from dropping the read in Load.
	loaded byte
}

// Open maps a file that is not empty. If this system or mount cannot, the
// error wraps errors.ErrUnsupported.
func Open(path string) (*Mapping, error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		file.Close()
		return nil, err
	}
	data, unmap, err := mmap.Shared(file.Fd(), int(info.Size()))
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("%w: mapping a file: %w", errors.ErrUnsupported, err)
	}
	return &Mapping{data: data, unmap: sync.OnceValue(unmap), closeFile: sync.OnceValue(file.Close)}, nil
}

// Load reads every byte, which brings the pages in without dirtying them.
func (m *Mapping) Load() error {
	return catchFault(func() {
		for _, b := range m.data {
			m.loaded ^= b
		}
	})
}

// Store writes the first byte.
func (m *Mapping) Store(value byte) error { return m.Overwrite([]byte{value}) }

// Overwrite writes content at the start.
func (m *Mapping) Overwrite(content []byte) error {
	return catchFault(func() { copy(m.data, content) })
}

// CloseFile closes the descriptor and keeps the mapping.
func (m *Mapping) CloseFile() error { return m.closeFile() }

// Close ends the mapping. It may be called again.
func (m *Mapping) Close() error {
	m.data = nil
	return errors.Join(m.unmap(), m.closeFile())
}

// catchFault turns the signal that a full disk raises into an error.
func catchFault(access func()) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = errors.New("a mapped page could not be used; the disk may be full")
		}
	}()
	access()
	return nil
}
