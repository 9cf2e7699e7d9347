package probecmd

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/fsclock/fsclock/clockprobe/model"
	"github.com/fsclock/fsclock/fsmodel"
)

type modelCellJSON struct {
	Rule       string          `json:"rule"`
	Profile    string          `json:"profile"`
	Verdict    fsmodel.Verdict `json:"verdict"`
	Schedules  uint64          `json:"schedules"`
	Reused     uint64          `json:"reused"`
	Executions int             `json:"executions"`
	Files      int             `json:"files"`
	Bounds     fsmodel.Bounds  `json:"bounds"`
	Timeline   string          `json:"timeline,omitempty"`
}

func modelText(cells []model.Cell, options model.Options) string {
	only := cells[0]
	switch {
	case len(cells) > 1:
		return modelTable(cells, options)
	case only.Counterexample != nil:
		return fmt.Sprintf("# %s is %v", only.Rule, only.Result) // a comment, so that --replay reads it all
	}
	return fmt.Sprintf("%s: %v\n", only.Rule, only.Result)
}

func modelJSON(cells []model.Cell) []modelCellJSON {
	objects := make([]modelCellJSON, len(cells))
	for i, c := range cells {
		objects[i] = modelCellJSON{c.Rule, c.Profile, c.Verdict, c.Schedules, c.Reused, c.Executions, c.Files, c.Bounds, ""}
		if c.Counterexample != nil {
			objects[i].Timeline = c.Counterexample.String()
		}
	}
	return objects
}

func modelTable(cells []model.Cell, options model.Options) string {
	rules := options.Rules
	if len(rules) == 0 {
		rules = model.Rules()
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	fmt.Fprint(table, "profile")
	for _, rule := range rules {
		fmt.Fprint(table, "\t", rule.Name)
	}
	var schedules uint64
	for row := range slices.Chunk(cells, len(rules)) {
		fmt.Fprint(table, "\n", row[0].Profile)
		for _, cell := range row {
			fmt.Fprint(table, "\t", modelCellText(cell))
			schedules += cell.Schedules
		}
	}
	fmt.Fprint(table, "\n\n")
	for _, rule := range rules {
		fmt.Fprintf(table, "%s\t%s\n", rule.Name, rule.Summary)
	}
	table.Flush()

	actions := strings.Trim(fmt.Sprint(options.Config(fsmodel.Profile{}).Actions), "[]")
	fmt.Fprintf(&text, "\n%d schedules, within files=%d %v\nActions: %s\n", schedules, cells[0].Files, cells[0].Bounds, actions)
	text.WriteString("A percentage is the share of schedules after which a stamp spared a read.\n")
	if i := slices.IndexFunc(cells, func(c model.Cell) bool { return c.Verdict == fsmodel.Stale }); i >= 0 {
		fmt.Fprintf(&text, "For a timeline, name one cell: --rule %s --profile %s\n", cells[i].Rule, cells[i].Profile)
	}
	return text.String()
}

func modelCellText(cell model.Cell) string {
	switch {
	case cell.Verdict != fsmodel.Pass:
		return strings.ToUpper(string(cell.Verdict))
	case cell.Reused == 0:
		return "pass, reads all"
	}
	return fmt.Sprintf("pass %.0f%%", 100*float64(cell.Reused)/float64(cell.Schedules))
}
