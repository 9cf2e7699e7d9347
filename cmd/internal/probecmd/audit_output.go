package probecmd

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/fsclock/fsclock/clockprobe/audit"
	"github.com/fsclock/fsclock/cmd/internal/terminal"
)

// newStatus returns a function that shows what a long run is doing: in place on a
// terminal, and in a log as a line now and then. An empty text ends it.
func newStatus(stderr io.Writer) func(text string) {
	if terminal.Is(stderr) {
		return terminal.NewProgress(stderr).Show
	}
	const interval = 10 * time.Second
	last := time.Now()
	return func(text string) {
		if text != "" && time.Since(last) >= interval {
			last = time.Now()
			fmt.Fprintln(stderr, "clockprobe:", text)
		}
	}
}

func auditText(table audit.Table, showReuse bool) string {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintf(columns, "Hazard\tname\t%s\n", strings.Join(table.Subjects, "\t"))
	var reasons []string
	for _, row := range table.Rows {
		fmt.Fprintf(columns, "%s\t%s", row.Hazard.Title, row.Hazard.Name)
		for i := range table.Subjects {
			switch count := row.Count(i); count.Verdict() {
			case audit.Stale:
				fmt.Fprintf(columns, "\tstale %d/%d", count.Stale, count.Tries)
			case audit.Safe:
				fmt.Fprintf(columns, "\tsafe %d/%d", count.Safe, count.Tries)
			default:
				if !slices.Contains(reasons, count.Reason) {
					reasons = append(reasons, count.Reason)
				}
				fmt.Fprintf(columns, "\tuntested [%d]", slices.Index(reasons, count.Reason)+1)
			}
		}
		fmt.Fprintln(columns)
	}
	if showReuse {
		fmt.Fprint(columns, "Reads saved when nothing changed\t")
		for _, count := range table.Unedited {
			fmt.Fprintf(columns, "\t%d/%d", count.Reused, count.Tries)
		}
		fmt.Fprintln(columns)
	}
	columns.Flush() // a Builder takes every write
	text.WriteString("\n")
	for i, reason := range reasons {
		fmt.Fprintf(&text, "[%d] %s\n", i+1, reason)
	}
	for _, subject := range table.Subjects {
		fmt.Fprintf(&text, "%s: %d stale, %d safe, %d untested\n", subject,
			table.Hazards(subject, audit.Stale), table.Hazards(subject, audit.Safe), table.Hazards(subject, audit.Untested))
	}
	return text.String()
}

type auditJSON struct {
	Hazard  string        `json:"hazard"`
	Title   string        `json:"title"`
	Subject string        `json:"subject"`
	Tries   int           `json:"tries"`
	Stale   int           `json:"stale"`
	Safe    int           `json:"safe"`
	Verdict audit.Verdict `json:"verdict"`
	Reason  string        `json:"reason,omitempty"`
	Skipped string        `json:"skipped,omitempty"`
}

func auditAsJSON(table audit.Table) []auditJSON {
	var objects []auditJSON
	for _, row := range table.Rows {
		for i, subject := range table.Subjects {
			count := row.Count(i)
			objects = append(objects, auditJSON{
				Hazard: row.Hazard.Name, Title: row.Hazard.Title, Subject: subject,
				Tries: count.Tries, Stale: count.Stale, Safe: count.Safe,
				Verdict: count.Verdict(), Reason: count.Reason, Skipped: row.Skipped,
			})
		}
	}
	return objects
}
