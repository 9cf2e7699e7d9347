package audit

import (
	"context"
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fsclock/fsclock/internal/auditlimit"
)

func TestMain(m *testing.M) {
	flag.Set("test.parallel", "12") // by default; the time goes in waiting for files to age
	m.Run()
}

// brief is an age for subjects that have no rule about age.
const brief = 30 * time.Millisecond

// reader reads its input in every run, or else only in the first.
func reader(name string, always bool) Subject {
	open := func(_ context.Context, site Site) (Cache, error) {
		var content []byte
		return func(_ context.Context, afterRead func()) (_ Result, err error) {
			defer afterRead()
			reused := content != nil && !always
			if !reused {
				content, err = os.ReadFile(site.path())
			}
			return Result{Output: string(content), Reused: reused}, err
		}, nil
	}
	return Subject{Name: name, Open: open}
}

func TestEveryHazardChangesTheInputAfterARun(t *testing.T) {
	const tries = 2
	table, err := Run(t.Context(), t.TempDir(), Options{
		Subjects: []Subject{reader("always", true), reader("once", false)},
		Tries:    tries,
		Age:      brief,
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range table.Rows {
		if row.Skipped != "" {
			t.Logf("skipped %s: %s", row.Hazard.Name, row.Skipped)
			continue
		}
		always, once := row.Counts[0], row.Counts[1]
		if always.Verdict() != Untested || !strings.Contains(always.Reason, "still read the input") {
			t.Errorf("%s: reading always is %s: %s", row.Hazard.Name, always.Verdict(), always.Reason)
		}
		// Where a reader waits for the writer, the one read sees the finished write.
		if row.Hazard.Name == "write-in-flight" && once.Verdict() != Safe {
			continue
		}
		if always.Stale+always.Reused > 0 || once != (Count{Tries: tries, Stale: tries, Reused: tries}) {
			t.Errorf("%s: reading always gave %+v, reading once gave %+v", row.Hazard.Name, always, once)
		}
	}
	if got := table.Unedited[1]; got != (Count{Tries: tries, Reused: tries, Safe: tries}) {
		t.Errorf("with no edit, reading once gave %+v", got)
	}
}

func TestCancellingLeavesNothingBehind(t *testing.T) {
	for _, cancelAt := range []int{0, 3, len(Hazards())} {
		dir := t.TempDir()
		ctx, cancel := context.WithCancel(t.Context())
		_, err := Run(ctx, dir, Options{Tries: 1, Age: brief, Progress: func(_ Hazard, done, _ int) {
			if done == cancelAt {
				cancel()
			}
		}})
		cancel()
		if !errors.Is(err, context.Canceled) {
			t.Errorf("cancelled at hazard %d, got %v", cancelAt, err)
		}
		requireEmpty(t, dir)
	}
}

func TestInputWithoutAFolderSkipsTheSwap(t *testing.T) {
	table, err := Run(t.Context(), t.TempDir(), Options{Input: "input", Tries: 1, Age: brief, Hazards: hazardsNamed(t, "parent-swapped")})
	if err != nil {
		t.Fatal(err)
	}
	if row := table.Rows[0]; row.Counts != nil || !strings.Contains(row.Skipped, "folder of its own") {
		t.Errorf("got %+v", row)
	}
}

func TestBadOptions(t *testing.T) {
	dir := t.TempDir()
	for want, options := range map[string]Options{
		"not -1":            {Tries: -1},
		"from 1 to 200":     {Tries: auditlimit.MaxTries + 1},
		`not "../input"`:    {Input: "../input"},
		`not "src/.."`:      {Input: "src/.."},
		"negative":          {Age: -1},
		"not 1 and 2 bytes": {Contents: Contents{[]byte("a"), []byte("bb")}},
		"must differ":       {Contents: Contents{[]byte("a"), []byte("a")}},
		"at most 1 MiB":     {Contents: Contents{make([]byte, auditlimit.MaxContents+1), []byte("a")}},
		"inside":            {Input: filepath.Join(dir, "input")},
	} {
		if _, err := Run(t.Context(), dir, options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	if _, err := Run(t.Context(), filepath.Join(dir, "absent"), Options{}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing folder gave %v", err)
	}
	requireEmpty(t, dir)
}
