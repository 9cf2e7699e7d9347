//go:build linux && amd64

package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// maxRounds is far more than a median needs.
const maxRounds = 300

// contender is one program's runs. Sample i is from round i.
type contender struct {
	name   string
	launch launch
	// before and after, if set, surround each run and are not timed.
	before, after func() error
	// time, if set, takes the place of launch.
	time func() (sample, error)
	// stats are words that the run must print, or with ! must not. They show that it
	// is the hit or miss that it is timed as.
	stats string

	samples []sample
	spent   time.Duration // with what came before its runs
}

// run times one run.
func (b *bench) run(c *contender) (timed sample, err error) {
	if c.before != nil {
		err = c.before()
	}
	if err == nil && c.time != nil {
		timed, err = c.time()
	} else if err == nil {
		timed, err = b.launcher.run(c.launch)
	}
	return timed, err
}

// warm lets the contenders reach their steady state.
func (b *bench) warm(runs int, contenders ...*contender) error {
	for i := range runs * len(contenders) {
		if _, err := b.run(contenders[i%len(contenders)]); err != nil {
			return err
		}
	}
	return nil
}

// race runs rounds, each in another order, until every program has had its runs
// and its time. The base runs in each, so that every sample has one to compare with.
func (b *bench) race(base *contender, others ...*contender) error {
	isDone := func(c *contender) bool { return len(c.samples) >= b.runs && c.spent >= b.budget }
	for round := range max(maxRounds, b.runs) {
		running := slices.DeleteFunc(slices.Clone(others), isDone)
		if len(running) == 0 && (len(others) > 0 || isDone(base)) {
			break
		}
		running = append(running, base)
		for i := range running {
			c, began := running[(i+round)%len(running)], time.Now()
			timed, err := b.run(c)
			if err != nil {
				return err
			}
			c.samples, c.spent = append(c.samples, timed), c.spent+time.Since(began)
			if err := c.check(timed.Messages); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *contender) check(messages string) error {
	for word := range strings.FieldsSeq(c.stats) {
		word, forbidden := strings.CutPrefix(word, "!")
		if slices.Contains(strings.Fields(messages), word) == forbidden {
			return fmt.Errorf("the run is not what is timed: want %s, got %.500s", c.stats, messages)
		}
	}
	if c.after != nil {
		return c.after()
	}
	return nil
}
