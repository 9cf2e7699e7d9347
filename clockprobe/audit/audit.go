// Package audit tests whether a cache goes stale on a real filesystem.
//
// A [Hazard] is a way to change a file that its stamp can miss. [Run] plays each
// hazard against each [Subject] in scratch folders, and counts the tries in which
// the subject's answer was not the one that a run from scratch gives.
//
// A right answer proves nothing unless the hazard was staged and the subject was
// relying on its cache. So read a [Count] by its [Verdict], not by a zero.
package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/fsclock/fsclock/clockprobe/internal/scratch"
	"github.com/fsclock/fsclock/internal/auditlimit"
)

// Options adjust an audit. The zero value runs every hazard against [SystemClock],
// [TempProbe] and [Settle].
type Options struct {
	Subjects []Subject
	Hazards  []Hazard
	// Tries is how often each hazard meets each subject, up to 200; 10 if zero.
	Tries int
	// Input is the file that the subjects read, relative to their folder; "src/input" if empty.
	Input string
	// Contents is what the input holds; by default one digit and a newline.
	Contents Contents
	// Age is the longest that an input is left to grow old while a subject still reads it.
	// If zero it is 5 s, or a longer Subject.MinAge, or for [SettleOld] 2 minutes.
	Age time.Duration
	// Progress, if set, is told of each hazard as it starts on a subject.
	Progress func(hazard Hazard, done, total int)
	// Status, if set, is told often, in a few words, what the audit is doing.
	Status func(doing string)
}

// Run audits subjects on the mount that holds dir. It works in a scratch folder
// there, which it removes even when ctx is cancelled.
func Run(ctx context.Context, dir string, opts Options) (table Table, err error) {
	err = withAuditor(dir, opts, func(a *auditor) error {
		if table, err = a.run(ctx); err != nil {
			table = Table{}
			return fmt.Errorf("%s: %w", dir, err)
		}
		return nil
	})
	return table, err
}

func withAuditor(dir string, opts Options, use func(*auditor) error) (err error) {
	if opts, err = opts.withDefaults(); err != nil {
		return err
	}
	folder, err := scratch.Make(dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, scratch.Remove(folder)) }()
	return use(&auditor{Options: opts, folder: folder})
}

func (o Options) withDefaults() (Options, error) {
	if o.Subjects == nil {
		o.Subjects = []Subject{SystemClock(), TempProbe(), Settle()}
	}
	if o.Hazards == nil {
		o.Hazards = Hazards()
	}
	if o.Progress == nil {
		o.Progress = func(Hazard, int, int) {}
	}
	if o.Status == nil {
		o.Status = func(string) {}
	}
	o.Tries = cmp.Or(o.Tries, auditlimit.DefaultTries)
	if o.Tries < 1 || o.Tries > auditlimit.MaxTries {
		return o, fmt.Errorf("tries must be from 1 to %d, not %d", auditlimit.MaxTries, o.Tries)
	}
	if o.Age < 0 {
		return o, fmt.Errorf("the age must not be negative, as %v is", o.Age)
	}
	input := cmp.Or(o.Input, auditlimit.DefaultInput)
	o.Input = filepath.ToSlash(filepath.Clean(input))
	if !filepath.IsLocal(o.Input) || o.Input == "." {
		return o, fmt.Errorf("the input must name a file inside the scratch folder, such as %s, not %q", auditlimit.DefaultInput, input)
	}
	return o, o.Contents.check()
}

type auditor struct {
	Options
	folder string
	trials []*trial
	// played counts the matches begun, over all subjects.
	played int
}

// run makes every input first, so that they all grow old at once.
func (a *auditor) run(ctx context.Context) (Table, error) {
	defer func() {
		for _, t := range a.trials {
			t.close()
		}
	}()
	all := make([]*series, len(a.Subjects))
	for i, subject := range a.Subjects {
		all[i] = &series{auditor: a, subject: subject}
		if err := all[i].prepare(ctx); err != nil {
			return Table{}, err
		}
	}
	if err := a.letClockMove(ctx); err != nil {
		return Table{}, err
	}
	for _, s := range all {
		if err := s.play(ctx); err != nil {
			return Table{}, err
		}
	}
	return a.tabulate(all), ctx.Err()
}

func (a *auditor) tabulate(all []*series) (table Table) {
	for _, s := range all {
		table.Subjects = append(table.Subjects, s.subject.Name)
		table.Unedited = append(table.Unedited, s.control.count)
	}
	for i, hazard := range a.Hazards {
		row, tries := Row{Hazard: hazard}, 0
		for _, s := range all {
			row.Counts = append(row.Counts, s.matches[i].count)
			row.Skipped = cmp.Or(row.Skipped, s.matches[i].skipped)
			tries += s.matches[i].count.Tries
		}
		if tries > 0 {
			row.Skipped = ""
		} else if row.Skipped != "" {
			row.Counts = nil
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

// unstageable is the reason why a hazard cannot be staged here.
type unstageable string

func (u unstageable) Error() string { return string(u) }
