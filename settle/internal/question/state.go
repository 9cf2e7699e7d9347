package question

import (
	"crypto/sha256"
	"encoding/binary"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/fspath"
	"github.com/fsclock/fsclock/settle/internal/index"
	"github.com/fsclock/fsclock/settle/internal/inner"
	"github.com/fsclock/fsclock/settle/internal/scan"
	"github.com/fsclock/fsclock/settle/internal/wire"
)

// Look is a way to find the state of a path, at one stat when nothing has changed.
type Look uint8

const (
	NoLook     Look = iota
	ReadTarget      // all but Target, through symlinks and the index
	ReadEntry       // the same, of the path itself
	StatEntry       // Kind, Target and Stat, less its ID, of the path itself; nothing is read
	Looks           // how many there are
)

// State is what a Look finds. Its Kind is zero if nothing is there.
type State struct {
	Kind   settle.Kind
	Exec   bool
	Digest settle.Digest
	Stat   settle.Stat
	Target string // of a symlink
}

// StateOf takes what the index said of a path. Absence is not an error.
func StateOf(entry settle.Entry, err error) (State, error) {
	if err != nil {
		return State{}, unlessAbsent(err)
	}
	return State{Kind: entry.Kind, Exec: entry.Exec, Digest: entry.Digest}, nil
}

func stateFound(f *index.Finding, err error) (State, error) {
	return State{Kind: settle.Kind(f.Kind), Exec: f.Tag() == 'x', Digest: f.Digest, Stat: settle.Stat(f.Stamp.Stat)}, unlessAbsent(err)
}

func unlessAbsent(err error) error {
	if err == nil || disk.IsAbsent(err) {
		return nil
	}
	return err
}

func contentAnswer(s State) Answer {
	if s.Kind != settle.File {
		return kindAnswer(s.Kind)
	}
	return Answer(s.Digest)
}

// fileAnswer follows the stored format, in which an executable's answer is its
// digest with the first byte inverted. Nothing decodes it.
func fileAnswer(s State) Answer {
	answer := contentAnswer(s)
	if s.Kind == settle.File && s.Exec {
		answer[0] = ^answer[0]
	}
	return answer
}

func linkAnswer(s State) Answer { return wire.NewKey("link").Text("target", s.Target).Sum() }

func timeAnswer(s State) Answer { return sha256.Sum256(appendTime(nil, s.Stat.Mtime)) }

func appendTime(to []byte, t settle.Time) []byte {
	return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(to, uint64(t.Sec)), uint32(t.Nsec))
}

func kindAnswer(kind settle.Kind) Answer {
	switch kind {
	case settle.File:
		return Answer{'f'}
	case settle.Dir:
		return Answer{'d'}
	case settle.Symlink:
		return Answer{'l'}
	}
	return Answer{'?'}
}

// LookAt finds the state of a path as it is now, and remembers nothing.
func (a *Asker) LookAt(look Look, path string) (State, error) {
	if path = a.onThisMachine(path); look == StatEntry {
		root, err := a.root()
		if err != nil {
			return State{}, err
		}
		return statEntry(root, path)
	}
	found, err := inner.Of(a.Index).Find(a.ctx, path, look == ReadTarget)
	return stateFound(&found, err)
}

// LookAtAll is LookAt for many paths, which are best grouped by folder. It calls
// visit from several goroutines, and passes over the rest if it is cancelled.
func (a *Asker) LookAtAll(look Look, paths []string, visit func(i int, now State, err error)) {
	a.Share(len(paths), func(l *Looker, strides scan.Strides) {
		for from, to := range strides {
			l.LookAtAll(look, paths[from:to], func(i int, now State, err error) { visit(from+i, now, err) })
		}
	})
}

// Looker answers for one goroutine, and remembers nothing. It is quickest folder by folder.
type Looker struct {
	asker  *Asker
	finder *scan.Finder
	buffer []byte
}

// Share deals out the numbers below n to workers that each have a Looker, until it is cancelled.
func (a *Asker) Share(n int, work func(*Looker, scan.Strides)) {
	if n > 0 {
		_ = inner.Of(a.Index).Share(a.ctx, n, func(finder *scan.Finder, strides scan.Strides) { work(&Looker{asker: a, finder: finder}, strides) })
	}
}

// LookAtAll is Asker.LookAtAll on this goroutine.
func (l *Looker) LookAtAll(look Look, paths []string, visit func(i int, now State, err error)) {
	if look != StatEntry {
		l.finder.FindAll(l.asker.allOnThisMachine(paths), look == ReadTarget, func(i int, _ string, found *index.Finding, err error) {
			now, err := stateFound(found, err)
			visit(i, now, err)
		})
		return
	}
	for i := 0; i < len(paths); {
		from, folder := i, fspath.Dir(paths[i])
		for i++; i < len(paths) && fspath.Dir(paths[i]) == folder; i++ {
		}
		l.asker.statFolder(folder, paths[from:i], func(k int, now State, err error) { visit(from+k, now, err) })
	}
}

// statFolder goes by whole paths if they are few, or their folder will not open.
func (a *Asker) statFolder(folder string, paths []string, visit func(i int, now State, err error)) {
	const worthOpening = 8
	look := func(path string) (State, error) { return a.LookAt(StatEntry, path) }
	if root, err := a.root(); err == nil && len(paths) >= worthOpening {
		if dir, err := root.OpenDir(a.onThisMachine(folder), true); err == nil {
			defer dir.Close()
			look = func(path string) (State, error) {
				_, name := fspath.Split(path)
				return statEntry(dir, name)
			}
		}
	}
	for i, path := range paths {
		now, err := look(path)
		visit(i, now, err)
	}
}

func statEntry(dir disk.Dir, name string) (s State, err error) {
	raw, err := dir.Lstat(name)
	s.Stat = settle.Stat{Size: raw.Size, Mtime: raw.Mtime, Ctime: raw.Ctime, Mode: raw.Mode, Sequence: raw.Sequence, ID: settle.FileID{Low: raw.Inode}}
	if s.Kind = KindOf(raw.Mode); err == nil && s.Kind == settle.Symlink {
		s.Target, err = dir.Readlink(name)
	}
	if err != nil {
		return State{}, unlessAbsent(err)
	}
	return s, nil
}
