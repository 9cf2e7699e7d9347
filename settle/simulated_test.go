package settle_test

import (
	"crypto/sha256"
	"io/fs"
	"testing"
	"time"

	"github.com/spf13/afero"

	"github.com/fsclock/fsclock/fsmodel"
	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/aferodisk"
	"github.com/fsclock/fsclock/settle/internal/disk"
)

const simulatedInput = "/work/input"

// simulated is a model machine with one input, an hour old. A test may rewrite
// what its disk reports of mounts and of that input.
type simulated struct {
	disk.FS
	t         *testing.T
	model     *fsmodel.FS
	trust     settle.Trust
	editMount func(*disk.Mount)
	editStat  func(*disk.Stat)
}

func simulate(t *testing.T, profile fsmodel.Profile) *simulated {
	model := fsmodel.New(profile)
	s := &simulated{FS: aferodisk.New(model), t: t, model: model, editMount: func(*disk.Mount) {}, editStat: func(*disk.Stat) {}}
	s.must(model.Outside().Mkdir("/work", 0o755))
	s.must(model.Outside().Mkdir("/tmp", 0o755))
	s.must(afero.WriteFile(model.Outside(), simulatedInput, []byte("v1"), 0o644))
	model.Advance(time.Hour)
	return s
}

func (s *simulated) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *simulated) index() *settle.Index {
	s.t.Helper()
	ix, err := settle.Open("/work", settle.Options{Disk: s, Trust: s.trust, Workers: 1})
	s.must(err)
	return ix
}

// reuses runs once, wants the input's true digest, and reports whether a stamp gave it.
func (s *simulated) reuses() bool {
	s.t.Helper()
	ix := s.index()
	snapshot, err := ix.Scan(s.t.Context(), settle.Selection{})
	s.must(err)
	s.must(ix.Save())
	content, err := afero.ReadFile(s.model.Outside(), simulatedInput)
	s.must(err)
	if entry, _ := snapshot.Lookup("input"); entry.Digest != sha256.Sum256(content) {
		s.t.Errorf("the digest is not that of %q", content)
	}
	return ix.Stats().Reused > 0
}

// warm shows that there is a stamp to go stale.
func (s *simulated) warm() {
	s.t.Helper()
	if s.reuses(); !s.reuses() {
		s.t.Fatal("the stamp of an unchanged file was not reused")
	}
}

func (s *simulated) stamper() *settle.Stamper { return &settle.Stamper{Disk: s, Trust: s.trust} }

func (s *simulated) stamp(stamper *settle.Stamper) (settle.Stamp, settle.Verdict) {
	s.t.Helper()
	file, err := s.model.Open(simulatedInput)
	s.must(err)
	defer file.Close()
	stamp, verdict, err := stamper.Stamp(file)
	s.must(err)
	return stamp, verdict
}

// calls counts the calls of one kind that the model gets during work.
func (s *simulated) calls(kind fsmodel.OpKind, work func()) (count int) {
	s.model.SetHook(func(op fsmodel.Op) error {
		if op.Kind == kind {
			count++
		}
		return nil
	})
	defer s.model.SetHook(nil)
	work()
	return count
}

func (s *simulated) mount(mount disk.Mount, err error) (disk.Mount, error) {
	s.editMount(&mount)
	return mount, err
}

func (s *simulated) OpenDir(path string) (disk.Dir, error) {
	dir, err := s.FS.OpenDir(path)
	return simulatedDir{dir, s}, err
}

func (s *simulated) Adopt(open fs.File) (disk.Handle, error) {
	file, err := s.FS.Adopt(open)
	whole, _ := file.(disk.File) // as the model's files are
	return simulatedFile{whole, s}, err
}

type simulatedDir struct {
	disk.Dir
	machine *simulated
}

func (d simulatedDir) Mount(name string) (disk.Mount, error) {
	return d.machine.mount(d.Dir.Mount(name))
}

func (d simulatedDir) OpenDir(name string, follow bool) (disk.Dir, error) {
	dir, err := d.Dir.OpenDir(name, follow)
	return simulatedDir{dir, d.machine}, err
}

func (d simulatedDir) Lstat(name string) (disk.Stat, error) {
	stat, err := d.Dir.Lstat(name)
	if name == "input" {
		d.machine.editStat(&stat)
	}
	return stat, err
}

func (d simulatedDir) Open(name string) (disk.File, error) {
	file, err := d.Dir.Open(name)
	if name == "input" {
		file = simulatedFile{file, d.machine}
	}
	return file, err
}

type simulatedFile struct {
	disk.File
	machine *simulated
}

func (f simulatedFile) Mount() (disk.Mount, error) { return f.machine.mount(f.File.Mount()) }

func (f simulatedFile) StatDirect() (disk.Stat, bool, error) {
	stat, direct, err := disk.StatDirect(f.File)
	f.machine.editStat(&stat)
	return stat, direct, err
}

func (f simulatedFile) Stat() (disk.Stat, error) {
	stat, err := f.File.Stat()
	f.machine.editStat(&stat)
	return stat, err
}
