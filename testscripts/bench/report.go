//go:build linux && amd64

package main

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"text/tabwriter"
	"time"
)

func printList() {
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	defer out.Flush()
	fmt.Fprintln(out, "Trees")
	for _, shape := range shapes() {
		fmt.Fprintf(out, "  %s\t%s\n", shape.name, shape.about)
	}
	fmt.Fprintln(out, "\nScenarios")
	for _, s := range scenarios() {
		fmt.Fprintf(out, "  %s\t%s\t%s\n", s.name, s.change, s.args)
	}
	fmt.Fprintln(out, "\nTools")
	for _, t := range tools() {
		fmt.Fprintf(out, "  %s\t%s\n", t.name, t.line)
	}
	fmt.Fprintln(out, "\nOutputs")
	for _, c := range outputCases() {
		fmt.Fprintf(out, "  %s\t%s\n", c.name, c.about)
	}
	fmt.Fprintln(out, "\nPeers")
	for _, peer := range peers() {
		fmt.Fprintf(out, "  %s\tinstalled: %t\n", peer.name, peer.isInstalled())
	}
	fmt.Fprint(out, `
Columns
  Time     the median, and the number of runs
  CPU      the median, with that of its children
  × floor  the median of the ratios to the floor's run in the same round, and their middle half
  × settle the same, to settle's run
  Peak     resident memory of the largest process; ≤ where it is too small to measure
`)
}

func printHeading(w *workspace) {
	fmt.Printf("\n### %s: %s (%d files, %d cores)\n\n", w.shape.name, w.shape.about, len(w.files), runtime.GOMAXPROCS(0))
	fmt.Println("| Scenario           | Program             |       Time |        CPU | Runs |                × floor | × settle |    Peak | Goal |")
	fmt.Println("|--------------------|---------------------|-----------:|-----------:|-----:|-----------------------:|---------:|--------:|------|")
}

func printResult(r result) {
	settle := r.others[0]
	name := r.scenario.name
	for _, c := range append([]*contender{r.floor}, r.others...) {
		toFloor := c.ratios(r.floor)
		floorCell := fmt.Sprintf("%.2f (%.2f–%.2f)", quantile(toFloor, 0.5), quantile(toFloor, 0.25), quantile(toFloor, 0.75))
		settleCell := fmt.Sprintf("%.2f", quantile(c.ratios(settle), 0.5))
		goalCell := ""
		switch c {
		case r.floor:
			floorCell, settleCell = "", ""
		case settle:
			settleCell, goalCell = "", verdict(r.scenario.goals[r.tree], quantile(toFloor, 0.5))
		}
		fmt.Printf("| %-18s | %-19s | %7.1f ms | %7.1f ms | %4d | %22s | %8s | %7s | %s |\n",
			name, c.name, c.seconds()*1e3, c.cpuSeconds()*1e3, len(c.samples), floorCell, settleCell, peakCell(c.largest()), goalCell)
		name = ""
	}
}

func verdict(goal, ratio float64) string {
	switch {
	case goal == 0:
		return ""
	case ratio <= goal:
		return fmt.Sprintf("%v met", goal)
	}
	return fmt.Sprintf("%v MISSED", goal)
}

// printScaling compares the trees that differ only in size.
func printScaling(results []result) {
	heading := "\n### Ten times the files\n\n| Scenario | Trees | settle's time | Its CPU | The floor's time | Bytes of memory for each added file |\n|---|---|--:|--:|--:|--:|\n"
	tenTimes := map[string]string{"10k": "100k", "100k": "1m"}
	for _, small := range results {
		for _, large := range results {
			if large.tree != tenTimes[small.tree] || small.scenario.name != large.scenario.name {
				continue
			}
			before, after := small.others[0], large.others[0]
			fmt.Printf("%s| %s | %s, %s | %.1f× | %.1f× | %.1f× | %.0f |\n", heading, small.scenario.name, small.tree, large.tree,
				after.seconds()/before.seconds(), after.cpuSeconds()/before.cpuSeconds(), large.floor.seconds()/small.floor.seconds(),
				float64(after.largest().Peak-before.largest().Peak)/float64(large.files-small.files))
			heading = ""
		}
	}
}

// ratios compares the runs that shared a round, which cancels drift in the machine's speed.
func (c *contender) ratios(base *contender) []float64 {
	ratios := make([]float64, min(len(c.samples), len(base.samples)))
	for i := range ratios {
		ratios[i] = c.samples[i].Elapsed.Seconds() / base.samples[i].Elapsed.Seconds()
	}
	return ratios
}

func (c *contender) seconds() float64 {
	return c.median(func(s sample) time.Duration { return s.Elapsed })
}
func (c *contender) cpuSeconds() float64 {
	return c.median(func(s sample) time.Duration { return s.CPU })
}

func (c *contender) median(of func(sample) time.Duration) float64 {
	var seconds []float64
	for _, s := range c.samples {
		seconds = append(seconds, of(s).Seconds())
	}
	return quantile(seconds, 0.5)
}

func (c *contender) largest() sample {
	return slices.MaxFunc(c.samples, func(a, b sample) int { return cmp.Compare(a.Peak, b.Peak) })
}

func peakCell(s sample) string {
	if s.AtMost {
		return fmt.Sprintf("≤%.0f MB", math.Ceil(float64(s.Peak)/1e6))
	}
	return fmt.Sprintf("%.0f MB", float64(s.Peak)/1e6)
}

func quantile(values []float64, q float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	position := q * float64(len(sorted)-1)
	below := int(position)
	above := min(below+1, len(sorted)-1)
	return sorted[below] + (position-float64(below))*(sorted[above]-sorted[below])
}
