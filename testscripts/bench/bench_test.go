//go:build linux && amd64

package main

import (
	"os"
	"slices"
	"testing"
	"time"
)

func TestRatiosCompareRunsOfTheSameRound(t *testing.T) {
	timed := func(seconds ...time.Duration) *contender {
		c := &contender{}
		for _, s := range seconds {
			c.samples = append(c.samples, sample{Elapsed: s * time.Second})
		}
		return c
	}
	ratios := timed(2, 30, 4, 1).ratios(timed(1, 10, 1, 1, 99))
	if !slices.Equal(ratios, []float64{2, 3, 4, 1}) || quantile(ratios, 0.5) != 2.5 {
		t.Errorf("ratios %v, median %v", ratios, quantile(ratios, 0.5))
	}
}

func TestEveryPeerAndGoalOfAScenarioExists(t *testing.T) {
	for _, s := range scenarios() {
		for _, name := range s.peers {
			if _, err := choose("peer", name, peers(), func(p peer) string { return p.name }); err != nil {
				t.Errorf("%s: %v", s.name, err)
			}
		}
		for name := range s.goals {
			if _, err := choose("tree", name, shapes(), func(s shape) string { return s.name }); err != nil {
				t.Errorf("%s: %v", s.name, err)
			}
		}
	}
}

func TestResetUndoesEdits(t *testing.T) {
	w := &workspace{dir: t.TempDir()}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	check(buildTree(w.tree(), func(b *builder) { b.spread(10, 5, 100) }))
	check(w.reset())
	var err error
	w.files, err = listFiles(w.tree())
	check(err)
	contents := func() (all []string) {
		for _, name := range w.files {
			data, err := os.ReadFile(w.path("tree", name))
			check(err)
			all = append(all, string(data))
		}
		return all
	}

	before := contents()
	files, err := w.chooseEdits(3)
	check(err)
	check(w.edit(files))
	if len(files) != 3 || slices.Equal(contents(), before) {
		t.Fatalf("%d files were chosen, and the edit must change them", len(files))
	}
	check(w.reset())
	if !slices.Equal(contents(), before) {
		t.Error("the tree was not put back")
	}
}
