package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"time"
)

// A series is all the matches of one subject.
type series struct {
	*auditor
	subject Subject
	oracle
	reliance
	// An input is minAge old at the subject's first run, and is given until maxAge to be trusted.
	minAge, maxAge time.Duration

	control *match
	matches []*match // by hazard
	// The scout finds out how old an input must be. If it cannot, the decoys try to fool the subject.
	scout  *trial
	decoys []*match
}

// A match is one hazard's tries against one subject.
type match struct {
	hazard  Hazard
	trials  []*trial
	count   Count
	skipped string
}

func (s *series) prepare(ctx context.Context) error {
	s.control = &match{hazard: unedited}
	for _, hazard := range s.Hazards {
		s.matches = append(s.matches, &match{hazard: hazard})
	}
	all := append([]*match{s.control}, s.matches...)
	if err := s.chooseAges(); err != nil {
		reason, ok := errors.AsType[unstageable](err)
		if !ok {
			return err
		}
		for _, m := range all {
			m.count.Reason = string(reason)
		}
		return nil
	}
	if err := s.consult(ctx); err != nil {
		return err
	}
	for _, m := range all {
		s.Status(fmt.Sprintf("%s: setting up %s", s.subject.Name, m.hazard.Name))
		m.trials = s.newTrials(ctx)
	}
	for _, hazard := range decoyHazards() {
		s.decoys = append(s.decoys, &match{hazard: hazard, trials: []*trial{s.newTrial(ctx, original)}})
	}
	// This follows all the setups, which may be slow, because a dirty page does not stay so for long.
	for _, m := range append(all, s.decoys...) {
		if err := m.prepare(); err != nil {
			return err
		}
	}
	// As the youngest, the scout is never trusted for an age that another input lacks.
	s.scout = s.newTrial(ctx, original)
	return s.scout.err
}

func (s *series) newTrials(ctx context.Context) (trials []*trial) {
	for range s.Tries {
		trials = append(trials, s.newTrial(ctx, original))
	}
	return trials
}

// newTrial makes a folder that holds the input, and sets the subject up in it.
func (s *series) newTrial(ctx context.Context, content version) *trial {
	folder := filepath.Join(s.folder, strconv.Itoa(len(s.trials)+1))
	t := &trial{ctx: ctx, series: s, site: siteIn(folder, s.Input), spare: filepath.Join(folder, "spare")}
	s.trials = append(s.trials, t)
	t.create(t.site.path(), content)
	t.do(func() (err error) {
		t.cache, err = s.subject.Open(ctx, t.site)
		return err
	})
	t.written = time.Now()
	return t
}

func (m *match) prepare() error {
	for _, t := range m.trials {
		if m.hazard.prepare != nil {
			m.hazard.prepare(t)
			t.written = time.Now()
		}
		if t.err != nil {
			return m.skipIfUnstageable(t.err)
		}
	}
	return nil
}

func (s *series) play(ctx context.Context) error {
	if s.scout == nil {
		s.played += 1 + len(s.matches)
		return nil
	}
	if err := s.awaitAge(ctx, s.scout, s.minAge); err != nil {
		return err
	}
	if err := s.findReliance(); err != nil {
		return err
	}
	// Those that hold the input go first, before the kernel writes their pages back.
	var holding, others []*match
	for _, m := range s.matches {
		if m.trials[0].holdsInput() {
			holding = append(holding, m)
		} else {
			others = append(others, m)
		}
	}
	total := len(s.Subjects) * (1 + len(s.matches))
	for _, m := range slices.Concat([]*match{s.control}, holding, others) {
		s.Progress(m.hazard, s.played, total)
		s.played++
		announce := func(try int) {
			s.Status(fmt.Sprintf("%d/%d %s: %s, try %d of %d", s.played, total, s.subject.Name, m.hazard.Name, try, s.Tries))
		}
		err := m.play(announce)
		if err == nil && m.count.Reason == writtenBack {
			err = s.replay(ctx, m, announce)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", m.hazard.Name, err)
		}
	}
	return nil
}

// replay gives a match new inputs, whose pages have the least time in which to be written back.
func (s *series) replay(ctx context.Context, m *match, announce func(try int)) error {
	*m = match{hazard: m.hazard, trials: s.newTrials(ctx)}
	if err := m.prepare(); err != nil {
		return err
	}
	if err := s.awaitAge(ctx, m.trials[len(m.trials)-1], s.trustedAt); err != nil {
		return err
	}
	return m.play(announce)
}

func (m *match) play(announce func(try int)) error {
	if m.skipped != "" {
		return nil
	}
	for i, t := range m.trials {
		announce(i + 1)
		m.hazard.strike(t)
		stale, reused := t.judge()
		t.close()
		if t.err != nil {
			return m.skipIfUnstageable(t.err)
		}
		m.count.Tries++
		if reused {
			m.count.Reused++
		}
		switch doubt := cmp.Or(t.series.unproven, t.doubt); {
		case stale:
			m.count.Stale++
		case doubt == "":
			m.count.Safe++
		default:
			m.count.Reason = doubt
		}
	}
	if m.count.Verdict() != Untested {
		m.count.Reason = ""
	}
	return nil
}

func (m *match) skipIfUnstageable(err error) error {
	reason, ok := errors.AsType[unstageable](err)
	if !ok {
		return err
	}
	m.skipped = string(reason)
	if m.count.Verdict() == Untested {
		m.count.Reason = m.skipped
	}
	return nil
}
