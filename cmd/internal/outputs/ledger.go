package outputs

import (
	"encoding/binary"
	"hash/crc32"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/fsclock/fsclock/cmd/internal/wire"
	"github.com/fsclock/fsclock/settle"
)

const (
	ledgerName    = "ledger"
	lockName      = "ledger.lock"
	nextName      = "ledger.next"
	ledgerMagic   = "settle outputs 1\n"
	maxLedgerSize = 1 << 30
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

	mu      sync.Mutex
	held    map[string]holding
	changed []string
}

// lookup returns the holding at path, if it has this content.
func (l *ledger) lookup(path string, content Content) (holding, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.load()
	if held, found := l.held[path]; found && held.Content == content {
		return held, true
	}
	return holding{}, false
}

func (l *ledger) set(path string, held holding) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.load()
	if old, found := l.held[path]; !found || old != held {
		l.held[path] = held
		l.changed = append(l.changed, path)
	}
}

func (l *ledger) forget(path string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.load()
	if _, found := l.held[path]; found {
		delete(l.held, path)
		l.changed = append(l.changed, path)
	}
}

// prune also removes what a killed save left.
func (l *ledger) prune(gone func(path string) bool) {
	unlock := lockBriefly(filepath.Join(l.dir, lockName))
	os.Remove(filepath.Join(l.dir, nextName))
	unlock()
	for path := range l.read() {
		if gone(path) {
			l.forget(path)
		}
	}
}

func (l *ledger) load() {
	if l.held == nil {
		l.held = l.read()
	}
}

func (l *ledger) read() map[string]holding {
	path := filepath.Join(l.dir, ledgerName)
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxLedgerSize {
		return map[string]holding{}
	}
	data, _ := os.ReadFile(path)
	return decodeLedger(data)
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
	merged := l.read()
	for _, path := range l.changed {
		if held, found := l.held[path]; found {
			merged[path] = held
		} else {
			delete(merged, path)
		}
	}
	// The lock lets one name serve, so that killed runs leave no pile. Without the
	// lock two writers may mix, which the checksum turns into an empty ledger.
	next := filepath.Join(l.dir, nextName)
	if err := os.WriteFile(next, encodeLedger(merged), 0o666); err != nil {
		os.Remove(next)
		return err
	}
	return os.Rename(next, filepath.Join(l.dir, ledgerName))
}

func encodeLedger(all map[string]holding) []byte {
	data := binary.AppendUvarint([]byte(ledgerMagic), uint64(len(all)))
	for _, path := range slices.Sorted(maps.Keys(all)) {
		held := all[path]
		data = wire.AppendString(data, path)
		data = appendContent(data, held.Content, held.origin, held.shared)
		data = append(data, held.owner[:]...)
	}
	return seal(data)
}

func seal(data []byte) []byte { return binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data)) }

// decodeLedger takes damage for an empty ledger.
func decodeLedger(data []byte) map[string]holding {
	end := len(data) - crc32.Size
	if end < len(ledgerMagic) || string(data[:len(ledgerMagic)]) != ledgerMagic ||
		binary.BigEndian.Uint32(data[end:]) != crc32.ChecksumIEEE(data[:end]) {
		return map[string]holding{}
	}
	reader := wire.NewReader(data[len(ledgerMagic):end])
	count := reader.Count(minStoredSize)
	all := make(map[string]holding, count)
	for range count {
		path := reader.String()
		var held holding
		held.Content, held.origin, held.shared = readContent(reader)
		reader.Fill(held.owner[:])
		all[path] = held
	}
	if reader.End() != nil {
		clear(all)
	}
	return all
}
