package watched

import (
	"slices"
	"testing"
	"time"

	"github.com/fsclock/fsclock/settle"
)

func TestPatienceGrowsOnlyForAChangeAtTheSamePointOfEachRun(t *testing.T) {
	const s = time.Second
	var g guess
	var got []time.Duration
	for _, after := range []time.Duration{9 * s, 2 * s, 2 * s, 2 * s, 2 * s, 7 * s} {
		got = append(got, g.patience([]settle.Change{{Path: "out"}}, after))
	}
	if want := []time.Duration{0, 0, 0, s, 2 * s, 0}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAPathThatIsEditedBetweenRunsIsNoOutput(t *testing.T) {
	var g guess
	for run := 1; run <= ownAfter; run++ {
		if own := g.ended([]string{"out"}, 0); own != (run == ownAfter) {
			t.Errorf("after run %d, own is %t", run, own)
		}
	}
	if g.edited([]settle.Change{{Path: "out"}}); g.ended([]string{"out"}, 0) {
		t.Error("it is still taken for an output")
	}
}
