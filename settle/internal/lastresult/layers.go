package lastresult

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/fsclock/fsclock/settle/internal/stored"
)

// layers is packed rows, oldest first. A subject's last row outranks its others.
type layers []*packed

// count includes the rows that are outranked.
func (ls layers) count() (rows int) {
	for _, layer := range ls {
		rows += layer.rows.len()
	}
	return rows
}

// find returns a subject's last row, or a nil layer.
func (ls layers) find(subject string) (layer *packed, row int) {
	for _, layer := range slices.Backward(ls) {
		// A cold run leaves a layer for every few thousand tasks, which tend to come in order.
		if string(nameOf(layer.rows.at(layer.rows.len()-1))) < subject {
			continue
		}
		if row, found := seek(&layer.rows, subject, 0); found {
			return layer, row
		}
	}
	return nil, 0
}

// last yields where each subject's last row is, in order of subject.
func (ls layers) last(yield func(layer *packed, row int) bool) {
	type head struct {
		subject    string
		layer, row int
	}
	var heads []head // the next row of each layer, the one to take first at the end
	advance := func(layer, row int) {
		if row == ls[layer].rows.len() {
			return
		}
		next := head{nameOf(ls[layer].rows.at(row)), layer, row}
		at, _ := slices.BinarySearchFunc(heads, next, func(a, b head) int {
			return cmp.Or(strings.Compare(b.subject, a.subject), a.layer-b.layer)
		})
		heads = slices.Insert(heads, at, next)
	}
	for layer := range ls {
		advance(layer, 0)
	}
	var previous string
	for first := true; len(heads) > 0; first = false {
		next := heads[len(heads)-1]
		heads = heads[:len(heads)-1]
		if first || next.subject > previous {
			if previous = next.subject; !yield(ls[next.layer], next.row) {
				return
			}
		}
		advance(next.layer, next.row+1)
	}
}

// under merges the layers' last rows, which have no keys, with newer ones that are not packed.
func (ls layers) under(newer map[string]*stored.Result) sortedResults {
	subjects := slices.Sorted(maps.Keys(newer))
	return func(yield func(string, *stored.Result) bool) {
		rest := subjects
		for layer, i := range ls.last {
			subject := nameOf(layer.rows.at(i))
			for ; len(rest) > 0 && rest[0] <= subject; rest = rest[1:] {
				if !yield(rest[0], newer[rest[0]]) {
					return
				}
			}
			if newer[subject] != nil {
				continue
			}
			if _, full := layer.keyless(i); full != nil && !yield(subject, full) {
				return
			}
		}
		for _, subject := range rest {
			if !yield(subject, newer[subject]) {
				return
			}
		}
	}
}
