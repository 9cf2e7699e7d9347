package audit

import (
	"slices"
	"testing"

	"github.com/fsclock/fsclock/clockprobe/internal/lab"
	"github.com/fsclock/fsclock/internal/auditlimit"
	"github.com/fsclock/fsclock/settle"
)

// bites lists where a hazard must catch a lesser rule. Without it, a hazard
// that had stopped working would look like a success for settle.
var bites = []struct {
	hazard, subject string
	mounts          []string
}{
	{"edit-after-start", "system-clock", []string{"ext4", "xfs", "btrfs", "tmpfs", "ramfs", "overlay"}},
	{"two-edits", "system-clock", []string{"ramfs"}},
	{"two-edits", "every-field", []string{"ext4-1s", "exfat"}},
	{"two-edits-backdated", "every-field", []string{"ext4-1s", "ramfs"}},
	{"mtime-put-back", "temp-probe", append([]string{lab.Temp}, lab.Names...)},
	{"mtime-put-back", "every-field", []string{"exfat"}},
	{"fixed-date", "temp-probe", append([]string{lab.Temp}, lab.Names...)},
	{"parent-swapped", "temp-probe", append([]string{lab.Temp}, lab.Names...)},
	{"held-mapping", "every-field", []string{"ext4", "ext4-1s", "xfs", "btrfs", "tmpfs"}},
	{"held-mapping-closed", "every-field", []string{"ext4", "overlay", "ramfs"}},
	{"mapping-leaves", "every-field", []string{"ext4", "xfs", "btrfs", "overlay"}},
	{"new-mapping", "every-field", []string{"tmpfs"}},
	{"write-in-flight", "every-field", []string{"ext4", "ext4-1s", "overlay", "tmpfs"}},
}

var reusingMounts = []string{"ext4", "ext4-1s", "xfs", "btrfs"}

func TestSettleIsNeverStale(t *testing.T) {
	lab.Each(t, func(t *testing.T, mount, dir string) {
		t.Parallel()
		// Another program's sync cleans the mapped pages, and so disarms some
		// hazards. Those are played again; a stale result of settle's always fails.
		const attempts = 4
		pending := Hazards()
		for range attempts {
			if pending = playHazards(t, mount, dir, pending); len(pending) == 0 {
				return
			}
		}
		for _, hazard := range pending {
			t.Errorf("%s caught no lesser rule, so it was not staged", hazard.Name)
		}
	})
}

// playHazards checks settle's results, and returns the hazards that failed to bite.
func playHazards(t *testing.T, mount, dir string, hazards []Hazard) (unstaged []Hazard) {
	tries := 5
	if slices.Contains([]string{lab.Temp, "exfat", "ntfs"}, mount) || testing.Short() {
		tries = 2
	}
	ours := settleSubjects()
	subjects := append(slices.Clone(ours), SystemClock(), TempProbe(), everyFieldSubject())
	table, err := Run(t.Context(), dir, Options{Subjects: subjects, Hazards: hazards, Tries: tries, Age: brief})
	must(t, err)
	requireEmpty(t, dir)

	for _, row := range table.Rows {
		t.Run(row.Hazard.Name, func(t *testing.T) {
			if row.Skipped != "" && mount == lab.Temp {
				t.Skip(row.Skipped)
			} else if row.Skipped != "" {
				t.Fatalf("the lab must stage every hazard: %s", row.Skipped)
			}
			for i, subject := range ours {
				if count := row.Counts[i]; count.Stale > 0 || count.Tries != tries {
					t.Errorf("%s was stale in %d of %d tries", subject.Name, count.Stale, count.Tries)
				}
			}
			if count := row.Counts[0]; count.Verdict() == Safe && !reuses(t, dir) {
				t.Errorf("settle reads every young file here, yet is called safe: %+v", count)
			}
			if !hasBitten(mount, table.Subjects, row) {
				unstaged = append(unstaged, row.Hazard)
			}
		})
	}
	for i, subject := range ours {
		count := table.Unedited[i]
		if count.Stale > 0 || slices.Contains(reusingMounts, mount) && count.Reused != count.Tries {
			t.Errorf("with no edit, %s gave %+v", subject.Name, count)
		}
	}
	return unstaged
}

func reuses(t *testing.T, dir string) bool {
	mount, err := (&settle.Stamper{ProbeDir: dir}).Mount(dir)
	must(t, err)
	return mount.Trusted && mount.Type != "overlay"
}

func hasBitten(mount string, subjects []string, row Row) bool {
	for _, bite := range bites {
		applies := bite.hazard == row.Hazard.Name && slices.Contains(bite.mounts, mount)
		if applies && row.Counts[slices.Index(subjects, bite.subject)].Stale == 0 {
			return false
		}
	}
	return true
}

func TestTempProbeClosesTheClockGap(t *testing.T) {
	for _, mount := range []string{"ext4", "ext4-1s", "ramfs"} {
		t.Run(mount, func(t *testing.T) {
			t.Parallel()
			options := Options{Subjects: []Subject{TempProbe()}, Hazards: hazardsNamed(t, "edit-after-start", "two-edits")}
			table, err := Run(t.Context(), lab.Dir(t, mount), options)
			if err != nil {
				t.Fatal(err)
			}
			if stale := table.Stale("temp-probe"); stale > 0 || table.Unedited[0].Reused != auditlimit.DefaultTries {
				t.Errorf("stale in %d tries; with no edit %+v", stale, table.Unedited[0])
			}
		})
	}
}
