package index

import (
	"bufio"
	"io/fs"
	"math/bits"
	"sort"
	"unsafe"

	"github.com/fsclock/fsclock/settle/internal/digest"
)

// Record is all that the index knows of one folder, in the form that it has on
// disk, so that a warm scan decodes and allocates nothing per file:
//
//	header   its size, the number of entries, its era, and a finding about the folder
//	entries  sorted by name: a finding, and where the name ends
//	names    back to back
//	path     the folder's
//
// The folder's finding is Settled if its stamp stands for the list of names, and
// holds the digest of the entries that are not folders. Every finding carries its
// own stamp, so any mix of old and new records is safe. A record is never
// modified once it has been published. Nil is a record with no entries.
type Record []byte

const (
	findingSize = StampSize + len(Digest{}) + 2
	kindAt      = findingSize - 2
	verdictAt   = findingSize - 1
	entrySize   = findingSize + 4

	sizeAt, countAt, listedAt, eraAt, ownAt = 0, 4, 8, 9, 33
	headerSize                              = ownAt + findingSize
)

// newRecord lays out a record whose entries have these names and nothing else.
func newRecord(path string, count int, name func(i int) string) Record {
	size := headerSize + count*entrySize + len(path)
	for i := range count {
		size += len(name(i))
	}
	r := make(Record, headerSize+count*entrySize, size)
	le.PutUint32(r[sizeAt:], uint32(size))
	le.PutUint32(r[countAt:], uint32(count))
	for i := range count {
		r = append(r, name(i)...)
		le.PutUint32(r[headerSize+i*entrySize+findingSize:], uint32(len(r)))
	}
	return append(r, path...)
}

// cutRecord returns the first record of data, if all its offsets are sound.
func cutRecord(data []byte) (r Record, rest []byte, ok bool) {
	if len(data) < headerSize {
		return nil, nil, false
	}
	size, count := uint64(le.Uint32(data[sizeAt:])), uint64(le.Uint32(data[countAt:]))
	end := uint64(headerSize) + count*uint64(entrySize)
	if size > uint64(len(data)) || end > size {
		return nil, nil, false
	}
	r = Record(data[:size:size])
	for entries := r[headerSize:end]; len(entries) > 0; entries = entries[entrySize:] {
		next := uint64(le.Uint32(entries[findingSize:]))
		if next <= end || Kind(entries[kindAt]) > Special {
			return nil, nil, false
		}
		end = next
	}
	return r, data[size:], end < size
}

func (r Record) Len() int {
	if r == nil {
		return 0
	}
	return int(le.Uint32(r[countAt:]))
}

// nameStart is where entry i's name begins; for i == count, the path.
func (r Record) nameStart(i int) int {
	if i == 0 {
		return headerSize + r.Len()*entrySize
	}
	return int(le.Uint32(r[headerSize+i*entrySize-4:]))
}

// Name and Path share the record's memory, and so keep all of it alive.
func (r Record) Name(i int) string { return View(r[r.nameStart(i):r.nameStart(i+1)]) }
func (r Record) Path() string      { return View(r[r.nameStart(r.Len()):]) }

