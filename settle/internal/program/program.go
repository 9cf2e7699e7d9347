// Package program owns the digest of the running executable.
package program

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/fsclock/fsclock/settle"
)

// linuxImage stays the running program even after its file is replaced.
const linuxImage = "/proc/self/exe"

// atStart is the executable's file as the program began. Only Linux can tell later.
var atStart fs.FileInfo

func init() {
	if runtime.GOOS != "linux" {
		if path, err := os.Executable(); err == nil {
			atStart, _ = os.Stat(path)
		}
	}
}

// Digest costs two stats and a look in the index when warm, if that is on the system's own disk.
func Digest(ctx context.Context, index *settle.Index, native bool) ([32]byte, error) {
	if path, err := os.Executable(); err == nil && native {
		if entry, err := index.File(ctx, filepath.ToSlash(path)); err == nil && isRunning(path) {
			return entry.Digest, nil
		}
	}
	return hashRunningImage()
}

// isRunning catches a rebuild under a running program, whose results would
// otherwise be stored as those of the new code.
func isRunning(path string) bool {
	running := atStart
	if running == nil && runtime.GOOS == "linux" {
		running, _ = os.Stat(linuxImage)
	}
	now, err := os.Stat(path)
	// Windows finds out which file it is only when asked, by its path.
	return err == nil && os.SameFile(running, now) && now.Size() == running.Size() && now.ModTime().Equal(running.ModTime())
}

var hashRunningImage = sync.OnceValues(func() ([32]byte, error) {
	if runtime.GOOS == "linux" {
		return hashIfRunning(linuxImage)
	}
	path, err := os.Executable()
	if err != nil {
		return [32]byte{}, err
	}
	return hashIfRunning(path)
})

func hashIfRunning(path string) ([32]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return [32]byte{}, err
	}
	defer file.Close()
	hash := sha256.New()
	if _, err = io.Copy(hash, file); err == nil && !isRunning(path) {
		err = errors.New("its file has been replaced since it started")
	}
	return [32]byte(hash.Sum(nil)), err
}
