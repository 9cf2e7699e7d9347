// Package vet is the analysis behind settlevet.
//
// Each function is reduced to its steps: the effects that it has itself, the
// functions that it names, and the values that it may call without our knowing
// what they are. Findings then flow from callee to caller, between packages as
// facts, and are reported at the step of a rule's body that leads to them.
package vet

import (
	"fmt"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
)

const doc = `find cacheable rules that read the world behind the cache's back

A cache.Rule whose Purity is Local or Pure must get files, variables, time,
randomness and the network from its Task, or a stale result may be reused.
This check follows such a rule's static calls through every package, and names
each one that reaches them another way, or starts a process, and each flag that
it reads and no Key holds. It also says where a dynamic call kept it from looking further.

To waive a finding, put this on or above the line, or above the function:

	` + "//" + waiverPrefix + ` REASON`

// NewAnalyzer returns the check.
func NewAnalyzer() *analysis.Analyzer {
	analyzer := &analysis.Analyzer{
		Name:      "settlevet",
		Doc:       doc,
		FactTypes: []analysis.Fact{new(summary), new(heldFlags)},
	}
	dynamic := analyzer.Flags.Bool("dynamic", true, "report the dynamic calls that can't be followed")
	analyzer.Run = func(pass *analysis.Pass) (any, error) {
		if !isOpaque(pass) {
			check(pass, *dynamic)
		}
		return nil, nil
	}
	return analyzer
}

// isOpaque reports whether a package is judged by the table of effects, or is
// the cache itself. Looking inside either would find the system everywhere.
func isOpaque(pass *analysis.Pass) bool {
	path := pass.Pkg.Path()
	return path == cachePath || isStandard(pass, path)
}

// isStandard uses the go command's convention, a first element without a dot,
// except within a module that has such a name itself.
func isStandard(pass *analysis.Pass, path string) bool {
	first, _, _ := strings.Cut(path, "/")
	if strings.Contains(first, ".") || first == "command-line-arguments" {
		return false
	}
	if pass.Module == nil || pass.Module.Path == "" {
		return true
	}
	return !strings.HasPrefix(strings.TrimSuffix(path, "_test")+"/", pass.Module.Path+"/")
}

func check(pass *analysis.Pass, reportDynamic bool) {
	graph := newGraph(pass)
	rules := findRules(graph)
	graph.propagate()

	for _, node := range graph.order {
		if function, ok := node.object.(*types.Func); ok && function.Exported() && len(node.Findings) > 0 {
			pass.ExportObjectFact(function, &node.summary)
		}
	}
	for _, rule := range rules {
		keyed := keyedFlags(graph, rule.keys)
		for _, step := range rule.steps {
			for _, found := range graph.findingsOf(step) {
				if (found.Effect != unknown || reportDynamic) && (found.Effect != flags || !slices.Contains(keyed, found.Flag)) {
					pass.Report(analysis.Diagnostic{Pos: step.pos, Category: string(found.Effect), Message: describe(rule.name, found)})
				}
			}
		}
	}
}

func describe(rule string, found finding) string {
	path := strings.Join(found.Path, " → ")
	if len(found.Path) > 1 {
		path += " at " + found.Place
	}
	if found.Effect == unknown {
		return fmt.Sprintf("%s is not checked past a dynamic call: %s", rule, path)
	}
	return fmt.Sprintf("%s reaches %s: %s; %s", rule, found.Effect, path, found.Effect.remedy())
}
