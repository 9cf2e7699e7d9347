package command

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/cache"
	"github.com/fsclock/fsclock/settle/internal/depfile"
	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/fspath"
)

// pendingDepfile is a depfile that the command is about to write. One left from
// an earlier run would list the dependencies of other sources.
type pendingDepfile struct {
	name, path string // from the root, and absolute
	stamper    *settle.Stamper
	before     settle.Stat
}

func (e *execution) expectDepfile() (pending pendingDepfile) {
	s, name := e.session, e.depfile()
	if name == "" {
		return pending
	}
	pending = pendingDepfile{name: name, path: s.root.abs(name), stamper: &settle.Stamper{ProbeDir: s.spools.Dir}}
	var err error
	if pending.before, err = pending.stamper.Stat(pending.path); err == nil && s.caching() {
		pending.stamper.Wait(e.task.Context(), pending.path) // so that writing it again must move its stamp
	}
	return pending
}

// dependencies lists what the depfile names, less the command's own outputs.
func (e *execution) dependencies(pending pendingDepfile) (accesses []cache.Access, err error) {
	if now, err := pending.stamper.Stat(pending.path); err != nil || now == pending.before || !now.Mode.IsRegular() {
		return nil, fmt.Errorf("the command did not write the depfile %s", pending.name)
	}
	file, err := os.Open(pending.path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	listed, err := depfile.Parse(file)
	if err != nil {
		return nil, fmt.Errorf("depfile %s: %w", pending.name, err)
	}
	root := e.session.root
	read := func(path string) { accesses = append(accesses, cache.Access{Path: path, Kind: cache.AccessRead}) }
	for _, name := range listed {
		if _, err := os.Stat(root.abs(name)); err != nil {
			return nil, fmt.Errorf("depfile %s names %s, which is not found from the root", pending.name, name)
		}
		switch path := e.pastOutputs(root.relative(name)); {
		case e.isOutput(path):
			e.capture.NoteRead(path)
		case filepath.IsAbs(name) && !filepath.IsAbs(path):
			// In another checkout the command may read that one's copy, or still this one.
			read(path)
			read(filepath.ToSlash(root.abs(path)))
		default:
			read(path)
		}
	}
	return accesses, nil
}

func (e *execution) isOutput(path string) bool {
	return filepath.IsLocal(path) && !strings.Contains("/"+path+"/", "/../") && e.scope.Covers(path)
}

// pastOutputs resolves a path wherever it passes through the outputs, as in
// build/../src/a.h, since after a clean that way is gone. Elsewhere it keeps the
// path's symlinks, on which the result depends.
func (e *execution) pastOutputs(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	root, reached := e.session.root, "."
	for step := range strings.SplitSeq(name, "/") {
		_, last := disk.Split(reached)
		if info, err := os.Lstat(root.abs(reached)); step == ".." && last != ".." && last != "." && err == nil && info.IsDir() {
			reached, _ = disk.Split(reached)
		} else if reached = disk.Join(reached, cmp.Or(step, ".")); e.isOutput(reached) {
			reached = root.relative(fspath.Real(root.abs(reached)))
		}
	}
	return reached
}
