package ignore

import (
	"math/bits"
	"slices"
)

// layer is one pattern file as seen from one folder. The folder part of each
// pattern is matched once, on the way down, so an entry costs only its own name.
type layer struct {
	blocks []block
	// live has a bit for each pattern whose folder part matches this folder.
	live []uint64
	// floating has a bit for each pattern that is live in every folder.
	floating []uint64
	// cursors are the ways in which the other patterns match the path so far.
	cursors []cursor
}

// block indexes 64 patterns by the first and last byte that a name must have.
type block struct {
	patterns        []pattern
	byFirst, byLast [buckets]uint64
}

const buckets = 64

// cursor says that a pattern's first few folders are matched.
type cursor struct{ pattern, matched int }

func newLayer(patterns []pattern) layer {
	count := (len(patterns) + 63) / 64
	l := layer{blocks: make([]block, count), floating: make([]uint64, count)}
	for i := range patterns {
		p, b, bit := &patterns[i], &l.blocks[i/64], uint64(1)<<(i%64)
		b.patterns = patterns[i/64*64 : i+1]
		first, last := p.name.ends()
		first.mark(&b.byFirst, bit)
		last.mark(&b.byLast, bit)
		if len(p.folders) == 1 && p.folders[0].anyDepth {
			l.floating[i/64] |= bit
		}
	}
	l.live = slices.Clone(l.floating)
	for i := range patterns {
		if l.floating[i/64]&(1<<(i%64)) == 0 {
			l.reach(cursor{pattern: i})
		}
	}
	return l
}

func (l *layer) folders(c cursor) []segment {
	return l.blocks[c.pattern/64].patterns[c.pattern%64].folders
}

// reach adds a cursor, and those that follow from "**" matching no folder at all.
func (l *layer) reach(c cursor) {
	// Cursors arrive pattern by pattern, so a duplicate is near the end.
	for i := len(l.cursors) - 1; i >= 0 && l.cursors[i].pattern == c.pattern; i-- {
		if l.cursors[i] == c {
			return
		}
	}
	l.cursors = append(l.cursors, c)
	switch folders := l.folders(c); {
	case c.matched == len(folders):
		l.live[c.pattern/64] |= 1 << (c.pattern % 64)
	case folders[c.matched].anyDepth:
		l.reach(cursor{c.pattern, c.matched + 1})
	}
}

func (l layer) dependsOnPath() bool { return len(l.cursors) > 0 }

// below returns the layer as seen from a subfolder.
func (l layer) below(name []byte) layer {
	if !l.dependsOnPath() {
		return l
	}
	child := layer{blocks: l.blocks, floating: l.floating, live: slices.Clone(l.floating)}
	for _, c := range l.cursors {
		switch folders := l.folders(c); {
		case c.matched == len(folders):
		case folders[c.matched].anyDepth:
			child.reach(c)
		case folders[c.matched].matches(name):
			child.reach(cursor{c.pattern, c.matched + 1})
		}
	}
	return child
}

// lastMatch returns the last pattern that matches an entry, or nil.
func (l *layer) lastMatch(name []byte, isDir bool) *pattern {
	first, last := name[0]%buckets, name[len(name)-1]%buckets
	for i := len(l.blocks) - 1; i >= 0; i-- {
		b := &l.blocks[i]
		for candidates := l.live[i] & b.byFirst[first] & b.byLast[last]; candidates != 0; {
			highest := bits.Len64(candidates) - 1
			candidates &^= 1 << highest
			if p := &b.patterns[highest]; (isDir || !p.foldersOnly) && p.name.matches(name) {
				return p
			}
		}
	}
	return nil
}
