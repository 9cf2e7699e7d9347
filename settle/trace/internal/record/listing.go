//go:build linux && (amd64 || arm64)

package record

import (
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/fsclock/fsclock/settle/trace/internal/tick"
	"github.com/fsclock/fsclock/settle/trace/internal/wire"
)

type entry struct {
	name string
	kind fs.FileMode
}

// A listing is a folder's entries as they were before the run's own changes.
type listing struct {
	entries []entry
	// stamp is the folder's, if any later change of its entries must move it.
	stamp state
}

func readFolder(n *node) ([]entry, error) {
	found, err := os.ReadDir(n.path())
	entries := make([]entry, len(found))
	for i, e := range found {
		entries[i] = entry{e.Name(), e.Type()}
	}
	return entries, err
}

// entriesBefore lists a folder and undoes what the run has done to it.
func entriesBefore(n *node) ([]entry, error) {
	entries, err := readFolder(n)
	entries = slices.DeleteFunc(entries, func(e entry) bool {
		child := n.children[e.name]
		return child != nil && child.order != 0
	})
	for name, child := range n.children {
		if child.order != 0 && child.before.mode != 0 {
			entries = append(entries, entry{name, wire.FileMode(child.before.mode).Type()})
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.name, b.name) })
	return entries, err
}

// list notes that the run learns a folder's entries.
func (r *Recorder) list(n *node) {
	if n.kind != unix.S_IFDIR || n.listing != nil {
		return
	}
	if !r.original(n) || n.before.kind() != unix.S_IFDIR {
		n.later |= wire.Listed
		return
	}
	stamp, _ := n.lstat()
	if tick.Left(stamp.ctime) > 0 {
		stamp = state{}
	}
	entries, err := entriesBefore(n)
	if err != nil {
		r.gap(wire.GapUnreadable, n.path())
		return
	}
	n.use |= wire.Listed
	n.listing = &listing{entries, stamp}
	r.tell(n, true)
}

// empty reports whether a folder is empty now, which the run is about to learn.
func (r *Recorder) empty(n *node) bool {
	r.list(n)
	entries, _ := readFolder(n)
	return len(entries) == 0
}

// findStrays marks each entry that came to a listed folder, or left it, without a traced call.
func (r *Recorder) findStrays(n *node, after *state) {
	var listed []entry
	switch {
	case after.kind() != unix.S_IFDIR || n.listing != nil && n.listing.stamp == *after:
		return
	case n.listing != nil:
		listed = n.listing.entries
	case n.later&wire.Listed == 0 || n.before.kind() == unix.S_IFDIR:
		return
	}
	now, err := entriesBefore(n)
	if err != nil {
		r.gap(wire.GapUnreadable, n.path())
		return
	}
	if slices.Equal(now, listed) {
		return
	}
	was, is := kindsByName(listed), kindsByName(now)
	for _, e := range slices.Concat(listed, now) {
		before, existed := was[e.name]
		if kind, exists := is[e.name]; existed == exists && kind == before {
			continue
		}
		known := n.children[e.name] != nil
		if child, _ := r.child(n, []byte(e.name), false); child != nil {
			if child.changed = true; !known && !existed {
				child.before = state{}
			}
		} else {
			n.changed = true
		}
	}
}

func kindsByName(entries []entry) map[string]fs.FileMode {
	kinds := make(map[string]fs.FileMode, len(entries))
	for _, e := range entries {
		kinds[e.name] = e.kind
	}
	return kinds
}