// View returns bytes as a string, with no copy. They must not change while it is in use.
func View(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func (r Record) Find(name string) (int, bool) {
	i := sort.Search(r.Len(), func(i int) bool { return r.Name(i) >= name })
	return i, i < r.Len() && r.Name(i) == name
}

// Has reports whether the folder holds name.
func (r Record) Has(name string) bool {
	_, found := r.Find(name)
	return found
}

// Same reports whether two records are one and the same. As a published record
// never changes, that shows their findings equal without comparing them.
func (r Record) Same(other Record) bool { return unsafe.SliceData(r) == unsafe.SliceData(other) }

func (r Record) HasSymlink() bool {
	for i := range r.Len() {
		if r.Entry(i).Kind() == Symlink {
			return true
		}
	}
	return false
}

func (r Record) Entry(i int) *Stored { return (*Stored)(r[headerSize+i*entrySize:]) }
func (r Record) Own() *Stored        { return (*Stored)(r[ownAt:]) }

// listed reports whether the entries were ever the folder's whole listing.
func (r Record) listed() bool { return r[listedAt] != 0 }
func (r Record) setListed()   { r[listedAt] = 1 }

func (r Record) Era() Era {
	return Era{int64(le.Uint64(r[eraAt:])), int64(le.Uint64(r[eraAt+8:])), le.Uint64(r[eraAt+16:])}
}

func (r Record) setEra(e Era) {
	le.PutUint64(r[eraAt:], uint64(e.Now))
	le.PutUint64(r[eraAt+8:], uint64(e.Origin))
	le.PutUint64(r[eraAt+16:], e.Boot)
}

// Findings visits the folder's own finding and every entry's.
func (r Record) Findings(yield func(*Stored) bool) {
	if !yield(r.Own()) {
		return
	}
	for i := 0; i < r.Len() && yield(r.Entry(i)); i++ {
	}
}

// Clone returns a copy that may be modified, moved into a later era.
func (r Record) Clone(now Era, since Rewind) Record {
	copied := append(Record(nil), r...)
	if since.Happened() {
		for stored := range copied.Findings {
			stored.Set(stored.After(since))
		}
	}
	copied.setEra(now)
	return copied
}

var noStamp [StampSize]byte

// writeTo writes the record without the stamps that are not settled, which prove nothing.
func (r Record) writeTo(out *bufio.Writer) {
	written := 0
	for i := -1; i < r.Len(); i++ {
		at := max(headerSize+i*entrySize, ownAt)
		if (*Stored)(r[at:]).Verdict() != Settled {
			out.Write(r[written:at])
			out.Write(noStamp[:])
			written = at + StampSize
		}
	}
	out.Write(r[written:])
}

// Seal brings the digest up to date with the entries.
func (r Record) Seal(w *digest.Writer) { *r.Own().Digest() = r.FilesDigest(w, nil, false) }

// FilesDigest covers the entries that are neither folders nor skipped.
func (r Record) FilesDigest(w *digest.Writer, skipped Bitset, namesOnly bool) Digest {
	w.Buffer = append(w.Buffer, 'f')
	for i := range r.Len() {
		if stored := r.Entry(i); stored.IsLeaf() && !skipped.Has(i) {
			mode, sum := stored.mode(), stored.Digest()
			if namesOnly {
				mode, sum = 0, new(Digest)
			}
			w.Buffer = AppendDigestLine(w.Buffer, r.Name(i), tagOf(stored.Kind(), mode), sum)
			w.Drain()
		}
	}
	return w.Sum()
}

// Stored is a finding inside a record.
type Stored [findingSize]byte

func (s *Stored) Kind() Kind                 { return Kind(s[kindAt]) }
func (s *Stored) Verdict() Verdict           { return Verdict(s[verdictAt]) }
func (s *Stored) rawStamp() *[StampSize]byte { return (*[StampSize]byte)(s[:]) }
func (s *Stored) mode() fs.FileMode          { return fs.FileMode(le.Uint32(s[stampModeAt:])) }
func (s *Stored) Digest() *Digest            { return (*Digest)(s[StampSize:]) }

// IsLeaf reports whether something other than a folder is there.
func (s *Stored) IsLeaf() bool { return s.Kind() != Dir && s.Kind() != 0 }

// Get decodes the finding.
func (s *Stored) Get() Finding {
	f := Finding{Digest: *s.Digest(), Kind: s.Kind(), Verdict: s.Verdict()}
	s.Stamp(&f.Stamp)
	return f
}

// Stamp decodes the stamp alone.
func (s *Stored) Stamp(into *Stamp) { into.Decode(s.rawStamp()) }

// After is Get, unsettled if the clock has since been rewound over it.
func (s *Stored) After(since Rewind) Finding { return since.apply(s.Get()) }

// Shown is Get, or the kind alone.
func (s *Stored) Shown(kindOnly bool) Finding {
	if kindOnly {
		return Finding{Kind: s.Kind()}
	}
	return s.Get()
}

func (s *Stored) Set(f Finding) {
	f.Stamp.Encode(s.rawStamp())
	*s.Digest() = f.Digest
	s[kindAt], s[verdictAt] = byte(f.Kind), byte(f.Verdict)
}

// Unsettle stops the stamp from being believed.
func (s *Stored) Unsettle() { s[verdictAt] = byte(Unjudged) }

// Bitset is a set of entry numbers. Nil is empty.
type Bitset []uint64

func (b Bitset) Has(i int) bool { return i/64 < len(b) && b[i/64]&(1<<(i%64)) != 0 }

func (b Bitset) Len() (n int) {
	for _, word := range b {
		n += bits.OnesCount64(word)
	}
	return n
}

// Add puts i in a set of numbers below limit.
func (b *Bitset) Add(i, limit int) {
	if *b == nil {
		*b = make(Bitset, (limit+63)/64)
	}
	(*b)[i/64] |= 1 << (i % 64)
}
