package probecmd

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fsclock/fsclock/clockprobe"
	"github.com/fsclock/fsclock/cmd/internal/cli"
	"github.com/fsclock/fsclock/cmd/internal/config"
	"github.com/fsclock/fsclock/settle"
)

func newExplainCommand() *cli.Command {
	var asJSON bool
	cmd := &cli.Command{
		Use:   "explain FILE...",
		Short: "Show whether settle would trust a file's stamp, and why",
		Long: `Show each file's stamp, the start of a run that begins now, the rule that decides
whether the file is settled, and what any settle index above it has recorded.

Trust is set as for settle: by SETTLE_TRUST, or settle.toml in the working folder.`,
		Run: func(cmd *cli.Command, paths []string) error { return explain(cmd, paths, asJSON) },
	}
	cmd.BoolVar(&asJSON, "json", false, "print a JSON array")
	return cmd
}

func explain(cmd *cli.Command, paths []string, asJSON bool) error {
	if len(paths) == 0 {
		return errors.New("explain needs the name of a file")
	}
	settings, err := config.Load(".")
	if err != nil {
		return err
	}
	var out page
	var errs []error
	objects := []explanationJSON{}
	for _, path := range paths {
		if err := cmd.Context.Err(); err != nil {
			return err
		}
		explanation, err := clockprobe.Explain(path, settings.Trust)
		if err != nil {
			errs = append(errs, err)
			continue
		}
		for _, warning := range explanation.Warnings {
			fmt.Fprintln(cmd.Stderr, "clockprobe: warning:", warning)
		}
		out.explanation(explanation)
		objects = append(objects, explanationAsJSON(explanation))
	}
	return errors.Join(append(errs, show(cmd.Stdout, asJSON, objects, out.String()))...)
}

func (p *page) explanation(e clockprobe.Explanation) {
	trust := "trusted"
	if !e.Mount.Trusted {
		trust = "not trusted"
	}
	p.heading(e.Path)
	p.field("mount", fmt.Sprintf("%s, %s: %v", filesystemName(e.Mount), trust, e.Mount.Reason))
	p.field("size", fmt.Sprint(e.Stat.Size))
	p.field("mode", e.Stat.Mode.String())
	p.field("file ID", formatID(e.Stat.ID))
	if e.Stat.Sequence != 0 {
		p.field("sequence", fmt.Sprint(e.Stat.Sequence))
	}
	p.field("mtime", formatTime(e.Stat.Mtime.Time()))
	p.field("ctime", formatTime(e.Stat.Ctime.Time()))
	p.field("start, system clock", formatTime(e.Start.System))
	p.field("start, file clock", fmt.Sprintf("%s, from %v", formatTime(e.Start.Probe), e.Start.Source))
	p.field("verdict", describeVerdict(e.Verdict))

	if len(e.Records) == 0 {
		p.field("index", "none has recorded this file")
	}
	for _, record := range e.Records {
		p.field("index", record.StateDir)
		p.field("  "+record.Hash.String(), record.Digest.String())
		p.field("  verdict when read", describeVerdict(record.Verdict))
		p.field("  recorded stamp", describeRecordedStamp(record))
	}
}

// ruleNumber returns which of Start's three rules gives a verdict, or 0.
func ruleNumber(verdict settle.Verdict) int {
	return 1 + slices.Index([]settle.Verdict{settle.AfterSystemStart, settle.InProbeTick, settle.RecentWholeSecond}, verdict)
}

func describeVerdict(verdict settle.Verdict) string {
	if verdict.Settled() {
		return "settled: no rule applies, so any change must move the stamp"
	}
	if rule := ruleNumber(verdict); rule != 0 {
		return fmt.Sprintf("unsettled by rule %d: %v", rule, verdict)
	}
	return fmt.Sprintf("unsettled: %v", verdict)
}

func describeRecordedStamp(record clockprobe.Recorded) string {
	if !record.Verdict.Settled() {
		return "none is kept, so the next run reads the file"
	}
	if len(record.Moved) > 0 {
		return "differs in " + strings.Join(record.Moved, ", ") + ", so the next run reads the file"
	}
	if record.Stamp.Scope != 0 {
		return "the same as now; it holds only in the boot and mount that recorded it"
	}
	return "the same as now"
}

func formatTime(t time.Time) string {
	return t.UTC().Format("2006-01-02T15:04:05.000000000Z")
}

func formatID(id settle.FileID) string {
	if id.High != 0 {
		return fmt.Sprintf("%x%016x on volume %x", id.High, id.Low, id.Volume)
	}
	return fmt.Sprintf("%d on volume %x", id.Low, id.Volume)
}
