package statefile

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fsclock/fsclock/settle/internal/disk"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tempDir(t *testing.T) string { return filepath.ToSlash(t.TempDir()) }

func plant(t *testing.T, path string) {
	t.Helper()
	must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte("planted"), 0o644)))
}

func link(t *testing.T, target, name string) {
	must(t, os.MkdirAll(filepath.Dir(name), 0o755))
	os.Symlink(filepath.FromSlash(target), name)
	if _, err := os.Readlink(name); err != nil {
		t.Skip("no symlinks here")
	}
}

// machine is the real disk as one user sees it. Owners are recorded, so that no test needs root.
type machine struct {
	disk.FS
	env      disk.Env
	newOwner int
	owners   map[uint64]int // by inode
	readOnly string
}

func newMachine(t *testing.T) machine {
	return machine{FS: disk.Native(), env: disk.Env{User: 1, CacheDir: tempDir(t)}, newOwner: 1, owners: map[uint64]int{}}
}

func (m machine) as(user int) machine {
	m.env.User, m.newOwner = user, user
	return m
}

func (m machine) Env() disk.Env { return m.env }

func (m machine) OpenDir(path string) (disk.Dir, error) {
	dir, err := m.FS.OpenDir(path)
	return machineDir{dir, m, m.readOnly != "" && strings.HasPrefix(path, m.readOnly)}, err
}

type machineDir struct {
	disk.Dir
	m        machine
	readOnly bool
}

func (d machineDir) Writable() bool { return !d.readOnly }

func (d machineDir) OpenDir(name string, follow bool) (disk.Dir, error) {
	dir, err := d.Dir.OpenDir(name, follow)
	return machineDir{dir, d.m, d.readOnly}, err
}

func (d machineDir) Lstat(name string) (disk.Stat, error) {
	stat, err := d.Dir.Lstat(name)
	stat.Owner = 1
	if owner, known := d.m.owners[stat.Inode]; known {
		stat.Owner = uint32(owner)
	}
	return stat, err
}

func (d machineDir) own(name string, err error) error {
	if stat, _ := d.Lstat(name); err == nil {
		d.m.owners[stat.Inode] = d.m.newOwner
	}
	return err
}

func (d machineDir) Mkdir(name string, perm fs.FileMode) error {
	return d.own(name, d.Dir.Mkdir(name, perm))
}

func (d machineDir) Create(name string, perm fs.FileMode) (disk.File, error) {
	file, err := d.Dir.Create(name, perm)
	return file, d.own(name, err)
}

func setMark(t *testing.T, l Location, text string, age time.Duration) {
	t.Helper()
	name, then := l.own.PerUser("mark-m"), time.Now().Add(-age)
	must(t, l.own.Write(name, testFormat, writing([]byte(text))))
	must(t, os.Chtimes(l.Own+"/"+name, then, then))
}

func wantMark(t *testing.T, l Location, want string) {
	t.Helper()
	folder, name := l.Latest("mark-m")
	got := ""
	if payload, err := folder.Read(name, testFormat); !disk.IsAbsent(err) {
		must(t, err)
		got = string(payload.Bytes)
	}
	if got != want {
		t.Errorf("the mark is %q, want %q", got, want)
	}
}

