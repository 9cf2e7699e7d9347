package settlecmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"syscall"
	"time"

	"github.com/fsclock/fsclock/cmd/internal/terminal"
	"github.com/fsclock/fsclock/settle/command"
)

// maxRemarks bounds what `each` says about its files, which may be thousands.
const maxRemarks = 20

// reporter tells the user what came of a session's jobs, and works out the exit status.
type reporter struct {
	*runFlags
	session          *command.Session
	requireCacheable bool

	outcomes, replayed, unshown int
	saved                       time.Duration // by the replays
	said                        map[string]bool
	code                        int
	disagreed, uncached         bool
}

func (r *reporter) run(ctx context.Context) (code int, err error) {
	if r.command.Batched() && (r.pin || r.unpin) {
		return 0, errors.New("a batch cannot be pinned: write {} in place of {}+")
	}
	if disabled := r.session.Disabled(); disabled != nil && r.requireCacheable {
		return 0, fmt.Errorf("require_cacheable is set, but %w", disabled)
	} else if disabled != nil {
		r.sayOnce("not cached: %v", disabled)
	}
	if r.dryRun {
		err = r.plan(ctx)
	} else if stopped, runErr := r.runAll(ctx); stopped {
		return 128 + int(r.session.Signal().(syscall.Signal)), nil
	} else {
		err = runErr
	}
	if err != nil {
		return 0, err
	}
	for _, declaration := range r.session.Unmatched() {
		r.sayOnce("%s matches nothing", declaration)
	}
	for _, hint := range r.session.Hints() {
		r.say("%s", hint)
	}
	switch {
	case r.code == 0 && r.disagreed:
		return 1, nil
	case r.code == 0 && r.uncached && r.requireCacheable:
		return 0, errors.New("require_cacheable is set, but the result was not cached")
	}
	return r.code, nil
}

// runAll reports whether a signal cut it short. A single command that gets one decides its own status.
func (r *reporter) runAll(ctx context.Context) (stopped bool, err error) {
	for outcome, err := range r.session.Run(ctx) {
		if unstarted, ok := errors.AsType[*command.StartError](err); ok && r.perFile {
			r.say("%s: %v", outcome.File, err)
			r.code, err = cmp.Or(r.code, unstarted.ExitCode), nil
		} else if err == nil {
			err = r.report(ctx, &outcome)
		}
		if r.session.Signal() != nil && (r.perFile || errors.Is(err, context.Canceled)) {
			return true, nil
		}
		if err != nil {
			return false, err
		}
	}
	return false, nil
}

func (r *reporter) plan(ctx context.Context) error {
	outcomes, err := r.session.Plan(ctx)
	for _, outcome := range outcomes {
		verdict := "run"
		if outcome.Replayed {
			verdict = "replay"
		}
		if r.perFile {
			verdict += " " + outcome.File
		}
		if r.explain {
			r.explainOutcome(&outcome)
		}
		fmt.Fprintln(r.session.Stdout(), verdict)
	}
	return err
}

func (r *reporter) report(ctx context.Context, outcome *command.Outcome) error {
	if r.outcomes++; outcome.Replayed {
		r.replayed++
		r.saved += outcome.Duration
	}
	if outcome.Unshown {
		r.unshown++
	}
	if r.explain {
		r.explainOutcome(outcome)
	}
	switch {
	case outcome.ExitCode == 0:
	case r.command.Batched():
		r.sayOnce("a batch ended with exit status %d", outcome.ExitCode)
		r.code = 1
	case r.perFile:
		r.say("%s: exit status %d", outcome.File, outcome.ExitCode)
		r.code = 1
	default:
		r.code = outcome.ExitCode
	}
	if r.verify && r.session.Disabled() == nil {
		r.reportVerification(outcome)
	}
	switch obstacle := outcome.Obstacle; {
	case obstacle != nil && obstacle.Cause != "":
		r.sayOnce("not cached: %v", obstacle)
	case obstacle != nil && (r.explain || r.requireCacheable): // the cache has warned of its own trouble
		r.sayOnce("not cached: %v", outcome.NotStored)
	case outcome.NotStored != nil && r.explain && r.session.Disabled() == nil:
		r.say("%snot cached: %v", label(outcome), outcome.NotStored)
	}
	r.uncached = r.uncached || outcome.Obstacle != nil
	return r.setPin(ctx, outcome)
}

// reportVerification tells of a difference in the streams, but does not fail for one.
func (r *reporter) reportVerification(outcome *command.Outcome) {
	v, label := outcome.Verification, label(outcome)
	if v == nil {
		r.sayOnce("verify: %sno stored result to compare with", label)
		return
	}
	if v.StoredExitCode != outcome.ExitCode {
		r.say("verify: %sthe exit code is %d, but %d was stored", label, outcome.ExitCode, v.StoredExitCode)
	}
	for _, path := range v.Outputs {
		r.say("verify: %soutput %s differs from the stored one", label, path)
	}
	for _, stream := range v.Streams {
		r.say("verify: %s%s differs from the stored one", label, stream)
	}
	if v.Err != nil {
		r.say("verify: %scannot read the stored streams: %v", label, v.Err)
	}
	r.disagreed = r.disagreed || v.StoredExitCode != outcome.ExitCode || len(v.Outputs) > 0
}

func (r *reporter) setPin(ctx context.Context, outcome *command.Outcome) error {
	switch {
	case !r.pin && !r.unpin:
		return nil
	case outcome.NotStored != nil:
		r.sayOnce("%sno result was stored, so no pin has changed", label(outcome))
		return nil
	case r.pin:
		return r.session.Cache().Pin(ctx, outcome.Key())
	}
	return r.session.Cache().Unpin(ctx, outcome.Key())
}

// showSavings makes a hit visible to a person. A pipe gets the command's bytes alone.
func (r *reporter) showSavings(stderr io.Writer) {
	if r.replayed == 0 || r.quiet {
		return
	}
	text := "settle: replayed"
	if r.perFile {
		text += fmt.Sprintf(" %d of %d", r.replayed, r.outcomes)
	}
	if r.saved > 0 {
		text += ", saved " + terminal.Duration(r.saved)
	}
	if r.unshown > 0 {
		text += fmt.Sprintf("; %d had a batch that printed something, which --force shows again", r.unshown)
	}
	terminal.Aside(stderr, text)
}

// label starts a message about one job.
func label(outcome *command.Outcome) string {
	if outcome.File == "" {
		return ""
	}
	return outcome.File + ": "
}

func (r *reporter) say(format string, args ...any) {
	fmt.Fprintf(r.session.Stderr(), "settle: "+format+"\n", args...)
}

func (r *reporter) sayOnce(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if r.said[text] || len(r.said) > maxRemarks {
		return
	}
	r.said[text] = true
	if len(r.said) > maxRemarks {
		text = "more remarks like these are left out"
	}
	r.say("%s", text)
}
