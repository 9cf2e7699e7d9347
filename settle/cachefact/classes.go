package cachefact

import (
	"cmp"
	"maps"
	"slices"
)

// classes partitions digests into sets that stand for one output. It is a
// union-find in which each set's root is its smallest digest.
type classes map[string]member

type member struct {
	parent string
	labels []string
}

func (c classes) root(digest string) string {
	for {
		node, ok := c[digest]
		if !ok || node.parent == digest {
			return digest
		}
		node.parent = c[node.parent].parent
		c[digest] = node
		digest = node.parent
	}
}

func (c classes) join(digests []Digest) {
	for _, digest := range digests {
		node, ok := c[digest.Digest]
		if !ok {
			node.parent = digest.Digest
		}
		if !slices.Contains(node.labels, digest.Label) {
			node.labels = append(slices.Clip(node.labels), digest.Label)
			c[digest.Digest] = node
		}
		a, b := c.root(digests[0].Digest), c.root(digest.Digest)
		if a != b {
			c[max(a, b)] = member{parent: min(a, b), labels: c[max(a, b)].labels}
		}
	}
}

// inUse returns the classes and boot terms that still bear on results. It
// leaves c as it was, so that a removed result's digests are not kept.
func (c classes) inUse(results []Entry, terms []TermFact) ([]Class, []TermFact) {
	all := make(classes, len(c)+len(results))
	maps.Copy(all, c)
	for _, result := range results {
		all.join(result.Digests)
	}
	byRoot := map[string][]Digest{}
	for _, result := range results {
		if len(result.Digests) > 0 {
			byRoot[all.root(result.Digests[0].Digest)] = nil
		}
	}
	kept := []TermFact{}
	for _, term := range terms {
		if _, held := byRoot[all.root(term.Output)]; held {
			kept = append(kept, term)
		}
	}
	for _, term := range kept {
		for _, input := range term.Inputs {
			if _, announced := all[input.Digest]; announced {
				byRoot[all.root(input.Digest)] = nil
			}
		}
	}
	return all.list(byRoot), kept
}

// list fills in and sorts the classes whose roots are the keys of byRoot.
func (c classes) list(byRoot map[string][]Digest) []Class {
	for digest, node := range c {
		root := c.root(digest)
		if _, wanted := byRoot[root]; wanted {
			for _, label := range node.labels {
				byRoot[root] = append(byRoot[root], Digest{Digest: digest, Label: label})
			}
		}
	}
	list := make([]Class, 0, len(byRoot))
	for _, root := range slices.Sorted(maps.Keys(byRoot)) {
		slices.SortFunc(byRoot[root], func(a, b Digest) int {
			return cmp.Or(cmp.Compare(a.Digest, b.Digest), cmp.Compare(a.Label, b.Label))
		})
		list = append(list, Class{Digests: byRoot[root]})
	}
	return list
}
