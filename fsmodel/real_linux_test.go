package fsmodel_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/afero"

	"github.com/fsclock/fsclock/fsmodel"
	"github.com/fsclock/fsclock/internal/effort"
)

type linkingFs interface {
	afero.Fs
	afero.Symlinker
	Link(oldName, newName string) error
}

type realFs struct{ afero.OsFs }

func (realFs) Link(oldName, newName string) error { return os.Link(oldName, newName) }

// A side is the model or a real folder, with the files held open on it.
type side struct {
	fsys    linkingFs
	root    string
	handles [2]afero.File
	stamps  map[string]stamps
}

type stamps struct {
	mtime, ctime time.Time
	inode        uint64
}

// TestAgreesWithARealFolder compares results, errors, contents, and which stamps moved.
func TestAgreesWithARealFolder(t *testing.T) {
	const steps = 200
	seeds := uint64(12)
	if effort.Quick() {
		seeds = 3
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			model := fsmodel.New(fsmodel.Linux250Hz)
			must(t, model.Mkdir("/root", 0o755))
			simulated := &side{fsys: model, root: "/root"}
			actual := &side{fsys: &realFs{}, root: t.TempDir()}
			defer actual.closeAll()
			probe := t.TempDir() + "/probe"
			if first := probeTime(t, probe); first.Nanosecond() == 0 {
				t.Skip("the temporary folder keeps whole seconds, which would take minutes")
			}
			var history []string
			for step := range uint64(steps) {
				want := actual.step(rand.New(rand.NewPCG(seed, step)))
				got := simulated.step(rand.New(rand.NewPCG(seed, step)))
				history = append(history, want)
				wantTree, moved := actual.survey(t)
				gotTree, _ := simulated.survey(t)
				if diff := cmp.Diff(append(wantTree, want), append(gotTree, got)); diff != "" {
					t.Fatalf("after\n%s\n(-real +model):\n%s", strings.Join(history, "\n"), diff)
				}
				if moved {
					model.Tick()
					for start := probeTime(t, probe); !probeTime(t, probe).After(start); {
						time.Sleep(200 * time.Microsecond)
					}
				}
			}
		})
	}
}

func probeTime(t *testing.T, name string) time.Time {
	write(t, afero.OsFs{}, name, "x")
	defer os.Remove(name)
	info, err := os.Stat(name)
	must(t, err)
	return info.ModTime()
}

