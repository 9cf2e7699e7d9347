package outputs

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	claimPrefix = "claim-"
	// lockPatience bounds the wait for a lock that is only ever held for a moment,
	// in case its holder has been suspended.
	lockPatience = time.Second
)

// claim detects another settle process writing the same outputs, whose
// half-written files must not be stored. Nobody waits for a command to end, so
// nested runs cannot deadlock.
//
// Each writer holds a shared lock on one file, and appends a byte to it before it
// writes any output. It was alone if it could first lock the file exclusively, and
// at the end its byte is the only one.
type claim struct {
	file  *os.File
	first bool
}

func (s Set) claim() claim {
	sum := sha256.Sum256([]byte(strings.Join(slices.Sorted(slices.Values(s.globs)), "\x00")))
	path := filepath.Join(s.tree.ledger.dir, claimPrefix+hex.EncodeToString(sum[:8]))
	for {
		file, err := openLock(path)
		if err != nil && os.MkdirAll(s.tree.ledger.dir, 0o777) == nil {
			file, err = openLock(path)
		}
		if err != nil {
			return claim{} // without a state folder nobody stores anything
		}
		first := tryLock(file, exclusive)
		if first {
			// On ext4 a truncated file is flushed when it closes, which doubled the cost of a restore.
			if info, err := file.Stat(); err != nil || info.Size() > 0 {
				os.Truncate(path, 0)
			}
			unlock(file)
		}
		waitForLock(file, shared)
		if !wasRemoved(file) {
			file.Write([]byte{0})
			return claim{file, first}
		}
		file.Close()
	}
}

func (c claim) alone() bool {
	if c.file == nil {
		return true
	}
	info, err := c.file.Stat()
	return c.first && err == nil && info.Size() <= 1 // a full disk may refuse the byte
}

func (c claim) release() {
	if c.file != nil {
		unlock(c.file)
		closeAndRemoveIfIdle(c.file)
	}
}

func sweepClaims(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), claimPrefix) {
			continue
		}
		if file, err := openLock(filepath.Join(dir, entry.Name())); err == nil {
			closeAndRemoveIfIdle(file)
		}
	}
}

// lockBriefly takes an exclusive lock if it can, and returns its release.
func lockBriefly(path string) func() {
	file, err := openLock(path)
	if err != nil {
		return func() {}
	}
	waitForLock(file, exclusive)
	return func() {
		unlock(file)
		file.Close()
	}
}

func openLock(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666)
}

func waitForLock(file *os.File, mode lockMode) {
	deadline := time.Now().Add(lockPatience)
	for !tryLock(file, mode) && time.Now().Before(deadline) {
		time.Sleep(time.Millisecond)
	}
}
