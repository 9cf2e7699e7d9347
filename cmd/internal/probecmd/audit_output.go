package probecmd

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/fsclock/fsclock/clockprobe/audit"
)

func printAudit(w io.Writer, table audit.Table, showReuse bool) error {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintf(columns, "Stale results out of %d\thazard\t%s\n", table.Unedited[0].Tries, strings.Join(table.Subjects, "\t"))
	var skipped []audit.Row
	for _, row := range table.Rows {
		if row.Skipped != "" {
			skipped = append(skipped, row)
			continue
		}
		fmt.Fprintf(columns, "%s\t%s", row.Hazard.Title, row.Hazard.Name)
		for _, count := range row.Counts {
			fmt.Fprintf(columns, "\t%d", count.Stale)
		}
		fmt.Fprintln(columns)
	}
	if showReuse {
		fmt.Fprint(columns, "\t\t\t\t\nReads saved when nothing changed\t")
		for _, count := range table.Unedited {
			fmt.Fprintf(columns, "\t%d", count.Reused)
		}
		fmt.Fprintln(columns)
	}
	if err := columns.Flush(); err != nil {
		return err
	}
	for _, row := range skipped {
		fmt.Fprintf(&text, "\nNot run: %s, because %s.", row.Hazard.Name, row.Skipped)
	}
	for line := range strings.Lines(text.String()) {
		if _, err := fmt.Fprintln(w, strings.TrimRight(line, " \n")); err != nil {
			return err
		}
	}
	return nil
}

type auditJSON struct {
	Hazard  string `json:"hazard"`
	Title   string `json:"title"`
	Subject string `json:"subject"`
	Tries   int    `json:"tries"`
	Stale   int    `json:"stale"`
	Skipped string `json:"skipped,omitempty"`
}

func auditAsJSON(table audit.Table) []auditJSON {
	var objects []auditJSON
	for _, row := range table.Rows {
		for i, subject := range table.Subjects {
			object := auditJSON{Hazard: row.Hazard.Name, Title: row.Hazard.Title, Subject: subject, Skipped: row.Skipped}
			if row.Skipped == "" {
				object.Tries, object.Stale = row.Counts[i].Tries, row.Counts[i].Stale
			}
			objects = append(objects, object)
		}
	}
	return objects
}
