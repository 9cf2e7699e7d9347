package disk

import (
	"context"
	"hash/fnv"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// host is the part of FS that every real operating system shares.
type host struct{}

func (host) Abs(path string) (string, error) {
	abs, err := filepath.Abs(path)
	return filepath.ToSlash(abs), err
}

func (host) Env() Env {
	cacheDir, _ := os.UserCacheDir() // having none is a normal outcome
	return Env{
		StateDir: filepath.ToSlash(os.Getenv("SETTLE_DIR")),
		CacheDir: filepath.ToSlash(cacheDir),
		TempDir:  filepath.ToSlash(os.TempDir()),
		User:     os.Geteuid(),
	}
}

func (host) Clock() Clock { return Clock{Now: time.Now().Round(0)} }

func (host) Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// DirtyFor is twice the 30 s interval at which Unix systems customarily sync.
func (host) DirtyFor() time.Duration { return time.Minute }

// Fingerprint reduces the parts of an identity to a number that is never zero.
func Fingerprint(parts ...string) uint64 {
	hash := fnv.New64a()
	for _, part := range parts {
		hash.Write([]byte(part))
		hash.Write([]byte{0})
	}
	return max(hash.Sum64(), 1)
}

// IsAbs reports whether path starts at a filesystem's root or names a volume.
func IsAbs(path string) bool {
	return strings.HasPrefix(path, "/") || filepath.VolumeName(path) != ""
}

// Join puts name below dir. Unlike path.Join it keeps "..", which a symlink
// before it gives another meaning.
func Join(dir, name string) string {
	switch {
	case dir == "." || IsAbs(name):
		return name
	case name == ".":
		return dir
	case strings.HasSuffix(dir, "/"):
		return dir + name
	}
	return dir + "/" + name
}

// Split parts a path into its directory and last name, cleaning neither.
func Split(path string) (dir, name string) {
	slash := strings.LastIndexByte(path, '/')
	switch {
	case slash < 0:
		return ".", path
	case slash == len(filepath.VolumeName(path)):
		return path[:slash+1], path[slash+1:]
	}
	return path[:slash], path[slash+1:]
}
