package lastresult

import (
	"github.com/fsclock/fsclock/settle/internal/parallel"
	"github.com/fsclock/fsclock/settle/internal/question"
	"github.com/fsclock/fsclock/settle/internal/scan"
)

// replayShared replays the shared observations that layer n's rows want. Those of
// paths and listings go first, folder by folder, so that each folder is opened once.
func (b *Bulk) replayShared(n int) {
	layer, maySkip := b.layers[n], n > 0 || b.hasOwn || b.asker.RemembersAny()
	b.asker.Share(layer.shared.len(), func(looker *question.Looker, strides scan.Strides) {
		r := sharedReplay{Bulk: b, layer: layer, number: n, maySkip: maySkip, looker: looker}
		for from, to := range strides {
			r.replay(layer.firstOfName(from), layer.firstOfName(to))
		}
	})
	var others []int
	for i, found := range layer.sharedFound {
		if found == wanted {
			others = append(others, i)
		}
	}
	parallel.Do(b.asker.Workers, len(others), func(k int) {
		if was, _ := layer.sharedAnswer(others[k]); was.kind < question.Invalid && b.asker.Confirms(was.asked(), *was.answer) {
			layer.sharedFound[others[k]] = holds
		}
	})
}

func (l *replayed) gatherHeld() map[question.Question]int {
	held := make(map[question.Question]int, len(l.sharedFound))
	for i, found := range l.sharedFound {
		if found == holds {
			was, _ := l.sharedAnswer(i)
			held[was.asked()] = i
		}
	}
	return held
}

// firstOfName moves a boundary on, so that all the observations of one path fall to one worker.
func (p *packed) firstOfName(i int) int {
	for i > 0 && i < p.shared.len() && nameOf(p.shared.at(i)) == nameOf(p.shared.at(i-1)) {
		i++
	}
	return i
}

// sharedReplay is one worker's part in replayShared.
type sharedReplay struct {
	*Bulk
	layer   *replayed
	number  int  // of the layer
	maySkip bool // the run may have seen some of the paths already
	looker  *question.Looker
	waiting [question.Looks]waiting
}

// waiting is the observations that are gathered for one Look.
type waiting struct {
	observations []numbered
	paths        []string // each once
	firsts       []int    // where each path's observations begin
}

type numbered struct {
	packedAnswer
	found *finding
}

func (r *sharedReplay) replay(from, to int) {
	for i := from; i < to; i++ {
		found := &r.layer.sharedFound[i]
		if *found != wanted {
			continue
		}
		switch was, _ := r.layer.sharedAnswer(i); {
		case was.kind.Look() != question.NoLook:
			r.gather(numbered{was, found})
		case was.kind == question.Variant: // it asks nothing, and each task may have its own
			*found = holds
		case was.kind == question.Names:
			r.lookAtWaiting() // they are in earlier folders
			if r.looker.ConfirmsNames(was.asked(), *was.answer) {
				*found = holds
			}
		}
	}
	r.lookAtWaiting()
}

// gather has an observation wait for a look at its path, unless the run has seen that already.
func (r *sharedReplay) gather(o numbered) {
	look := o.kind.Look()
	if r.maySkip {
		if now, held := r.held(o.asked(), r.number); held {
			o.found.compare(o.packedAnswer, now.Answer)
			return
		} else if r.asker.Remembers(look, o.name) {
			return
		}
	}
	w := &r.waiting[look]
	if len(w.paths) == 0 || w.paths[len(w.paths)-1] != o.name {
		w.paths, w.firsts = append(w.paths, o.name), append(w.firsts, len(w.observations))
	}
	w.observations = append(w.observations, o)
}

// lookAtWaiting leaves with the asker each state that is not as recorded.
func (r *sharedReplay) lookAtWaiting() {
	for look := question.NoLook + 1; look < question.Looks; look++ {
		w := &r.waiting[look]
		if len(w.paths) == 0 {
			continue
		}
		w.firsts = append(w.firsts, len(w.observations))
		r.looker.LookAtAll(look, w.paths, func(p int, now question.State, err error) {
			for _, o := range w.observations[w.firsts[p]:w.firsts[p+1]] {
				if err == nil && !o.found.compare(o.packedAnswer, o.kind.Answer(now)) {
					r.asker.Remember(look, o.name, now, nil)
				}
			}
		})
		*w = waiting{w.observations[:0], w.paths[:0], w.firsts[:0]}
	}
}
