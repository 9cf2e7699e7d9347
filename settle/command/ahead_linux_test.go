package command

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fsclock/fsclock/settle/trace"
)

func TestALargeInputIsHashedWhileTheCommandRunsAndAnEditAfterThatCounts(t *testing.T) {
	if err := trace.Available(); err != nil {
		t.Skip(err)
	}
	const size = 8 << 20 // more than the shell and its libraries
	c := Command{Dir: t.TempDir(), Args: []string{"sh", "-c", "cat large >/dev/null; until [ -e done ]; do sleep 0.01; done"}, Ignore: []string{"done"}}
	large := filepath.Join(c.Dir, "large")
	write(t, large, strings.Repeat("a", size))
	s, err := Open(t.Context(), c)
	check(t, err)
	defer s.Close()

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	go func() {
		for ctx.Err() == nil && s.Cache().Index().Stats().Bytes < size {
			time.Sleep(time.Millisecond)
		}
		os.WriteFile(large, []byte(strings.Repeat("b", size)), 0o666)
		os.WriteFile(filepath.Join(c.Dir, "done"), nil, 0o666)
	}()
	for outcome, err := range s.Run(ctx) {
		if err != nil || ctx.Err() != nil {
			t.Fatalf("the file was not read meanwhile: %v", err)
		}
		if outcome.NotStored == nil || !strings.Contains(outcome.NotStored.String(), "large") {
			t.Errorf("the edit went unseen: %v", outcome.NotStored)
		}
	}
}