func TestNoSymlinkLeadsOutOfAFolder(t *testing.T) {
	for _, linked := range []string{".settle", ".settle/store", ".settle/store/a", ".settle/store/a/b"} {
		m, root, outside := newMachine(t), tempDir(t), tempDir(t)
		m.env.CacheDir = ""
		victim := outside + strings.TrimPrefix(".settle/store/a/b/file", linked)
		plant(t, victim)
		link(t, outside, root+"/"+linked)
		folder := Locate(m, root, "").Private(StoreFolder)
		attempts := map[string]error{"replace": folder.Replace("a/b/file", writing(nil))}
		if dir, err := folder.Open(); err == nil {
			_, attempts["open"] = dir.Open("a/b/file")
			_, attempts["lstat"] = dir.Lstat("a/b/file")
			_, attempts["list"] = dir.OpenDir("a/b", true)
			_, attempts["create"] = dir.Create("a/b/new", 0o600)
			_, attempts["climb"] = dir.Lstat("../store")
			attempts["mkdir"] = dir.Mkdir("a/b/sub", 0o700)
			attempts["touch"] = dir.Touch("a/b/file", time.Now())
			attempts["chmod"] = dir.Chmod("a/b/file", 0o600)
			attempts["rename"] = dir.Rename("a/b/file", "taken")
			attempts["remove"] = dir.Remove("a/b/file")
			dir.Close()
		}
		for call, err := range attempts {
			if err == nil {
				t.Errorf("%s followed %s", call, linked)
			}
		}
		if data, _ := os.ReadFile(victim); string(data) != "planted" {
			t.Errorf("through %s the file became %q", linked, data)
		}
	}
}

func TestOnlyAFolderThatTheUserNamedMayBeASymlink(t *testing.T) {
	m, root, outside := newMachine(t), tempDir(t), tempDir(t)
	link(t, outside, root+"/.settle")
	l := Locate(m, root, "")
	setMark(t, l, "kept", 0)
	if left, _ := os.ReadDir(outside); l.Refused == nil || len(left) > 0 {
		t.Errorf("refused: %v; written: %v", l.Refused, left)
	}
	must(t, Locate(m, root, root+"/.settle").Private(StoreFolder).Replace("a", writing(nil)))
	must(t, NewFolder(m, root+"/.settle").Replace("a", writing(nil)))
	if got := names(NewFolder(m, outside)); !slices.Equal(got, []string{"a", "store"}) {
		t.Errorf("the named folder holds %q", got)
	}
}

func TestAUsersFolderGainsAndLosesNothing(t *testing.T) {
	folder, old := NewFolder(disk.Native(), tempDir(t)), time.Now().Add(-time.Hour)
	want := []string{".tmp-notes", ".tmp-settle-0123456789abcdef0", ".tmp-settle-notes-for-monday", "new"}
	for _, name := range want[:3] {
		plant(t, folder.Path()+"/"+name)
		must(t, os.Chtimes(folder.Path()+"/"+name, old, old))
	}
	must(t, folder.Replace("new", writing(nil)))
	if got := names(folder); !slices.Equal(got, want) {
		t.Errorf("the folder holds %q", got)
	}
}

