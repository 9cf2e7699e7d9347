package outputs

import (
	"os"
	"path/filepath"
	"sync"

	"github.com/fsclock/fsclock/settle"
)

const (
	ledgerName = "ledger"
	lockName   = "ledger.lock"
	nextName   = "ledger.next"
)

// owner tells commands apart.
type owner [8]byte

// holding is what settle last left at a path.
type holding struct {
	Content
	origin settle.Digest
	owner  owner
	// shared is set if the owner wrote among files that were not its own. Then
	// other commands write there too, and none may delete this as a leftover.
	shared bool
}

// ledger maps paths to holdings. It speaks of content, so an entry that is lost,
// damaged or out of date can only make a restore give way to the command.
type ledger struct {
	dir string

	loading sync.Once
	stored  storedLedger

	mu      sync.RWMutex
	changed map[string]holding // the zero holding is a path that was forgotten
}

// at returns the zero holding if there is none.
func (l *ledger) at(path string) holding {
	l.mu.RLock()
	held, changed := l.changed[path]
	l.mu.RUnlock()
	if changed {
		return held
	}
	return l.load().at(path)
}

func (l *ledger) load() storedLedger {
	l.loading.Do(func() { l.stored = readLedger(l.dir) })
	return l.stored
}

// lookup returns the holding at path, if it has this content.
func (l *ledger) lookup(path string, content Content) (holding, bool) {
	if held := l.at(path); held != (holding{}) && held.Content == content {
		return held, true
	}
	return holding{}, false
}

func (l *ledger) set(path string, held holding) {
	if l.at(path) == held {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.changed == nil {
		l.changed = map[string]holding{}
	}
	l.changed[path] = held
}

func (l *ledger) forget(path string) { l.set(path, holding{}) }

// prune also removes what a killed save left.
func (l *ledger) prune(gone func(path string) bool) {
	unlock := lockBriefly(filepath.Join(l.dir, lockName))
	os.Remove(filepath.Join(l.dir, nextName))
	unlock()
	for path := range l.load().all {
		if gone(path) {
			l.forget(path)
		}
	}
}

// save lays this run's changes over what other runs have saved meanwhile.
func (l *ledger) save() error {
	if len(l.changed) == 0 {
		return nil
	}
	if err := os.MkdirAll(l.dir, 0o777); err != nil {
		return err
	}
	defer lockBriefly(filepath.Join(l.dir, lockName))()
	// The lock lets one name serve, so that killed runs leave no pile. Without the
	// lock two writers may mix, which the checksum turns into an empty ledger.
	next := filepath.Join(l.dir, nextName)
	if err := os.WriteFile(next, readLedger(l.dir).with(l.changed), 0o666); err != nil {
		os.Remove(next)
		return err
	}
	return os.Rename(next, filepath.Join(l.dir, ledgerName))
}
