package audit

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/fsclock/fsclock/internal/auditlimit"
	"github.com/fsclock/fsclock/settle/trace"
)

// A Rig sets a command up and runs it as an audit does, for a caller that makes
// its own edits, as package explore does. Its methods may be called concurrently.
type Rig struct {
	// Options have their defaults filled in.
	Options
	// Answers are what the command prints from scratch, for Contents.Before and Contents.After.
	Answers [2]string

	command Command
	folder  string
	sites   atomic.Int64
}

// WithRig checks that the command can be audited, and calls use. The rig lies in
// a scratch folder in dir, which is then removed.
func (c Command) WithRig(ctx context.Context, dir, name string, opts Options, use func(*Rig) error) error {
	return withAuditor(dir, opts, func(a *auditor) error {
		s := &series{auditor: a, subject: c.Subject(name)}
		if err := s.consult(ctx); err != nil {
			return err
		}
		rig := &Rig{Options: a.Options, Answers: [2]string{s.answers[original], s.answers[final]}, command: c, folder: a.folder}
		rig.Age = cmp.Or(a.Age, auditlimit.DefaultAge)
		rig.Contents = Contents{a.Contents.at(original), a.Contents.at(final)}
		return use(rig)
	})
}

// NewSite makes a folder whose input holds Contents.Before, and runs the setup there.
// The folder above it belongs to this site alone.
func (r *Rig) NewSite(ctx context.Context) (Site, error) {
	site := siteIn(filepath.Join(r.folder, "site"+strconv.FormatInt(r.sites.Add(1), 10)), r.Input)
	err := cmp.Or(os.MkdirAll(filepath.Dir(site.path()), 0o777), os.WriteFile(site.path(), r.Contents.Before, 0o666))
	if err == nil {
		_, err = r.command.open(ctx, site)
	}
	return site, err
}

// Run runs the command once, and traces it only if it is to pause. The time for which
// it will be kept waiting is added to its timeout. If it ends badly, failure says how.
func (r *Rig) Run(ctx context.Context, site Site, pause *trace.Pause, waiting time.Duration) (output, failure string, err error) {
	c := r.command
	c.Timeout = cmp.Or(c.Timeout, auditlimit.DefaultTimeout) + waiting
	if pause != nil {
		output, _, err = c.executeTraced(ctx, site, pause)
	} else {
		output, err = c.execute(ctx, site, c.tool(site), runPlain)
	}
	if errors.As(err, new(*exec.ExitError)) || errors.As(err, new(badEnding)) {
		return "", err.Error(), nil
	}
	return output, "", err
}