// exposed lists the files below dir, but .gitignore, that other users can reach and read.
func exposed(t *testing.T, dir string) (paths []string) {
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		info, _ := entry.Info()
		switch closed := info.Mode()&0o077 == 0; {
		case closed && entry.IsDir() && path != ".":
			return fs.SkipDir
		case !closed && !entry.IsDir() && entry.Name() != ".gitignore":
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func TestLocalStateIsPrivateAndARemoteIsNot(t *testing.T) {
	for _, stateDir := range []string{"", tempDir(t)} {
		remote := NewFolder(disk.Native(), tempDir(t))
		plant(t, remote.Path()+"/plain")
		if err := os.Chmod(remote.Path()+"/plain", 0o600); err != nil || len(exposed(t, remote.Path())) > 0 {
			t.Skip("no permissions here")
		}
		must(t, errors.Join(os.WriteFile(remote.Path()+"/usual", nil, 0o666), remote.Replace("ours", writing(nil))))
		usual, _ := os.Stat(remote.Path() + "/usual")
		if ours, _ := os.Stat(remote.Path() + "/ours"); ours.Mode() != usual.Mode() {
			t.Errorf("a remote's file has the mode %v, not %v", ours.Mode(), usual.Mode())
		}

		m, root := newMachine(t), tempDir(t)
		l := Locate(m, root, stateDir)
		setMark(t, l, "secret", 0)
		must(t, l.Private(StoreFolder).Replace("blobs/ab/c", writing(nil)))
		if open := exposed(t, l.Shared); len(open) > 0 {
			t.Errorf("new state: others can read %q", open)
		}

		// As an earlier release left it. One read closes all of it.
		plant(t, l.Shared+"/tables/t")
		plant(t, l.Own+"/index-sha256-1")
		must(t, filepath.WalkDir(l.Shared, func(path string, _ fs.DirEntry, _ error) error { return os.Chmod(path, 0o755) }))
		wantMark(t, Locate(m, root, stateDir), "secret")
		if open := exposed(t, l.Shared); len(open) > 0 {
			t.Errorf("old state: others can read %q", open)
		}
	}
}

func TestUsersOfOneStateFolderKeepApart(t *testing.T) {
	for _, stateDir := range []string{"", tempDir(t)} {
		m, root := newMachine(t), tempDir(t)
		setMark(t, Locate(m, root, stateDir), "first's", time.Hour)
		must(t, Locate(m, root, stateDir).Private(StoreFolder).Replace("a", writing(nil)))

		wantMark(t, Locate(m.as(0), root, stateDir), "first's")
		setMark(t, Locate(m.as(0), root, stateDir), "root's", 0)
		must(t, Locate(m.as(0), root, stateDir).Private(StoreFolder).Replace("b", writing(nil)))

		for user, want := range map[int]struct{ mark, file string }{1: {"first's", "a"}, 0: {"root's", "b"}} {
			l := Locate(m.as(user), root, stateDir)
			wantMark(t, l, want.mark)
			if got := names(l.Private(StoreFolder)); !slices.Equal(got, []string{".gitignore", want.file}) {
				t.Errorf("user %d has %q", user, got)
			}
		}

		l := Locate(m, root, stateDir)
		must(t, os.Rename(l.Shared+"/store.0", l.Shared+"/store.2"))
		if err := Locate(m.as(2), root, stateDir).Private(StoreFolder).Replace("c", writing(nil)); !errors.Is(err, errNotOurs) {
			t.Errorf("in a folder that another user made under our name: %v", err)
		}
	}
}

func TestAMountThatGivesEveryFileOneOwnerStillWorks(t *testing.T) {
	m, root := newMachine(t), tempDir(t)
	m.newOwner = 99
	for _, name := range []string{"a", "b"} {
		must(t, Locate(m, root, "").Private(StoreFolder).Replace(name, writing(nil)))
	}
	if got := names(Locate(m, root, "").Private(StoreFolder)); !slices.Equal(got, []string{".gitignore", "a", "b"}) {
		t.Errorf("the store holds %q", got)
	}
}

func TestAMarkFollowsATreeThatTurnsReadOnlyAndBack(t *testing.T) {
	m, root := newMachine(t), tempDir(t)
	frozen := m
	frozen.readOnly = root
	for i, writer := range []machine{m, frozen, m} {
		text := strings.Repeat("x", i+1)
		setMark(t, Locate(writer, root, ""), text, time.Duration(3-i)*time.Hour)
		wantMark(t, Locate(m, root, ""), text)
		wantMark(t, Locate(frozen, root, ""), text)
	}
	must(t, os.RemoveAll(root+"/.settle"))
	wantMark(t, Locate(m, root, ""), "")
}

func TestAPayloadOutlivesItsFileBeingCutShort(t *testing.T) {
	folder, format := newTestFolder(t), Format{Magic: "large\n", MaxSize: 8 << 20}
	for _, size := range []int{largest, 3 << 20} {
		want := bytes.Repeat([]byte{7}, size)
		must(t, folder.Write("file", format, writing(want)))
		payload, err := folder.Read("file", format)
		must(t, errors.Join(err, os.Truncate(folder.Path()+"/file", 0)))
		if !bytes.Equal(payload.Bytes, want) {
			t.Errorf("%d bytes changed", size)
		}
	}
}
