package cache

import (
	"bytes"
	"io/fs"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/statefile"
)

// taskFS turns each call into a question. Its errors name paths from the root and
// give absence one spelling, so that they too are the same on every machine.
type taskFS struct{ task *Task }

// admit refuses a name before any question is asked. The state folder is hidden
// because only a cached run has one.
func admit(op, name string) error {
	if !validPath(name) {
		return disk.PathError(op, name, fs.ErrInvalid)
	}
	if strings.Contains("/"+name+"/", "/"+statefile.FolderName+"/") {
		return disk.PathError(op, name, fs.ErrNotExist)
	}
	return nil
}

func (p *reply) failure(op, name string) error {
	switch {
	case p.err != nil:
		return disk.PathError(op, name, p.err)
	case p.answer == absent:
		return disk.PathError(op, name, fs.ErrNotExist)
	}
	return nil
}

func (f taskFS) ask(op string, kind QuestionKind, name string) (*reply, error) {
	if err := admit(op, name); err != nil {
		return nil, err
	}
	reply := f.task.ask(Question{kind, name})
	return reply, reply.failure(op, name)
}

// read never uses a remembered answer: what it records is the digest of the very
// bytes that it returns.
func (f taskFS) read(op, name string) (data []byte, isDir bool, err error) {
	if err := admit(op, name); err != nil {
		return nil, false, err
	}
	run := f.task.run
	data, entry, err := run.cache.index.ReadFile(run.ctx, name)
	if entry.Kind == settle.Dir {
		err = nil
	}
	if err := f.recordContent(op, name, entry, err); err != nil {
		return nil, false, err
	}
	return data, entry.Kind == settle.Dir, nil
}

func (f taskFS) recordContent(op, name string, entry settle.Entry, err error) error {
	state, err := stateOf(entry, err)
	if err != nil {
		f.task.spoil(&Reason{Cause: Unreadable, Name: name, Err: err})
	} else {
		f.task.record(observation{Question: Question{AskContent, name}, answer: state.content})
	}
	return (&reply{answer: state.content, err: err}).failure(op, name)
}

func (f taskFS) size(name string) int64 {
	run := f.task.run
	entry, err := run.cache.index.File(run.ctx, name)
	if f.recordContent("stat", name, entry, err) != nil || entry.Kind != settle.File {
		return 0
	}
	return entry.Size
}

func (f taskFS) Open(name string) (fs.File, error) {
	data, isDir, err := f.read("open", name)
	switch {
	case err != nil:
		return nil, err
	case isDir:
		return &openDir{info: fileInfo{fsys: f, path: name, kind: settle.Dir}}, nil
	}
	size := int64(len(data))
	return &openFile{Reader: bytes.NewReader(data), info: fileInfo{fsys: f, path: name, kind: settle.File, size: &size}}, nil
}

func (f taskFS) ReadFile(name string) ([]byte, error) {
	data, isDir, err := f.read("open", name)
	if isDir {
		return nil, disk.PathError("read", name, syscall.EISDIR)
	}
	return data, err
}

func (f taskFS) ReadDir(name string) ([]fs.DirEntry, error) {
	reply, err := f.ask("readdir", AskListing, name)
	if err != nil {
		return nil, err
	}
	return dirEntries(f, reply), nil
}

func dirEntries(f taskFS, listing *reply) []fs.DirEntry {
	entries := make([]fs.DirEntry, len(listing.entries))
	for i, entry := range listing.entries {
		entries[i] = fs.FileInfoToDirEntry(fileInfo{fsys: f, path: listing.names[i], kind: entry.Kind})
	}
	return entries
}

func (f taskFS) Stat(name string) (fs.FileInfo, error)  { return f.stat("stat", AskKind, name) }
func (f taskFS) Lstat(name string) (fs.FileInfo, error) { return f.stat("lstat", AskLinkKind, name) }

func (f taskFS) stat(op string, kind QuestionKind, name string) (fs.FileInfo, error) {
	reply, err := f.ask(op, kind, name)
	if err != nil {
		return nil, err
	}
	return fileInfo{fsys: f, path: name, kind: reply.kind}, nil
}

func (f taskFS) ReadLink(name string) (string, error) {
	reply, err := f.ask("readlink", AskLink, name)
	if err != nil {
		return "", err
	}
	if reply.kind != settle.Symlink {
		return "", disk.PathError("readlink", name, fs.ErrInvalid)
	}
	return reply.text, nil
}

func (f taskFS) Glob(pattern string) ([]string, error) {
	if _, err := path.Match(pattern, ""); err != nil || !validPattern(pattern) {
		return nil, err
	}
	// Like fs.Glob, it passes over folders that cannot be read. The result is then not stored.
	return slices.Clone(f.task.ask(Question{AskGlob, pattern}).names), nil
}

// unrecordedFS lets fs.Glob look around, so that a task depends on the matches
// and not on every name in the folders that were listed.
type unrecordedFS struct {
	run *run
	err error
}

func (u *unrecordedFS) ask(kind QuestionKind, name string) (*reply, error) {
	if err := admit("glob", name); err != nil {
		return nil, err
	}
	reply := u.run.ask(Question{kind, name})
	if reply.err != nil {
		u.err = reply.err
	}
	return reply, reply.failure("glob", name)
}

func (u *unrecordedFS) Open(string) (fs.File, error) { return nil, fs.ErrInvalid }

func (u *unrecordedFS) Stat(name string) (fs.FileInfo, error) {
	reply, err := u.ask(AskKind, name)
	if err != nil {
		return nil, err
	}
	return fileInfo{path: name, kind: reply.kind}, nil
}

func (u *unrecordedFS) ReadDir(name string) ([]fs.DirEntry, error) {
	reply, err := u.ask(AskListing, name)
	if err != nil {
		return nil, err
	}
	return dirEntries(taskFS{}, reply), nil
}
