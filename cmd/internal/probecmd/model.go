package probecmd

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/fsclock/fsclock/clockprobe/model"
	"github.com/fsclock/fsclock/cmd/internal/cli"
	"github.com/fsclock/fsclock/cmd/internal/terminal"
	"github.com/fsclock/fsclock/fsmodel"
)

// maxTimeline is thousands of times the size of a real one.
const maxTimeline = 16 << 20

type modelFlags struct {
	rules, profiles []string
	json            bool
	svg, replay     string
	options         model.Options
}

func newModelCommand() *cli.Command {
	var flags modelFlags
	cmd := &cli.Command{
		Use:   "model",
		Short: "Check rules for trusting stamps on simulated filesystems",
		Long: `Model runs each rule on each simulated filesystem, under every schedule of
edits, ticks and crashes within the bounds that it prints. It touches no real mount.

With one rule and one profile it prints the counterexample, if there is one.
It exits with 1 if settle's own rule fails, or if a replayed timeline is stale.`,
		Example: `  clockprobe model
  clockprobe model --rule system-clock --profile ntfs --svg stale.svg > stale.txt
  clockprobe model --rule settle --profile ntfs --hazards`,
		NoArgs: true,
		Run:    func(cmd *cli.Command, _ []string) error { return flags.run(cmd) },
	}
	namesVar(cmd, &flags.rules, "rule", "check only the rule with this `name` (repeatable)")
	namesVar(cmd, &flags.profiles, "profile", "check only the profile with this `name` (repeatable)")
	cmd.BoolVar(&flags.options.Deep, "deep", false, "allow two edits over three runs; takes minutes")
	cmd.BoolVar(&flags.options.Hazards, "hazards", false, "also restore mtimes, swap folders, write through mappings and more; takes minutes")
	cmd.BoolVar(&flags.json, "json", false, "print an array with an object for each rule and profile")
	cmd.StringVar(&flags.svg, "svg", "", "draw the first counterexample in `file`")
	cmd.StringVar(&flags.replay, "replay", "", "run only the timeline in `file`, with one --rule and one --profile")
	cmd.Exclusive("replay", "json")
	return cmd
}

func (f *modelFlags) run(cmd *cli.Command) (err error) {
	if f.options.Rules, err = choose("rule", f.rules, model.Rules(), func(r model.Rule) string { return r.Name }); err != nil {
		return err
	}
	if f.options.Profiles, err = choose("profile", f.profiles, fsmodel.Profiles(), func(p fsmodel.Profile) string { return p.Name }); err != nil {
		return err
	}
	if f.replay != "" {
		return f.runReplay(cmd.Stdout)
	}
	progress := terminal.NewProgress(cmd.Stderr)
	f.options.Progress = func(done, total int) { progress.Show(fmt.Sprintf("checked %d of %d", done, total)) }
	cells := model.Table(cmd.Context, f.options)
	progress.Show("")
	if err := cmd.Context.Err(); err != nil {
		return err
	}
	if err := show(cmd.Stdout, f.json, modelJSON(cells), modelText(cells, f.options)); err != nil {
		return err
	}
	var first *fsmodel.Counterexample
	for _, cell := range slices.Backward(cells) {
		if cell.Counterexample != nil {
			first = cell.Counterexample
		}
	}
	return errors.Join(draw(f.svg, first), modelFinding(cells))
}

func draw(file string, found *fsmodel.Counterexample) error {
	switch {
	case file == "":
		return nil
	case found == nil:
		return fmt.Errorf("nothing went stale, so %s was not drawn", file)
	}
	return os.WriteFile(file, found.SVG(), 0o666)
}

func modelFinding(cells []model.Cell) error {
	for _, cell := range cells {
		if cell.Verdict == fsmodel.Incomplete || cell.Rule == "settle" && cell.Verdict != fsmodel.Pass {
			return finding(cell.Rule + " is " + cell.String())
		}
	}
	return nil
}

func (f *modelFlags) runReplay(w io.Writer) error {
	if len(f.options.Rules) != 1 || len(f.options.Profiles) != 1 {
		return errors.New("--replay needs one --rule and one --profile")
	}
	schedule, err := readTimeline(f.replay)
	if err != nil {
		return err
	}
	found, err := fsmodel.Replay(f.options.Rules[0].Subject, f.options.Config(f.options.Profiles[0]), schedule)
	if err != nil {
		return fmt.Errorf("%s: %w", f.replay, err)
	}
	if found == nil {
		_, err := fmt.Fprintln(w, "not stale under this timeline")
		return errors.Join(err, draw(f.svg, nil))
	}
	_, err = fmt.Fprint(w, found)
	return errors.Join(err, draw(f.svg, found), finding("stale under this timeline"))
}

func readTimeline(name string) (fsmodel.Schedule, error) {
	text, err := readPast(name, maxTimeline)
	if err != nil {
		return fsmodel.Schedule{}, err
	}
	if len(text) > maxTimeline {
		return fsmodel.Schedule{}, fmt.Errorf("%s: a timeline may be at most %d MiB", name, maxTimeline>>20)
	}
	schedule, err := fsmodel.ParseSchedule(string(text))
	if err != nil {
		return fsmodel.Schedule{}, fmt.Errorf("%s: %w", name, err)
	}
	return schedule, nil
}