func (s *side) closeAll() {
	for _, handle := range s.handles {
		if handle != nil {
			handle.Close()
		}
	}
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func randomName(r *rand.Rand) string {
	return pick(r, "", "", "", "a/", "a/", "b/", "a/b/") + pick(r, "a", "b", "c", "d")
}

// step does one random operation, and describes it and its result.
func (s *side) step(r *rand.Rand) string {
	name, other := randomName(r), randomName(r)
	path, otherPath := s.root+"/"+name, s.root+"/"+other
	op := pick(r, "mkdir", "mkdir", "mkdirall", "put", "put", "put", "open", "open", "remove", "removeall", "rename", "rename",
		"link", "symlink", "readlink", "chmod", "chtimes", "stat", "handle", "handle", "handle", "handle", "handle", "handle")
	var result string
	var err error
	switch op {
	case "mkdir":
		err = s.fsys.Mkdir(path, 0o700)
	case "mkdirall":
		err = s.fsys.MkdirAll(path, 0o700)
	case "put":
		err = afero.WriteFile(s.fsys, path, []byte(other), 0o600)
	case "open":
		flag := pick(r, os.O_RDONLY, os.O_WRONLY, os.O_RDWR, os.O_RDWR|os.O_APPEND, os.O_RDWR|os.O_TRUNC) |
			pick(r, 0, os.O_CREATE, os.O_CREATE, os.O_CREATE|os.O_EXCL)
		result = fmt.Sprintf("%#x", flag)
		var handle afero.File
		if handle, err = s.fsys.OpenFile(path, flag, 0o600); err == nil {
			i := r.IntN(len(s.handles))
			if s.handles[i] != nil {
				s.handles[i].Close()
			}
			s.handles[i] = handle
		}
	case "remove":
		err = s.fsys.Remove(path)
	case "removeall":
		err = s.fsys.RemoveAll(path)
	case "rename":
		err = s.fsys.Rename(path, otherPath)
	case "link":
		err = s.fsys.Link(path, otherPath)
	case "symlink":
		err = s.fsys.SymlinkIfPossible(other, path)
	case "readlink":
		result, err = s.fsys.ReadlinkIfPossible(path)
	case "chmod":
		err = s.fsys.Chmod(path, pick[fs.FileMode](r, 0o700, 0o750))
	case "chtimes":
		when := time.Unix(r.Int64N(1e9), 0)
		err = s.fsys.Chtimes(path, when, when)
	case "stat":
		var info fs.FileInfo
		if info, err = s.fsys.Stat(path + pick(r, "", "/", "/.", "/../a")); err == nil {
			result = info.Mode().Type().String()
		}
	case "handle":
		result, err = useHandle(r, pick(r, s.handles[:]...))
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	}
	return fmt.Sprintf("%s %s %s: %s %v", op, name, other, result, err)
}

func useHandle(r *rand.Rand, handle afero.File) (string, error) {
	if handle == nil {
		return "", nil
	}
	if info, err := handle.Stat(); err != nil || info.IsDir() {
		return "directory", err // its offsets are each filesystem's own affair
	}
	offset, buffer := r.Int64N(8), make([]byte, r.IntN(5)+1)
	op := pick(r, "write", "writeat", "read", "readat", "seek", "truncate")
	var n int
	var err error
	switch op {
	case "write":
		n, err = handle.WriteString("wxyz")
	case "writeat":
		n, err = handle.WriteAt([]byte("WX"), offset)
		if _, ok := errors.AsType[syscall.Errno](err); err != nil && !ok {
			err = syscall.EINVAL // package os has a private error for O_APPEND
		}
	case "read":
		n, err = handle.Read(buffer)
	case "readat":
		n, err = handle.ReadAt(buffer, offset)
	case "seek":
		offset, err = handle.Seek(offset-2, pick(r, io.SeekStart, io.SeekCurrent, io.SeekEnd))
	case "truncate":
		err = handle.Truncate(offset + 100) // whether truncating to the same size stamps is up to the filesystem
		if err == nil {
			err = handle.Truncate(offset)
		}
	}
	return fmt.Sprintf("%s %d %d %q", op, offset, n, buffer), err
}

// survey describes every file, and which of its stamps moved since the last survey.
func (s *side) survey(t *testing.T) (lines []string, anyMoved bool) {
	current := map[string]stamps{}
	var inodes []uint64
	must(t, afero.Walk(s.fsys, s.root, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		name := strings.TrimPrefix(path, s.root)
		now, before := stampsOf(info), s.stamps[name]
		current[name] = now
		inodes = append(inodes, now.inode)
		line := fmt.Sprintf("%s %v same-as=%d", name, info.Mode().Type(), slices.Index(inodes, now.inode))
		if info.Mode().IsRegular() {
			line += fmt.Sprintf(" %v %d %q", info.Mode(), info.Size(), read(t, s.fsys, path))
		}
		mtimeMoved, ctimeMoved := !now.mtime.Equal(before.mtime), !now.ctime.Equal(before.ctime)
		if now.inode == before.inode {
			line += fmt.Sprintf(" mtime-moved=%v ctime-moved=%v", mtimeMoved, ctimeMoved)
		}
		anyMoved = anyMoved || mtimeMoved || ctimeMoved
		lines = append(lines, line)
		return nil
	}))
	s.stamps = current
	return lines, anyMoved
}

func stampsOf(info fs.FileInfo) stamps {
	if simulated, ok := info.(*fsmodel.Info); ok {
		return stamps{info.ModTime(), simulated.ChangeTime(), inode(simulated)}
	}
	sys := info.Sys().(*syscall.Stat_t)
	return stamps{info.ModTime(), time.Unix(sys.Ctim.Unix()), sys.Ino}
}
