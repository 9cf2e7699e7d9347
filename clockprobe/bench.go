package clockprobe

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/spf13/afero"

	"github.com/fsclock/fsclock/clockprobe/internal/mapping"
	"github.com/fsclock/fsclock/settle"
)

// A bench is an empty folder to write in and the clocks beside it. Tests build
// one on a simulated filesystem, whose truth is known.
type bench struct {
	fs         afero.Fs
	dir        string
	stamper    *settle.Stamper
	now        func() time.Time
	coarse     func() time.Time
	statedTick time.Duration
	pause      func(time.Duration)
	mapFile    func(path string) (mappedFile, error)
}

type mappedFile interface {
	Load() error
	Store(value byte) error
	Close() error
}

func realBench(dir string) *bench {
	return &bench{
		fs:         afero.NewOsFs(),
		dir:        filepath.ToSlash(dir),
		stamper:    new(settle.Stamper),
		now:        func() time.Time { return time.Now().Round(0) },
		coarse:     coarseNow,
		statedTick: coarseTick(),
		pause:      pause,
		mapFile:    func(path string) (mappedFile, error) { return mapping.Open(path) },
	}
}

// pause spins through short waits, which a sleep would stretch to a whole tick.
func pause(d time.Duration) {
	if d >= time.Millisecond {
		time.Sleep(d)
		return
	}
	for start := time.Now(); time.Since(start) < d; {
		runtime.Gosched()
	}
}

func (b *bench) path(name string) string {
	return b.dir + "/" + name
}

func (b *bench) stat(name string) (settle.Stat, error) {
	return b.stamper.Stat(b.path(name))
}

// write puts one byte at the start of a file, which it creates if need be.
func (b *bench) write(name string) error {
	file, err := b.fs.OpenFile(b.path(name), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write([]byte{'x'})
	return cmp.Or(err, file.Close())
}

func (b *bench) setTime(name string, mtime time.Time) error {
	return b.fs.Chtimes(b.path(name), mtime, mtime)
}

func (b *bench) rename(oldName, newName string) error {
	return b.fs.Rename(b.path(oldName), b.path(newName))
}

func (b *bench) remove(name string) error {
	return b.fs.Remove(b.path(name))
}

func (b *bench) mkdirWithFile(name string) error {
	return errors.Join(b.fs.Mkdir(b.path(name), 0o700), b.write(name+"/entry"))
}
