//go:build linux || darwin || windows

package disk

import "github.com/fsclock/fsclock/internal/mmap"

// storeMapped is MappedStorer.StoreMapped for a descriptor or handle.
func storeMapped(fd uintptr, pause func() error) error {
	page, unmap, err := mmap.Shared(fd, 1)
	if err != nil {
		return err
	}
	defer unmap()
	loaded := page[0]
	if err := pause(); err != nil {
		return err
	}
	page[0] = loaded + 1
	return pause()
}
