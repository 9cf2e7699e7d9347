package outputs

import (
	"encoding/binary"
	"hash/crc32"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sort"

	"github.com/fsclock/fsclock/cmd/internal/wire"
)

const (
	ledgerMagic   = "settle outputs 1\n"
	maxLedgerSize = 1 << 30
)

// storedLedger is the ledger's file, searched in place.
type storedLedger struct {
	data    []byte
	entries []uint32 // where each starts, in order of path
}

func readLedger(dir string) storedLedger {
	path := filepath.Join(dir, ledgerName)
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxLedgerSize {
		return storedLedger{}
	}
	data, _ := os.ReadFile(path)
	return decodeLedger(data)
}

// decodeLedger takes damage for an empty ledger.
func decodeLedger(data []byte) storedLedger {
	end := len(data) - crc32.Size
	if end < len(ledgerMagic) || string(data[:len(ledgerMagic)]) != ledgerMagic ||
		binary.BigEndian.Uint32(data[end:]) != crc32.ChecksumIEEE(data[:end]) {
		return storedLedger{}
	}
	reader := wire.NewReader(data[len(ledgerMagic):end])
	stored := storedLedger{data, make([]uint32, reader.Count(minStoredSize))}
	for i := range stored.entries {
		stored.entries[i] = uint32(end - reader.Left())
		readHolding(reader)
	}
	if reader.End() != nil {
		return storedLedger{}
	}
	return stored
}

func readHolding(reader *wire.Reader) (path []byte, held holding) {
	path = reader.Bytes()
	held.Content, held.origin, held.shared = readContent(reader)
	reader.Fill(held.owner[:])
	return path, held
}

func (s storedLedger) entry(i int) *wire.Reader { return wire.NewReader(s.data[s.entries[i]:]) }

// at returns the zero holding if there is none.
func (s storedLedger) at(path string) holding {
	if i := sort.Search(len(s.entries), func(i int) bool { return string(s.entry(i).Bytes()) >= path }); i < len(s.entries) {
		if found, held := readHolding(s.entry(i)); string(found) == path {
			return held
		}
	}
	return holding{}
}

func (s storedLedger) all(yield func(path string, held holding) bool) {
	for i := range s.entries {
		if path, held := readHolding(s.entry(i)); !yield(string(path), held) {
			return
		}
	}
}

// with returns the file that has these changes too.
func (s storedLedger) with(changed map[string]holding) []byte {
	var entries []byte
	var count uint64
	add := func(path string, held holding) {
		if held != (holding{}) {
			entries = appendContent(wire.AppendString(entries, path), held.Content, held.origin, held.shared)
			entries = append(entries, held.owner[:]...)
			count++
		}
	}
	waiting := slices.Sorted(maps.Keys(changed))
	for path, held := range s.all {
		for ; len(waiting) > 0 && waiting[0] < path; waiting = waiting[1:] {
			add(waiting[0], changed[waiting[0]])
		}
		if _, replaced := changed[path]; !replaced {
			add(path, held)
		}
	}
	for _, path := range waiting {
		add(path, changed[path])
	}
	return seal(append(binary.AppendUvarint([]byte(ledgerMagic), count), entries...))
}

func seal(data []byte) []byte { return binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data)) }
