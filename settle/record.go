package settle

import (
	"bufio"
	"io/fs"
	"math/bits"
	"sort"
	"unsafe"

	"github.com/fsclock/fsclock/settle/internal/digest"
)

// record is all that the index knows of one folder, in the form that it has on
// disk, so that a warm scan decodes and allocates nothing per file:
//
//	header   its size, the number of entries, its era, and a fact about the folder
//	entries  sorted by name: a fact, and where the name ends
//	names    back to back
//	path     the folder's
//
// The folder's fact is Settled if its stamp stands for the list of names, and
// holds the digest of the entries that are not folders. Every fact carries its
// own stamp, so any mix of old and new records is safe. A record is never
// modified once it has been published. Nil is a record with no entries.
type record []byte

const (
	factSize  = stampSize + len(Digest{}) + 2
	kindAt    = factSize - 2
	verdictAt = factSize - 1
	entrySize = factSize + 4

	sizeAt, countAt, listedAt, eraAt, ownFactAt = 0, 4, 8, 9, 33
	headerSize                                  = ownFactAt + factSize
)

// newRecord lays out a record whose entries have these names and nothing else.
func newRecord(path string, count int, name func(i int) string) record {
	size := headerSize + count*entrySize + len(path)
	for i := range count {
		size += len(name(i))
	}
	r := make(record, headerSize+count*entrySize, size)
	le.PutUint32(r[sizeAt:], uint32(size))
	le.PutUint32(r[countAt:], uint32(count))
	for i := range count {
		r = append(r, name(i)...)
		le.PutUint32(r[headerSize+i*entrySize+factSize:], uint32(len(r)))
	}
	return append(r, path...)
}

// cutRecord returns the first record of data, if all its offsets are sound.
func cutRecord(data []byte) (r record, rest []byte, ok bool) {
	if len(data) < headerSize {
		return nil, nil, false
	}
	size, count := uint64(le.Uint32(data[sizeAt:])), uint64(le.Uint32(data[countAt:]))
	end := uint64(headerSize) + count*uint64(entrySize)
	if size > uint64(len(data)) || end > size {
		return nil, nil, false
	}
	r = record(data[:size:size])
	for entries := r[headerSize:end]; len(entries) > 0; entries = entries[entrySize:] {
		next := uint64(le.Uint32(entries[factSize:]))
		if next <= end || Kind(entries[kindAt]) > Special {
			return nil, nil, false
		}
		end = next
	}
	return r, data[size:], end < size
}

func (r record) count() int {
	if r == nil {
		return 0
	}
	return int(le.Uint32(r[countAt:]))
}

// nameStart is where entry i's name begins; for i == count, the path.
func (r record) nameStart(i int) int {
	if i == 0 {
		return headerSize + r.count()*entrySize
	}
	return int(le.Uint32(r[headerSize+i*entrySize-4:]))
}

// name and path share the record's memory. Copy them before they leave the package.
func (r record) name(i int) string { return view(r[r.nameStart(i):r.nameStart(i+1)]) }
func (r record) path() string      { return view(r[r.nameStart(r.count()):]) }

func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func (r record) find(name string) (int, bool) {
	i := sort.Search(r.count(), func(i int) bool { return r.name(i) >= name })
	return i, i < r.count() && r.name(i) == name
}

// has reports whether the folder holds name.
func (r record) has(name string) bool {
	_, found := r.find(name)
	return found
}

func (r record) hasSymlink() bool {
	for i := range r.count() {
		if r.entry(i).kind() == Symlink {
			return true
		}
	}
	return false
}

func (r record) entry(i int) *storedFact { return (*storedFact)(r[headerSize+i*entrySize:]) }
func (r record) own() *storedFact        { return (*storedFact)(r[ownFactAt:]) }

// listed reports whether the entries were ever the folder's whole listing.
func (r record) listed() bool { return r[listedAt] != 0 }
func (r record) setListed()   { r[listedAt] = 1 }

func (r record) era() era {
	return era{int64(le.Uint64(r[eraAt:])), int64(le.Uint64(r[eraAt+8:])), le.Uint64(r[eraAt+16:])}
}

func (r record) setEra(e era) {
	le.PutUint64(r[eraAt:], uint64(e.now))
	le.PutUint64(r[eraAt+8:], uint64(e.origin))
	le.PutUint64(r[eraAt+16:], e.boot)
}

