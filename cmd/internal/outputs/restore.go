package outputs

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/fsclock/fsclock/settle"
)

// Source opens a stored file. Reading it must fail if its bytes are not the file's.
type Source func(File) (io.ReadCloser, error)

// Restore carries out the plan. Each file arrives whole, by rename, and is stamped
// now. After an error some are in place and some are not, and the command must run.
func (p Plan) Restore(source Source) error {
	for _, file := range p.correct {
		// The content is in the store, so a later restore may replace it.
		if !file.Kept {
			if _, held := p.set.tree.ledger.lookup(file.Path, file.Content); !held {
				p.set.hold(file, p.shared)
			}
		}
	}
	if written, removed := p.Steps(); written+removed == 0 {
		return nil
	}
	root, err := p.set.tree.confined()
	if err != nil {
		return err
	}
	defer p.set.claim().release()
	restorer := restorer{root: root, set: p.set, shared: p.shared, source: source}
	for _, file := range p.remove {
		if err := restorer.remove(file); err != nil {
			return err
		}
		p.set.tree.ledger.forget(file.Path)
	}
	for _, steps := range [][]replacement{p.folders, p.write, p.link} {
		if err := restorer.writeAll(steps); err != nil {
			return err
		}
	}
	return nil
}

// writeAll gives each writer a run of neighbouring files, since those in one folder wait for each other.
func (r restorer) writeAll(steps []replacement) error {
	// Four writers fit in the descriptors that one command is allowed.
	const mostWriters, filesPerWriter = 4, 8
	write := func(steps []replacement) error {
		for _, step := range steps {
			if err := r.write(step); err != nil {
				return fmt.Errorf("cannot restore %s: %w", step.Path, err)
			}
			r.set.hold(step.File, r.shared)
		}
		return nil
	}
	writers := min(mostWriters, runtime.GOMAXPROCS(0), len(steps)/filesPerWriter)
	if writers <= 1 || steps[0].Kind != settle.File { // a folder must precede what is in it
		return write(steps)
	}
	var group errgroup.Group
	for share := range slices.Chunk(steps, (len(steps)+writers-1)/writers) {
		group.Go(func() error { return write(share) })
	}
	return group.Wait()
}

// restorer changes the tree only through root. It looks by plain paths, which costs a call where root's costs two a level.
type restorer struct {
	root   *os.Root
	set    Set
	shared bool
	source Source
}

func (r restorer) remove(file File) error {
	if err := r.realParents(file.Path); err != nil {
		return err
	}
	if err := r.expect(file.Path, &file.Content); err != nil {
		return err
	}
	return r.root.Remove(file.Path)
}

func (r restorer) write(step replacement) error {
	if err := r.realParents(step.Path); err != nil {
		return err
	}
	if step.Kind == settle.Dir {
		return r.realFolder(step.Path, step.Perm|0o700)
	}
	err := r.place(step, r.set.tree.staging.open(r.root))
	var rename *os.LinkError
	if errors.As(err, &rename) || errors.Is(err, errNoStaging) {
		return r.place(step, path.Dir(step.Path)) // it may be on another mount
	}
	return err
}

// place builds the file in dir and moves it to its path.
func (r restorer) place(step replacement, dir string) error {
	staged := path.Join(dir, stagedName())
	err := r.build(step.File, staged)
	if err == nil {
		err = r.expect(step.Path, step.old)
	}
	if err == nil {
		err = r.root.Rename(staged, step.Path)
	}
	if err != nil {
		r.root.Remove(staged)
	}
	return err
}

func (r restorer) build(file File, staged string) error {
	if file.Kind == settle.Symlink && file.Content == linkTo(file.Target) {
		return r.root.Symlink(file.Target, staged)
	}
	if file.Kind != settle.File {
		return errors.New("the result describes it wrongly")
	}
	to, err := r.root.OpenFile(staged, os.O_WRONLY|os.O_CREATE|os.O_EXCL, file.Perm|0o400)
	if err != nil {
		return fmt.Errorf("%w: %w", errNoStaging, err)
	}
	from, err := r.source(file)
	if err == nil {
		// io.Copy would take 32 KiB for the smallest file.
		_, err = io.CopyBuffer(struct{ io.Writer }{to}, from, make([]byte, min(file.Size, 256<<10)+1))
		from.Close()
	}
	return errors.Join(err, to.Close())
}

// realParents makes the folders above a path. A Root alone would follow a symlink
// that stays inside it, and so reach files that were not declared.
func (r restorer) realParents(name string) error {
	for parent := range parents(name) {
		if err := r.realFolder(parent, fs.ModePerm); err != nil {
			return err
		}
	}
	return nil
}

func (r restorer) realFolder(name string, perm fs.FileMode) error {
	info, err := os.Lstat(r.set.tree.hostPath(name))
	if errors.Is(err, fs.ErrNotExist) {
		if err = r.root.Mkdir(name, perm); !errors.Is(err, fs.ErrExist) {
			return err
		}
		info, err = os.Lstat(r.set.tree.hostPath(name)) // a parallel restore has just made it
	}
	if err == nil && info.Mode().Type() != fs.ModeDir {
		return fmt.Errorf("%s is a symlink or a file, where a folder is needed", name)
	}
	return err
}

// expect looks at a path once more, by content and at the last moment: the plan
// may be minutes old after a slow download. A nil want means nothing.
func (r restorer) expect(name string, want *Content) error {
	info, err := os.Lstat(r.set.tree.hostPath(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if want != nil {
		found, err := r.contentAt(name, info)
		if err != nil || found.Kind == want.Kind && found.Digest == want.Digest {
			return err
		}
	}
	return inTheWay(name, false)
}

func (r restorer) contentAt(name string, info fs.FileInfo) (Content, error) {
	switch info.Mode().Type() {
	case fs.ModeDir:
		return Content{Kind: settle.Dir}, nil
	case fs.ModeSymlink:
		target, err := r.root.Readlink(name)
		return linkTo(target), err
	case 0:
		digest, err := r.digest(name, info)
		return Content{Kind: settle.File, Digest: digest}, err
	}
	return Content{Kind: settle.Special}, nil
}

func (r restorer) digest(name string, before fs.FileInfo) (settle.Digest, error) {
	file, err := r.root.Open(name)
	if err != nil {
		return settle.Digest{}, err
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return settle.Digest{}, err
	}
	after, err := os.Lstat(r.set.tree.hostPath(name))
	if err == nil && !(os.SameFile(before, after) && before.ModTime().Equal(after.ModTime())) {
		err = inTheWay(name, false)
	}
	return settle.Digest(hash.Sum(nil)), err
}
