package fsmodel

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/afero"
)

// Resident makes a subject of a program that keeps state in memory, as a daemon
// or a watch mode does. The first run of each schedule calls start and then the
// function that it returns. Later runs call only that function, until a kill or
// a crash makes the next one start again. Files may stay open in between.
//
// The run with no state, which gives the right output, has a new start too. The
// context is cancelled when the program dies, and its calls fail from then on.
func Resident(start func(ctx context.Context, fsys afero.Fs, clock Clock) (run func() (string, error), err error)) Subject {
	return func(fsys afero.Fs, clock Clock) (string, error) {
		model, ok := clock.(*FS)
		if !ok || model.process.life == nil {
			return "", errors.New("a Resident subject needs the clock that the checker gave it")
		}
		l := model.process.life
		if l.resident == nil {
			ctx, cancel := context.WithCancel(context.Background())
			run, err := start(ctx, fsys, clock)
			if err != nil {
				cancel()
				return "", err
			}
			l.resident, l.cancel = run, cancel
		}
		return l.resident()
	}
}

// A memory stands for what a resident subject holds between runs. It cannot be
// copied, so it is made again by repeating the runs that led to it. A nil memory
// means that no process is alive.
type memory struct {
	birth    *world // as the process found it
	firstRun int
	calls    [][]Op      // of each run so far
	answers  fingerprint // to all of them, from which the rest follows
}

func (m *memory) fingerprint() fingerprint {
	if m == nil {
		return 0
	}
	return m.answers
}

// after returns the memory that l has after one more run, which began in start.
func (m *memory) after(l *life, start *world, calls []Op) *memory {
	if l.resident == nil {
		return nil
	}
	next := memory{birth: start, firstRun: l.trail.Runs}
	if m != nil {
		next = *m
	}
	next.calls = append(slices.Clip(next.calls), calls)
	next.answers = l.process.seen
	return &next
}

// resume calls use with a process that has the memory m, in a world like w, and
// returns that world. It does not change w.
func (e *explorer) resume(w *world, m *memory, use func(*life)) *world {
	if m == nil {
		w = e.copyOf(w)
		e.live(w, use)
		return w
	}
	w = e.copyOf(m.birth)
	e.live(w, func(l *life) {
		for i, earlier := range m.calls {
			run, again := m.firstRun+i, []Op(nil)
			l.run(func(call int, op Op, _ string) {
				again = append(again, op)
				e.applyTrail(w, run, call)
			})
			e.insist(earlier, again, len(earlier))
			e.applyTrail(w, run+1, 0)
		}
		use(l)
	})
	return w
}
