package settlecmd

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/fsclock/fsclock/cmd/internal/terminal"
	"github.com/fsclock/fsclock/settle"
)

const (
	// A scan shorter than this has little to lose, and is spared the cost of catching signals.
	catchSignalsAfter = 100 * time.Millisecond
	progressEvery     = 250 * time.Millisecond
)

// selection narrows the tree by the settings and by arguments, which are paths or globs.
func (a *app) selection(s settings, args []string) settle.Selection {
	sel := settle.Selection{Exclude: s.Exclude, Gitignore: s.Gitignore}
	for _, arg := range args {
		if a.isGlob(arg) {
			sel.Globs = append(sel.Globs, filepath.ToSlash(arg))
		} else {
			sel.Paths = append(sel.Paths, arg)
		}
	}
	return sel
}

// isGlob reports whether arg has wildcards and is not simply the name of a file.
func (a *app) isGlob(arg string) bool {
	if !strings.ContainsAny(arg, "*?[{") {
		return false
	}
	_, err := os.Lstat(a.fromRoot(arg))
	return err != nil
}

// scan scans the tree and saves the index, even after an error or an interrupt.
func (a *app) scan(ctx context.Context, ix *settle.Index, sel settle.Selection) (*settle.Snapshot, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	attended := make(chan struct{})
	timer := time.AfterFunc(catchSignalsAfter, func() {
		defer close(attended)
		a.attend(ctx, cancel, ix)
	})
	snapshot, err := ix.Scan(ctx, sel)
	if err == nil {
		err = ctx.Err()
	}
	if cancel(); !timer.Stop() {
		<-attended
	}
	if err := ix.Save(); err != nil {
		a.warn(fmt.Errorf("the index was not saved, which costs only speed: %w", err))
	}
	return snapshot, err
}

// attend turns a signal into a cancellation, and shows progress on a terminal, until ctx is done.
func (a *app) attend(ctx context.Context, cancel func(), ix *settle.Index) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop() // a second signal ends the process at once
	defer cancel()
	progress := terminal.NewProgress(a.stderr)
	defer progress.Show("")
	for ticks := time.Tick(progressEvery); ; {
		select {
		case <-ticks:
			stats := ix.Stats()
			progress.Show(fmt.Sprintf("settle: %d files checked, %d MiB read", stats.Files, stats.Bytes>>20))
		case <-ctx.Done():
			return
		}
	}
}
