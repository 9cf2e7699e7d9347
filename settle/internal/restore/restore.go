package restore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync/atomic"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/effect"
	"github.com/fsclock/fsclock/settle/internal/fspath"
	"github.com/fsclock/fsclock/settle/internal/ledger"
	"github.com/fsclock/fsclock/settle/internal/parallel"
	"github.com/fsclock/fsclock/settle/internal/statefile"
)

// restorer changes the tree. Only files are written side by side.
type restorer struct {
	ctx     context.Context
	writer  *Writer
	job     *Job
	root    disk.Dir
	sites   *sites
	stamper *stamper
	checked string // the last path whose parents were found to be real folders
}

// Restore does a job, with up to that many goroutines.
func (w *Writer) Restore(ctx context.Context, root disk.Dir, workers int, job *Job) error {
	r := &restorer{ctx: ctx, writer: w, job: job, root: root}
	r.stamper = newStamper(w, root, job.Record)
	r.sites = &sites{job: job, root: root, whole: len(job.Files) > 1, byPath: map[string]*site{}}
	if len(job.Folders)+len(job.Files)+len(job.Links) > 0 {
		r.sites.staging = w.openStaging(root)
	}
	err := r.carryOut(workers)
	if err != nil {
		r.undo()
	}
	return err
}

// undo removes what a failed restore made from nothing, so that a run that began clean still does.
func (r *restorer) undo() {
	for _, step := range slices.Concat(r.job.Files, r.job.Links) {
		if step.Old == nil && step.placed {
			step.Perm = step.got
			r.remove(&step.File)
		}
	}
	for _, made := range slices.Backward(r.sites.made) {
		r.root.Remove(made.path) // unless it holds something else
	}
}

func (r *restorer) carryOut(workers int) error {
	job := r.job
	for i := range job.Remove {
		if err := r.remove(&job.Remove[i]); err != nil {
			return err
		}
	}
	if err := r.writeFiles(workers); err != nil {
		return err
	}
	// Any files of a folder that could not land come one by one.
	for _, steps := range [][]Step{job.Files, job.Folders, job.Links} {
		if err := r.write(steps); err != nil {
			return err
		}
	}
	for _, step := range job.Stamps {
		if err := r.restamp(step); err != nil {
			return err
		}
	}
	return r.finishFolders()
}

// writeFiles gives a writer neighbouring files, since those in one folder wait for each other.
func (r *restorer) writeFiles(workers int) error {
	// Four writers fit in the descriptors that one command is allowed.
	const mostWriters, sharesPerWriter = 4, 16
	steps, writers := r.job.Files, min(mostWriters, workers)
	shares := shareOut(steps, writers*sharesPerWriter)
	var failure atomic.Pointer[error]
	parallel.Do(writers, len(shares), func(i int) {
		if failure.Load() == nil {
			if err := r.write(shares[i]); err != nil {
				failure.Store(&err)
			}
		}
	})
	if r.sites.land(failure.Load() == nil); failure.Load() != nil {
		return *failure.Load()
	}
	for i := range steps {
		if step := &steps[i]; step.aside != nil && step.aside.landed() {
			r.enter(step)
		}
	}
	return nil
}

// shareOut cuts steps into about that many runs of equal work.
func shareOut(steps []Step, count int) (shares [][]Step) {
	const fileCost = 32 << 10 // making a file takes as long as checking and copying this many bytes
	var total, held int64
	for i := range steps {
		total += fileCost + steps[i].Size
	}
	from, share := 0, max(8*fileCost, total/int64(count))
	for i := range steps {
		if held += fileCost + steps[i].Size; held >= share || i == len(steps)-1 {
			shares, from, held = append(shares, steps[from:i+1]), i+1, 0
		}
	}
	// A large file ends its share. It goes early, or one writer would be left alone with it.
	slices.SortStableFunc(shares, func(a, b []Step) int { return cmp.Compare(b[len(b)-1].Size/share, a[len(a)-1].Size/share) })
	return shares
}

func (r *restorer) write(steps []Step) error {
	for i := range steps {
		if step := &steps[i]; !step.placed {
			if err := cmp.Or(r.ctx.Err(), r.writeOne(step)); err != nil {
				return fmt.Errorf("cannot restore %s: %w", step.Path, err)
			}
		}
	}
	return nil
}

