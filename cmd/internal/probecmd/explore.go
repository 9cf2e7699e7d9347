package probecmd

import (
	"errors"
	"fmt"
	"strings"

	"github.com/fsclock/fsclock/clockprobe/audit"
	"github.com/fsclock/fsclock/clockprobe/explore"
	"github.com/fsclock/fsclock/cmd/internal/cli"
	"github.com/fsclock/fsclock/fsmodel"
)

// exploreFlags are those of audit --explore.
type exploreFlags struct {
	on          bool
	edits       []string
	svg, replay string
}

func (f *exploreFlags) add(cmd *cli.Command) {
	cmd.Long += `

With --explore, look for races instead: stop COMMAND at each call that touches the
input, edit the input there, and print the shortest timeline after which COMMAND
is stale. An old input, and an idle wait, then last --age. It needs Linux.`
	cmd.Example += "\n  clockprobe audit --explore --svg race.svg -- ./tool src/input > race.txt"
	cmd.BoolVar(&f.on, "explore", false, "edit the input at each of COMMAND's calls on it")
	namesVar(cmd, &f.edits, "edit", "with --explore, make only the edits with these `NAMES`")
	cmd.StringVar(&f.svg, "svg", "", "with --explore, draw the stale timeline in `FILE`")
	cmd.StringVar(&f.replay, "replay", "", "play only the timeline in `FILE`, which --explore printed")
	cmd.Exclusive("replay", "edit")
}

// wanted holds for a flag that only exploring has, too, so that none is ever ignored.
func (f exploreFlags) wanted() bool { return f.on || f.replay != "" || f.svg != "" || f.edits != nil }

func runExplore(cmd *cli.Command, dir string, flags auditFlags, shared audit.Options) (err error) {
	f := flags.explore
	switch {
	case !f.on && f.replay == "":
		return errors.New("--svg and --edit need --explore")
	case flags.command.Args == nil:
		return errors.New("--explore and --replay need a command, after --")
	case flags.hazards != nil:
		return errors.New("exploring plays no hazards: choose its edits with --edit")
	}
	options := explore.Options{Command: flags.command, Name: shared.Subjects[0].Name, Audit: shared}
	if options.Edits, err = choose("edit", f.edits, explore.Edits(), func(a fsmodel.Action) string { return string(a) }); err != nil {
		return err
	}
	options.Audit.Status = newStatus(cmd.Stderr)
	var result explore.Result
	if f.replay == "" {
		result, err = explore.Run(cmd.Context, dir, options)
	} else if schedule, unread := readTimeline(f.replay); unread != nil {
		return unread
	} else {
		result, err = explore.Replay(cmd.Context, dir, options, schedule)
	}
	options.Audit.Status("")
	if err != nil {
		return err
	}

	err = show(cmd.Stdout, flags.json, explorationAsJSON(options.Name, result), explorationText(options.Name, result, f.replay != ""))
	switch {
	case err != nil:
		return err
	case result.Counterexample != nil:
		if err := draw(f.svg, result.Counterexample); err != nil {
			return err
		}
		return finding(options.Name + " went stale")
	case result.Untested != "":
		return fmt.Errorf("%s is untested", options.Name)
	case f.svg != "":
		fmt.Fprintln(cmd.Stderr, "clockprobe:", draw(f.svg, nil))
	}
	return nil
}

// explorationText makes comments of all but the timeline, so that --replay reads the whole.
func explorationText(name string, r explore.Result, replayed bool) string {
	var text strings.Builder
	switch {
	case r.Counterexample != nil:
		fmt.Fprintf(&text, "# %s is stale on %s, in %d of %d tries of this timeline\n%v", name, r.Counterexample.Profile, r.Stale, r.Tries, r.Counterexample)
	case r.Untested != "":
		fmt.Fprintf(&text, "# %s is untested: %s\n", name, r.Untested)
	case replayed:
		fmt.Fprintf(&text, "# %s was not stale in %d tries of this timeline\n", name, r.Timelines)
	default:
		fmt.Fprintf(&text, "# %s was never stale\n", name)
	}
	if !replayed {
		fmt.Fprintf(&text, "# points tried: %d, in %d timelines\n", r.Points, r.Timelines)
	}
	for _, edit := range explore.Edits() {
		if reason := r.Skipped[edit]; reason != "" {
			fmt.Fprintf(&text, "# %s was not tried: %s\n", edit, reason)
		}
	}
	return text.String()
}

type explorationJSON struct {
	Subject   string                    `json:"subject"`
	Verdict   audit.Verdict             `json:"verdict"`
	Reason    string                    `json:"reason,omitempty"`
	Points    int                       `json:"points"`
	Timelines int                       `json:"timelines"`
	Skipped   map[fsmodel.Action]string `json:"skipped,omitempty"`
	Timeline  string                    `json:"timeline,omitempty"`
	Tries     int                       `json:"tries,omitempty"`
	Stale     int                       `json:"stale,omitempty"`
}

func explorationAsJSON(name string, r explore.Result) explorationJSON {
	object := explorationJSON{name, audit.Safe, r.Untested, r.Points, r.Timelines, r.Skipped, "", r.Tries, r.Stale}
	if r.Counterexample != nil {
		object.Verdict, object.Timeline = audit.Stale, r.Counterexample.String()
	} else if r.Untested != "" {
		object.Verdict = audit.Untested
	}
	return object
}
