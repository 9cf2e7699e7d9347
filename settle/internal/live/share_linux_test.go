package live

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/fsclock/fsclock/settle/internal/disk"
)

func TestSetsShareHalfOfTheLimit(t *testing.T) {
	limitFile = filepath.Join(t.TempDir(), "limit") // so as to starve no real watcher
	if err := os.WriteFile(limitFile, nil, 0o666); err != nil {
		t.Fatal(err)
	}
	var sets [3]*Set
	for i := range sets {
		var err error
		if sets[i], err = NewSet(disk.Native()); err != nil {
			t.Skip(err)
		}
		defer sets[i].Close()
	}
	// fill notes watches, without asking the kernel for them.
	fill := func(s *Set, most int) int {
		for s.Len() < most && !s.Full() {
			s.add(disk.WatchID(s.Len()), inode{number: uint64(s.Len())})
		}
		return s.Len()
	}
	half := sets[0].watcher.Limit() / 2
	first, second, third := fill(sets[0], half/3), fill(sets[1], half), fill(sets[2], half)
	if first != half/3 || second < half/2 || third != 0 || first+second > half {
		t.Errorf("of %d, they took %d, %d and %d", half, first, second, third)
	}
	sets[0].Close()
	if third = fill(sets[2], half); third < first || second+third > half {
		t.Errorf("of the %d that were given back, %d were taken", first, third)
	}
}
