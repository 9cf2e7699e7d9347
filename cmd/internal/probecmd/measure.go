package probecmd

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/fsclock/fsclock/clockprobe"
	"github.com/fsclock/fsclock/cmd/internal/cli"
	"github.com/fsclock/fsclock/cmd/internal/plot"
)

type measureFlags struct {
	json         bool
	plot         string
	requireTrust bool
}

func newMeasureCommand() *cli.Command {
	var flags measureFlags
	cmd := &cli.Command{
		Use:   "clockprobe [DIR...]",
		Short: "Measure how a mount's clock stamps files",
		Long: `Measure how the mount that holds each DIR stamps files, and say what that means
for tools that skip unchanged files. With no DIR, measure the working folder and
the temp folder. All writing is done in a scratch folder, which is removed.

The exit status is 0 for success, 1 for a finding that was asked about, and 2 for
an error.`,
		Example: `  clockprobe
  clockprobe /mnt/usb --plot usb.svg
  clockprobe --require-trust .`,
		Run: func(cmd *cli.Command, dirs []string) error { return measure(cmd, dirs, flags) },
	}
	cmd.BoolVar(&flags.json, "json", false, "print a JSON array")
	cmd.StringVar(&flags.plot, "plot", "", "draw file time against system time in `FILE.svg`")
	cmd.BoolVar(&flags.requireTrust, "require-trust", false,
		"exit with 1 unless settle trusts every mount and the measurements agree")
	return cmd
}

func measure(cmd *cli.Command, dirs []string, flags measureFlags) error {
	// "--plot notes.txt" or a forgotten name must not overwrite a file of the user's.
	if cmd.Given("plot") && !strings.HasSuffix(strings.ToLower(flags.plot), ".svg") {
		return fmt.Errorf("--plot needs a file name that ends in .svg, not %q", flags.plot)
	}
	if len(dirs) == 0 {
		dirs = []string{".", os.TempDir()}
	}
	reports := clockprobe.Measure(cmd.Context, dirs...)
	if err := cmd.Context.Err(); err != nil {
		return err
	}

	var out page
	var objects []reportJSON
	for _, report := range reports {
		out.report(report)
		objects = append(objects, reportAsJSON(report))
	}
	errs := []error{show(cmd.Stdout, flags.json, objects, out.String())}
	for _, report := range reports {
		errs = append(errs, report.Err)
		for _, contradiction := range report.Contradictions() {
			fmt.Fprintf(cmd.Stderr, "clockprobe: WARNING: settle trusts %s, but %s\n", report.Path, contradiction)
		}
	}
	if flags.plot != "" {
		errs = append(errs, writePlot(flags.plot, reports))
	}
	if err := errors.Join(errs...); err != nil || !flags.requireTrust {
		return err
	}
	return requireTrust(reports)
}

func writePlot(path string, reports []clockprobe.Report) error {
	svg, err := plot.SVG(reports...)
	if err != nil {
		return err
	}
	return os.WriteFile(path, svg, 0o666)
}

func requireTrust(reports []clockprobe.Report) error {
	var findings []error
	for _, report := range reports {
		if !report.Mount.Trusted {
			findings = append(findings, finding(fmt.Sprintf("%s: stamps are not trusted: %v", report.Path, report.Mount.Reason)))
		} else if len(report.Contradictions()) > 0 {
			findings = append(findings, finding(report.Path+": stamps are trusted, but should not be"))
		}
	}
	return errors.Join(findings...)
}
