package outputs

import (
	"slices"
	"time"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/effect"
	"github.com/fsclock/fsclock/settle/internal/index"
)

// This file records the times that a run left. A file that it wrote has a Rank,
// unless the run chose its time, and then it is Dated.

func sightingOf(stat index.Stat) effect.Sighting {
	return effect.Sighting{ID: stat.ID, Mtime: stat.Mtime, Ctime: stat.Ctime}
}

// date gives each of the files that the run wrote a Rank or a Date.
func (c *Capture) date(written []*effect.File) {
	now := c.scope.tree.fsys.Clock().Now
	took := max(0, now.Sub(c.began))
	// A mount has its own clock, by which the run ended no sooner than its last change.
	ended := map[uint64]settle.Time{}
	for _, file := range written {
		if volume := file.Seen.ID.Volume; effect.CompareTimes(file.Seen.Ctime, ended[volume]) > 0 {
			ended[volume] = file.Seen.Ctime
		}
	}
	written = slices.DeleteFunc(written, func(file *effect.File) bool {
		if file.Dated = wasChosen(file.Seen, ended[file.Seen.ID.Volume], now, took); file.Dated {
			if file.Date = file.Seen.Mtime; file.Kind == settle.File {
				file.Mtime = file.Date // or it is not as the run left it
			}
		}
		return file.Dated || file.Kind == settle.Symlink // tools go by the time of its target
	})
	slices.SortFunc(written, func(a, b *effect.File) int { return effect.CompareTimes(a.Seen.Mtime, b.Seen.Mtime) })
	var rank uint32
	for i, file := range written {
		if i == 0 || file.Seen.Mtime != written[i-1].Seen.Mtime {
			rank++
		}
		file.Rank = rank
	}
}

// wasChosen reports whether a file's time lies outside the run. In doubt it does
// not, since an output that is wrongly old would let make pass over what depends on it.
func wasChosen(seen effect.Sighting, ended settle.Time, now time.Time, took time.Duration) bool {
	end, slack := ended.Time(), effect.Tick
	switch {
	case seen.Ctime == seen.Mtime || seen.Ctime == settle.Time{}: // a plain write, or a mount with no change time
		end, slack = now, 26*time.Hour // FAT may be in another time zone
	case ended.Nsec == 0:
		slack = 2 * time.Second
	}
	return seen.Mtime.Time().Before(end.Add(-took-slack)) || seen.Mtime.Time().After(end.Add(slack))
}
