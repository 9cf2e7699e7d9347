package runner

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/fsclock/fsclock/cmd/internal/depfile"
	"github.com/fsclock/fsclock/settle"
)

// pendingDepfile is a depfile that the command is about to write. One left from
// an earlier run would list the dependencies of other sources.
type pendingDepfile struct {
	path   string
	before settle.Stat
}

func (r *Runner) expectDepfile(ctx context.Context, path string) pendingDepfile {
	before, err := r.stamper.Stat(path)
	if err == nil {
		r.stamper.Wait(ctx, path) // so that writing it again must move its stamp
	}
	return pendingDepfile{path, before}
}

// dependencies lists what the depfile names, less the command's own outputs.
func (r *Runner) dependencies(pending pendingDepfile, isOutput func(string) bool) ([]string, error) {
	if now, err := r.stamper.Stat(pending.path); err != nil || now == pending.before || !now.Mode.IsRegular() {
		return nil, fmt.Errorf("the command did not write the depfile %s", pending.path)
	}
	file, err := os.Open(pending.path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	listed, err := depfile.Parse(file)
	if err != nil {
		return nil, fmt.Errorf("depfile %s: %w", pending.path, err)
	}
	var paths []string
	for _, name := range listed {
		path := tidy(r.root.relative(name))
		if filepath.IsLocal(path) && isOutput(path) {
			continue
		}
		if _, err := os.Stat(name); err != nil {
			return nil, fmt.Errorf("depfile %s names %s, which is not found from the root", pending.path, name)
		}
		// In another checkout the command may read that one's copy, or still this one.
		paths = append(paths, path, filepath.ToSlash(name))
	}
	return paths, nil
}