// rewoundBy is era.rewoundBy for the record's era.
func (r record) rewoundBy(now era) rewind {
	if r == nil {
		return rewind{}
	}
	return r.era().rewoundBy(now)
}

// facts visits the folder's own fact and every entry's.
func (r record) facts(yield func(*storedFact) bool) {
	if !yield(r.own()) {
		return
	}
	for i := 0; i < r.count() && yield(r.entry(i)); i++ {
	}
}

// clone returns a copy that may be modified, moved into a later era.
func (r record) clone(now era) record {
	copied := append(record(nil), r...)
	if rewind := r.rewoundBy(now); rewind.happened {
		for stored := range copied.facts {
			stored.set(stored.get(&rewind))
		}
	}
	copied.setEra(now)
	return copied
}

var noStamp [stampSize]byte

// writeTo writes the record without the stamps that are not settled, which prove nothing.
func (r record) writeTo(out *bufio.Writer) {
	written := 0
	for i := -1; i < r.count(); i++ {
		at := max(headerSize+i*entrySize, ownFactAt)
		if (*storedFact)(r[at:]).verdict() != Settled {
			out.Write(r[written:at])
			out.Write(noStamp[:])
			written = at + stampSize
		}
	}
	out.Write(r[written:])
}

// seal brings the digest up to date with the entries.
func (r record) seal(w *digest.Writer) { *r.own().digest() = r.filesDigest(w, nil, false) }

// filesDigest covers the entries that are neither folders nor skipped.
func (r record) filesDigest(w *digest.Writer, skipped bitset, namesOnly bool) Digest {
	w.Buffer = append(w.Buffer, 'f')
	for i := range r.count() {
		if stored := r.entry(i); stored.isLeaf() && !skipped.has(i) {
			mode, digest := stored.mode(), stored.digest()
			if namesOnly {
				mode, digest = 0, new(Digest)
			}
			w.Buffer = appendDigestLine(w.Buffer, r.name(i), tagOf(stored.kind(), mode), digest)
			w.Drain()
		}
	}
	return w.Sum()
}

// storedFact is a fact inside a record.
type storedFact [factSize]byte

func (s *storedFact) kind() Kind              { return Kind(s[kindAt]) }
func (s *storedFact) verdict() Verdict        { return Verdict(s[verdictAt]) }
func (s *storedFact) stamp() *[stampSize]byte { return (*[stampSize]byte)(s[:]) }
func (s *storedFact) mode() fs.FileMode       { return fs.FileMode(le.Uint32(s[stampModeAt:])) }
func (s *storedFact) digest() *Digest         { return (*Digest)(s[stampSize:]) }

// isLeaf reports whether something other than a folder is there.
func (s *storedFact) isLeaf() bool { return s.kind() != Dir && s.kind() != 0 }

// get decodes the fact, unsettled if the clock has since been rewound over it.
func (s *storedFact) get(since *rewind) fact { return s.seen(false).despite(since) }

// seen decodes the fact as a snapshot shows it.
func (s *storedFact) seen(kindOnly bool) fact {
	if kindOnly {
		return fact{kind: s.kind()}
	}
	f := fact{digest: *s.digest(), kind: s.kind(), verdict: s.verdict()}
	f.stamp.decode(s.stamp())
	return f
}

func (s *storedFact) set(f fact) {
	f.stamp.encode(s.stamp())
	*s.digest() = f.digest
	s[kindAt], s[verdictAt] = byte(f.kind), byte(f.verdict)
}

// unsettle stops the stamp from being believed.
func (s *storedFact) unsettle() { s[verdictAt] = byte(Unjudged) }

// bitset is a set of entry numbers. Nil is empty.
type bitset []uint64

func (b bitset) has(i int) bool { return i/64 < len(b) && b[i/64]&(1<<(i%64)) != 0 }

func (b bitset) len() (n int) {
	for _, word := range b {
		n += bits.OnesCount64(word)
	}
	return n
}

// add puts i in a set of numbers below limit.
func (b *bitset) add(i, limit int) {
	if *b == nil {
		*b = make(bitset, (limit+63)/64)
	}
	(*b)[i/64] |= 1 << (i % 64)
}