func (r *restorer) writeOne(step *Step) error {
	if step.Kind == settle.Dir {
		_, err := r.sites.enter(step.Path)
		return err
	}
	above, name := disk.Split(step.Path)
	folder, err := r.sites.enter(above)
	if err != nil {
		return err
	}
	if step.aside = folder.top; step.aside != nil {
		return r.build(step, folder.at+"/"+name)
	}
	if folder.stages {
		if err := r.place(step, stagingPath); !errors.Is(err, errNotFromHere) {
			return err
		}
	}
	return r.place(step, above)
}

// place builds the file in dir and moves it to its path.
func (r *restorer) place(step *Step, dir string) error {
	staged := disk.Join(dir, statefile.TempName())
	err := r.build(step, staged)
	if err == nil {
		err = r.expect(step.Path, step.Old)
	}
	if err == nil {
		if err = r.root.Rename(staged, step.Path); err == nil {
			r.enter(step)
			return nil
		}
		err = fmt.Errorf("%w: %w", errNotFromHere, err)
	}
	r.root.Remove(staged)
	return err
}

// finishFolders comes last, since a write moves a folder's time, and a folder may be read-only.
func (r *restorer) finishFolders() error {
	record := r.job.Record
	for i := range slices.Backward(r.job.Folders) {
		step := &r.job.Folders[i]
		if err := r.stamper.stamp(&step.File, step.Path); err != nil {
			return err
		}
		step.got = r.setPerm(step.Path, step.Perm)
		r.enter(step)
	}
	for _, made := range slices.Backward(r.sites.made) {
		if effect.Find(record.After, made.path) != nil {
			continue
		}
		if perm, recorded := folderPerm(record, made.path); recorded {
			r.setPerm(made.path, perm)
		}
		if record.Traced { // other files' runs must know it for the command's
			stat, _ := r.root.Lstat(made.path)
			r.enter(&Step{File: effect.File{Path: made.path, State: effect.State{Kind: settle.Dir}}, got: stat.Mode & disk.ModeBits})
		}
	}
	return nil
}

// enter puts a step that has been taken in the ledger.
func (r *restorer) enter(done *Step) {
	held := ledger.Deed{State: effect.State{Kind: done.Kind, Perm: done.got, Digest: done.Digest}, Title: ledger.Own, For: r.job.For}
	if done.placed = true; done.Old != nil {
		held.Title = r.job.TitleOver(done.Old)
	}
	r.writer.Ledger.Set(done.Path, held)
}

// Clean removes the command's own outputs, and returns what is left.
func (w *Writer) Clean(ctx context.Context, root disk.Dir, present []effect.File) (left []effect.File, err error) {
	r := &restorer{ctx: ctx, writer: w, root: root}
	for _, file := range slices.Backward(present) {
		if !w.Ledger.Title(file.Path, file.State).IsOwn() {
			left = append(left, file)
		} else if err := r.remove(&file); err != nil && file.Kind == settle.Dir {
			left = append(left, file) // it holds something else
		} else if err != nil {
			return nil, fmt.Errorf("cannot clean: %w", err)
		}
	}
	slices.Reverse(left)
	return left, nil
}

func (r *restorer) remove(file *effect.File) error {
	err := r.checkParents(file.Path)
	if err == nil {
		err = r.expect(file.Path, file)
	}
	if err == nil {
		err = r.root.Remove(file.Path)
	}
	if r.checked = ""; err == nil {
		r.writer.Ledger.Set(file.Path, ledger.Deed{})
	}
	return err
}

// checkParents refuses a path that leads through a symlink, and so to a file that was not declared.
func (r *restorer) checkParents(path string) error {
	for parent := range fspath.Parents(path) {
		if fspath.Within(parent, r.checked) && r.checked != parent {
			continue
		}
		if stat, err := r.root.Lstat(parent); err != nil {
			return err
		} else if !stat.Mode.IsDir() {
			return notAFolder(parent)
		}
	}
	r.checked = path
	return nil
}

// expect looks at a path once more, by content and at the last moment: the plan
// may be minutes old after a slow download. A nil want means nothing.
func (r *restorer) expect(path string, want *effect.File) error {
	before, err := r.root.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case want == nil:
		return InTheWay(path)
	}
	now, err := r.writer.Look(r.ctx, path)
	if err != nil {
		return err
	}
	// Reading a large file takes long enough for someone to save it. Only
	// opening it again makes a network mount ask its server.
	if now.Kind == settle.File {
		if file, err := r.root.Open(path); err == nil {
			file.Close()
		}
	}
	after, err := r.root.Lstat(path)
	if err == nil && (now.State != want.State || after != before) {
		return InTheWay(path)
	}
	return err
}

// InTheWay is the error for a path that holds what may be someone's work.
func InTheWay(path string) error { return fmt.Errorf("%s is not as settle left it", path) }
