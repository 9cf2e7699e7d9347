package ignore

import "bytes"

// segment matches one name. It is held as the runs between its stars, so
// matching needs no backtracking.
type segment struct {
	runs     []run // a star stands between each two
	anyDepth bool  // the segment is "**"
}

// run matches as many bytes as it has atoms.
type run []atom

// atom matches one byte: any in set or, without a set, literal.
type atom struct {
	set     *byteSet
	literal byte
}

type byteSet [4]uint64

var anyByte = byteSet{^uint64(0), ^uint64(0), ^uint64(0), ^uint64(0)}

func (s *byteSet) add(b byte)      { s[b/64] |= 1 << (b % 64) }
func (s *byteSet) has(b byte) bool { return s[b/64]&(1<<(b%64)) != 0 }

func (a atom) matches(b byte) bool {
	if a.set == nil {
		return a.literal == b
	}
	return a.set.has(b)
}

// mark sets bit in the bucket of each byte that the atom matches.
func (a atom) mark(index *[buckets]uint64, bit uint64) {
	if a.set == nil {
		index[a.literal%buckets] |= bit
		return
	}
	present := a.set[0] | a.set[1] | a.set[2] | a.set[3]
	for bucket := range index {
		if present&(1<<bucket) != 0 {
			index[bucket] |= bit
		}
	}
}

func (r run) starts(name []byte) bool {
	if len(name) < len(r) {
		return false
	}
	for i, a := range r {
		if !a.matches(name[i]) {
			return false
		}
	}
	return true
}

// cut returns what follows the first match of a run that is not empty.
func (r run) cut(name []byte) (rest []byte, found bool) {
	for ; len(name) >= len(r); name = name[1:] {
		if r[0].set == nil {
			next := bytes.IndexByte(name, r[0].literal)
			if next < 0 {
				break
			}
			name = name[next:]
		}
		if r.starts(name) {
			return name[len(r):], true
		}
	}
	return nil, false
}

func (s *segment) matches(name []byte) bool {
	head, tail := s.runs[0], s.runs[len(s.runs)-1]
	if len(s.runs) == 1 {
		return len(name) == len(head) && head.starts(name)
	}
	end := len(name) - len(tail)
	if end < len(head) || !tail.starts(name[end:]) || !head.starts(name) {
		return false
	}
	rest, found := name[len(head):end], true
	for _, middle := range s.runs[1 : len(s.runs)-1] {
		if rest, found = middle.cut(rest); !found {
			break
		}
	}
	return found
}

// ends returns what the first and the last byte of a matching name must be.
func (s *segment) ends() (first, last atom) {
	first, last = atom{set: &anyByte}, atom{set: &anyByte}
	if head := s.runs[0]; len(head) > 0 {
		first = head[0]
	}
	if tail := s.runs[len(s.runs)-1]; len(tail) > 0 {
		last = tail[len(tail)-1]
	}
	return first, last
}
