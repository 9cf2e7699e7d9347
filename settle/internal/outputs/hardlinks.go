package outputs

import (
	"fmt"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/effect"
	"github.com/fsclock/fsclock/settle/internal/index"
)

// noteLinks gives each further name of a file the first as its Link, unless the run left both alone.
func noteLinks(files []effect.File) {
	first := make(map[index.FileID]*effect.File, len(files))
	for i := range files {
		file := &files[i]
		if file.Kind != settle.File || file.Seen.ID.Low|file.Seen.ID.High == 0 {
			continue
		}
		if other := first[file.Seen.ID]; other == nil {
			first[file.Seen.ID] = file
		} else if other.State == file.State && !(other.Kept && file.Kept) {
			file.Link = other.Path
		}
	}
}

// markSplit finds the present files that lack a hard link which the run left, or soon will.
func markSplit(record *effect.Record, present []effect.File) {
	for i := range record.After {
		if left := &record.After[i]; left.Link != "" {
			if now, first := effect.Find(present, left.Path), effect.Find(present, left.Link); now != nil {
				now.Split = first == nil || first.Seen.ID != now.Seen.ID
			}
		}
	}
}

// checkLink refuses a Link to anything but an earlier output of the same content.
func (p *Plan) checkLink(left *effect.File) error {
	first := effect.Find(p.Record.After, left.Link)
	if first == nil || first.Path >= left.Path || first.Link != "" || first.State != left.State || left.Kind != settle.File {
		return fmt.Errorf("the result links %q wrongly", left.Path)
	}
	return p.scope.check(first.Path, p.Record)
}
