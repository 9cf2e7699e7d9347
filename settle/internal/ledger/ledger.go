// Package ledger remembers what each command left among its outputs, and by what
// right, so that its own files can be told from someone else's.
package ledger

import (
	"encoding/binary"
	"hash/fnv"
	"iter"
	"maps"
	"math"
	"slices"
	"sort"
	"sync"

	"github.com/fsclock/fsclock/settle/internal/statefile"
	"github.com/fsclock/fsclock/settle/internal/wire"
)

const ledgers statefile.Hashed = "ledger-"

var ledgerFormat = statefile.Format{Magic: "settle outputs\n", Version: 3, MaxSize: 1 << 30}

// Title is the command's right to a file that it wrote.
type Title uint8

const (
	Foreign Title = iota // it did not write what is there
	Own                  // it created the file where nothing was
	// Extended is own, but a later run added to it, so an older result may not replace it.
	Extended
	// Derived files took the place of someone's, and may be the only copy of their work.
	Derived
)

// IsOwn reports whether the title is Own or Extended, so that a clean removes the file.
func (t Title) IsOwn() bool { return t == Own || t == Extended }

// Deed is what the command last left at a path.
type Deed struct {
	State
	Title Title
	For   Subject
}

// Subject stands for the file of `each` for which a path was written. Two that collide only cost hits.
type Subject uint32

// SubjectOf takes "" for a command that has no files.
func SubjectOf(file string) Subject {
	sum := fnv.New32a()
	sum.Write([]byte(file))
	return Subject(sum.Sum32())
}

// Ledger holds one command's deeds. It speaks of content, so an entry that is
// lost, damaged or out of date can only make a file pass for someone else's.
type Ledger struct {
	folder *statefile.Folder
	name   string

	loading sync.Once
	stored  storedLedger

	grouping  sync.Once
	bySubject []uint64 // each stored entry's subject and then its number, sorted

	mu      sync.RWMutex
	changed map[string]Deed // the zero deed is a path that was forgotten
}

// Open reads nothing yet.
func Open(folder *statefile.Folder, command string) *Ledger {
	return &Ledger{folder: folder, name: ledgers.Name(command)}
}

func (l *Ledger) at(path string) Deed {
	l.mu.RLock()
	held, changed := l.changed[path]
	l.mu.RUnlock()
	if changed {
		return held
	}
	l.load()
	return l.stored.at(path)
}

func (l *Ledger) load() { l.loading.Do(func() { l.stored = readLedger(l.folder, l.name) }) }

// Title is Foreign unless the file is as the command left it.
func (l *Ledger) Title(path string, state State) Title {
	if held := l.at(path); held.State == state {
		return held.Title
	}
	return Foreign
}

// LastTitle is the title to what the command last left at a path, whatever is there now.
func (l *Ledger) LastTitle(path string) Title { return l.at(path).Title }

// Has reports whether the command has left anything at a path.
func (l *Ledger) Has(path string) bool { return l.at(path) != Deed{} }

// Paths returns those for which Has is true, sorted.
func (l *Ledger) Paths() []string {
	l.load()
	l.mu.RLock()
	paths := slices.Collect(maps.Keys(l.changed))
	l.mu.RUnlock()
	for path := range l.stored.all {
		paths = append(paths, path)
	}
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool { return !l.Has(path) })
}

// WasEmpty reports whether earlier processes entered nothing.
func (l *Ledger) WasEmpty() bool {
	l.load()
	return len(l.stored.entries) == 0
}

// WrittenFor yields, sorted, the paths that earlier processes entered for a subject.
func (l *Ledger) WrittenFor(subject Subject) iter.Seq[string] {
	l.grouping.Do(func() {
		l.load()
		l.bySubject = make([]uint64, len(l.stored.entries))
		for i := range l.bySubject {
			_, held := readDeed(l.stored.entry(i))
			l.bySubject[i] = uint64(held.For)<<32 | uint64(i)
		}
		slices.Sort(l.bySubject)
	})
	return func(yield func(string) bool) {
		first, _ := slices.BinarySearch(l.bySubject, uint64(subject)<<32)
		for _, found := range l.bySubject[first:] {
			if Subject(found>>32) != subject || !yield(string(l.stored.entry(int(uint32(found))).Bytes())) {
				return
			}
		}
	}
}

// Set enters a deed. The zero Deed forgets the path.
func (l *Ledger) Set(path string, held Deed) {
	if held.Title == Foreign {
		held = Deed{}
	}
	if l.at(path) == held {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.changed == nil {
		l.changed = map[string]Deed{}
	}
	l.changed[path] = held
}

// Save lays this process's changes over what others have saved meanwhile.
func (l *Ledger) Save() error {
	if len(l.changed) == 0 {
		return nil
	}
	payload, count := readLedger(l.folder, l.name).with(l.changed)
	if count == 0 {
		return l.folder.Remove(l.name)
	}
	return l.folder.WriteBytes(l.name, ledgerFormat, payload)
}

// Prune forgets the paths that are gone, in every ledger of the folder.
func Prune(folder *statefile.Folder, gone func(path string) bool) {
	folder.Sweep()
	for _, name := range folder.Names(ledgers.Has) {
		l := Ledger{folder: folder, name: name}
		for path := range readLedger(folder, name).all {
			if gone(path) {
				l.Set(path, Deed{})
			}
		}
		l.Save() // a ledger that stays is only out of date
	}
}

// storedLedger is a ledger's payload, searched in place.
type storedLedger struct {
	data    []byte
	entries []uint32 // where each starts, in order of path
}

// readLedger takes damage for an empty ledger.
func readLedger(folder *statefile.Folder, name string) storedLedger {
	payload, err := folder.Read(name, ledgerFormat)
	if err != nil {
		return storedLedger{}
	}
	return decodeLedger(payload.Bytes)
}

func decodeLedger(data []byte) storedLedger {
	reader := wire.NewReader(data)
	stored := storedLedger{data, make([]uint32, reader.Count(MinStateSize))}
	for i := range stored.entries {
		stored.entries[i] = uint32(len(data) - reader.Left())
		readDeed(reader)
	}
	if reader.End() != nil {
		return storedLedger{}
	}
	return stored
}

func readDeed(reader *wire.Reader) (path []byte, held Deed) {
	return reader.Bytes(), Deed{ReadState(reader), Title(reader.Uint(uint64(Derived))), Subject(reader.Uint(math.MaxUint32))}
}

func (s storedLedger) entry(i int) *wire.Reader { return wire.NewReader(s.data[s.entries[i]:]) }

func (s storedLedger) at(path string) Deed {
	if i := sort.Search(len(s.entries), func(i int) bool { return string(s.entry(i).Bytes()) >= path }); i < len(s.entries) {
		if found, held := readDeed(s.entry(i)); string(found) == path {
			return held
		}
	}
	return Deed{}
}

func (s storedLedger) all(yield func(path string, held Deed) bool) {
	for i := range s.entries {
		if path, held := readDeed(s.entry(i)); !yield(string(path), held) {
			return
		}
	}
}

// with returns the payload that has these changes too.
func (s storedLedger) with(changed map[string]Deed) (payload []byte, count uint64) {
	var entries []byte
	add := func(path string, held Deed) {
		if held != (Deed{}) {
			entries = append(AppendState(wire.AppendString(entries, path), held.State), byte(held.Title))
			entries = binary.AppendUvarint(entries, uint64(held.For))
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
	return append(binary.AppendUvarint(nil, count), entries...), count
}
