//go:build linux && (amd64 || arm64)

package trace

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// uses maps a path to the ways in which it must be used. After a minus come
// the ways in which it must not; "-*" forbids all others.
type uses map[string]string

func (r *run) wantUses(want uses) {
	r.Helper()
	for name, spec := range want {
		got := strings.FieldsFunc(r.find(name).Use.String(), func(c rune) bool { return c == '|' })
		words := strings.Fields(spec)
		for _, word := range words {
			use, forbidden := strings.CutPrefix(word, "-")
			if use == "*" && len(got) != len(words)-1 || use != "*" && slices.Contains(got, use) == forbidden {
				r.Errorf("%s: %v, want %s", name, got, spec)
				break
			}
		}
	}
}

func TestUses(t *testing.T) {
	long := strings.Repeat("d", 250)
	for _, c := range []struct {
		name, setup, script string
		want                uses
	}{
		{"read", "", ": <file", uses{"file": "read -*", "sub": "-*"}},
		{"stat", "", "test -f file", uses{"file": "statted -*"}},
		{"access", "", "test -r file", uses{"file": "checked -read"}},
		{"first missing ancestor", "", "! test -e sub/a/b/c", uses{"sub": "searched -*", "sub/a": "absent -*", "sub/a/b": "-*"}},
		{"file as folder", "", "! test -e file/x", uses{"file": "checked -*", "file/x": "-*"}},
		{"dot dot", "", "cd sub; : <../file", uses{"file": "read -*"}},
		{"dot dot after a link", "mkdir sub/deep; ln -s sub/deep link", ": <link/../inner", uses{"link": "followed -*", "sub/deep": "searched -*", "sub/inner": "read -*", "inner": "-*"}},
		{"chain of links", "ln -s b a; ln -s \"$PWD/file\" b", ": <a", uses{"a": "followed -*", "b": "followed -*", "file": "read -*"}},
		{"link not followed", "ln -s file a; ln -s file b", "test -h a; readlink b", uses{"a": "statted -*", "b": "followed", "file": "-*"}},
		{"trailing slash", "ln -s sub link", "! test -h link/", uses{"link": "followed -*", "sub": "statted -*"}},
		{"dangling link", "ln -s new link", "echo x >link", uses{"link": "followed -*", "new": "overwritten created -*"}},
		{"loop", "ln -s loop loop", "! test -e loop", uses{"loop": "followed -*"}},
		{"link retargeted", "ln -s file link", ": <link; rm link; ln -s sub/inner link; : <link", uses{"file": "read", "sub/inner": "read", "link": "followed removed created revisited"}},
		{"proc cwd", "", "cd sub; : </proc/self/cwd/inner; : </proc/$$/task/$$/cwd/../file", uses{"sub/inner": "read -*", "file": "read -*"}},
		{"proc root", "", ": </proc/self/root/$PWD/file", uses{"file": "read -*"}},
		{"proc fd", "", "exec 5<sub 6<file; : </dev/fd/5/inner; echo x >/proc/self/fd/6", uses{"sub/inner": "read -*", "file": "read overwritten -*"}},
		{"out of dev", "", ": </dev/../$PWD/file", uses{"file": "read -*"}},
		{"working directory changes", "", ": <file; cd sub; : <inner; (cd ..; test -d sub); test -f inner", uses{"sub/inner": "read statted -*", "inner": "-*", "sub/sub": "-*"}},
		{"working directory renamed", "", "cd sub; : <inner; mv ../sub ../moved; : >new", uses{"moved/new": "created", "sub/new": "-*"}},
		{"working directory removed", "mkdir gone", "cd gone; rmdir ../gone; ! test -e x", uses{"gone": "removed listed"}},
		{"overwrite", "", "echo new >file", uses{"file": "overwritten -*"}},
		{"overwrite, then read", "", "echo new >file; cat file; test -f file", uses{"file": "overwritten revisited -*"}},
		{"create, then read", "", "echo x >new; cat new", uses{"new": "overwritten created revisited -*"}},
		{"probe, then create", "", "test -e new || echo x >new", uses{"new": "absent overwritten created -*"}},
		{"append", "", "echo x >>file", uses{"file": "built-on appended -*"}},
		{"append to nothing", "", "echo x >>new; echo y >>new", uses{"new": "absent appended created"}},
		{"write in place", "", "echo x 1<>file", uses{"file": "read built-on -*"}},
		{"opened to write, and left", "", ": <>file", uses{"file": "read checked -*"}},
		{"remove", "", "rm file; ! test -e file", uses{"file": "removed checked revisited -read -absent"}},
		{"remove nothing", "", "rm -f new", uses{"new": "absent -*"}},
		{"failed rmdir", "", "! rmdir sub", uses{"sub": "listed -removed"}},
		{"mkdir of what exists", "", "mkdir -p sub", uses{"sub": "checked -created"}},
		{"inside a new folder", "", "mkdir d; test -e d/x; : >d/y; ls d", uses{"d": "absent created revisited -listed", "d/x": "-*", "d/y": "created -absent"}},
		{"rename", "", "mv file new", uses{"file": "built-on removed renamed", "new": "created renamed -built-on"}},
		{"replace by rename", "", "echo x >tmp; mv tmp file; cat file", uses{"file": "overwritten renamed revisited -read", "tmp": "created removed -built-on"}},
		{"folder renamed into place", "", "mkdir -p t/a; echo x >t/a/f; mv t out; cat out/a/f", uses{"out": "created", "out/a": "created renamed", "out/a/f": "created renamed revisited -read"}},
		{"old folder renamed", "", "mv sub out", uses{"sub": "listed removed", "sub/inner": "built-on removed", "out/inner": "created"}},
		{"folder replaced by a link", "mkdir d; : >d/inner", "rm -r d; ln -s sub d; : <d/inner", uses{"d/inner": "removed -read", "sub/inner": "read -*"}},
		{"hard link", "", "ln file new", uses{"file": "read -built-on", "new": "created"}},
		{"other hard link removed", "ln file twin", ": <file; rm twin", uses{"file": "read -*", "twin": "removed"}},
		{"chmod", "", "chmod 600 file", uses{"file": "built-on mode-set"}},
		{"chown", "", "chown $(id -u) file", uses{"file": "attr-set"}},
		{"times", "", "touch -t 200101010000 file", uses{"file": "built-on times-set"}},
		{"script", "cp /bin/sh shell; printf '#! %s/shell -e\\n:' \"$PWD\" >a; printf '#!a' >b; chmod +x a b", "./b", uses{"a": "executed", "b": "executed", "shell": "executed -*"}},
		{"own program", "", "cp /bin/sh shell; ./shell -c :", uses{"shell": "created revisited -executed"}},
		{"harmless", "", "cat /proc/cpuinfo /proc/self/maps /dev/stdin >/dev/null; echo >/dev/stdout; head -c1 /dev/urandom; ls /proc/$$/fd/", uses{"/proc": "-*", "/dev/null": "-*"}},
		{"own FIFO", "", "mkfifo p; echo x >p & cat p; wait", uses{"p": "created"}},
		{"long path", "mkdir " + long, "! test -e " + long + long + "; : <" + long + "/../" + long + "/../file", uses{"file": "read -*"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			r := newSite(t, c.setup).run(shell(c.script))
			r.wantUses(c.want)
			r.wantWhole()
		})
	}
}

func TestUsesFromC(t *testing.T) {
	for mode, want := range map[string]uses{
		"at":            {"sub/inner": "read -*", "file": "statted -*", "sub/new": "absent created -*", "sub/absent": "absent -*", "sub/odd": "absent -*"},
		"thread-chdir":  {"sub/inner": "read -*", "inner": "-*"},
		"thread-exec":   {"file": "read -*"},
		"by-descriptor": {"file": "read built-on mode-set times-set -*"},
		"tmpfile":       {"named": "absent created -*"},
		"exchange":      {"file": "built-on renamed", "sub/inner": "built-on removed", "file/inner": "created"},
		"map":           {"file": "read built-on -*"},
		"page-end":      {"file": "checked -*", "sub/inner": "checked -*"},
		"ring":          {},
	} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			r := newSite(t, "").run(program(probe(t), mode))
			r.wantUses(want)
			r.wantWhole()
		})
	}
}

func TestStates(t *testing.T) {
	s := newSite(t, "ln -s file link; chmod 640 file")
	stat := must(os.Lstat(s.path("file"))).Sys().(*syscall.Stat_t)
	r := s.run(shell("cat link; echo longer >file; : >scratch; rm scratch"))
	file := r.find("file")
	if want := (State{true, 0o640, 4, stat.Mtim.Nano(), stat.Ctim.Nano(), stat.Dev, stat.Ino, 1, uint32(os.Geteuid()), uint32(os.Getegid()), ""}); file.Before != want {
		t.Errorf("before: %+v, want %+v", file.Before, want)
	}
	if file.After.Size != 7 || !file.Input() || !file.Written() || file.Scratch() {
		t.Errorf("file: %+v", file)
	}
	if link := r.find("link"); link.Before.Target != "file" || link.Before.Mode.Type() != fs.ModeSymlink || link.Written() {
		t.Errorf("link: %+v", link)
	}
	if !r.find("scratch").Scratch() {
		t.Errorf("scratch: %+v", r.find("scratch"))
	}
}

func TestOldContentIsHashed(t *testing.T) {
	var mount unix.Statfs_t
	check(t, unix.Statfs(t.TempDir(), &mount))
	mayBeMapped := mount.Type == unix.OVERLAYFS_SUPER_MAGIC // where no lease can rule that out
	for script, hashed := range map[string]bool{
		"cat file; echo new >file":            true,
		"echo new >>file":                     true,
		"cat file; rm file":                   true,
		"cat file; echo x >tmp; mv tmp file":  true,
		"mv file new":                         true,
		"chmod +x file; cat file; echo >file": true,
		"echo new >file; cat file":            false,
		"cat file":                            mayBeMapped,
	} {
		sum := newSite(t, "").run(shell(script)).find("file").Sum
		if (sum != nil) != hashed || hashed && *sum != sha256.Sum256([]byte("old\n")) {
			t.Errorf("%s: sum %x", script, sum)
		}
	}
}

func TestFailedWriteLeavesAnInput(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root's writes succeed")
	}
	s := newSite(t, "chmod 444 file; cp file second; chmod 555 sub")
	defer s.bare("chmod 755 sub")
	r := s.run(shell("echo x >file; cat file; echo x >sub/new; echo x >second; cat second; rm -f second"))
	r.wantUses(uses{"file": "read checked -*", "sub/new": "absent -*", "sub": "checked", "second": "read removed"})
	r.wantWhole()
	if r.find("file").Written() || r.find("second").Sum == nil {
		t.Errorf("file: %+v\nsecond: %+v", r.find("file"), r.find("second"))
	}
}

func TestListingIsOfTheStateBefore(t *testing.T) {
	r := newSite(t, "ln -s file link").run(shell(": >early; rm file; rm -r sub; : >sub; ls; : >late"))
	want := []Entry{{"file", 0}, {"link", fs.ModeSymlink}, {"sub", fs.ModeDir}}
	if got := r.find(".").Entries; !slices.Equal(got, want) {
		t.Errorf("entries %v, want %v", got, want)
	}
	r.wantWhole()
}

func TestOrderOfWrites(t *testing.T) {
	r := newSite(t, "").run(shell(": >a; : >c; : >b; echo >>a"))
	if a, b, c := r.find("a").Order, r.find("b").Order, r.find("c").Order; !(0 < c && c < b && b < a) {
		t.Errorf("a %d, b %d, c %d", a, b, c)
	}
}

func TestPrograms(t *testing.T) {
	s := newSite(t, "printf '#!/bin/sh\\n' >script; chmod +x script; ln -s script alias")
	r := s.run(program("./alias"))
	want := []Program{{s.path("script"), "alias"}, {must(filepath.EvalSymlinks("/bin/sh")), "sh"}}
	if got := r.report.Programs; len(got) < 2 || !slices.Equal(got[:2], want) {
		t.Errorf("programs %v, want %v first", got, want)
	}
	// The kernel maps the loader without a call.
	r = s.run(shell("while read line; do echo $line; done </proc/self/maps"))
	for _, word := range strings.Fields(r.text) {
		if strings.Contains(word, "/ld-") && r.find(word).Use&Executed == 0 {
			t.Fatalf("%s: %v", word, r.find(word).Use)
		}
	}
}

func TestInheritance(t *testing.T) {
	s := newSite(t, "")
	defer unix.Umask(unix.Umask(0o027))
	fd := must(unix.Open(s.path("file"), unix.O_RDONLY, 0))
	defer unix.Close(fd)
	r := s.run(shell(fmt.Sprint("cat /dev/fd/", fd)))
	want := Descriptor{fd, s.path("file"), r.find("file").Before.Mode, true, false, false}
	if r.text != "old\n" || r.report.Umask != 0o027 || !slices.Contains(r.report.Inherited, want) {
		t.Errorf("output %q, umask %o, inherited %v", r.text, r.report.Umask, r.report.Inherited)
	}
}

func TestChangesBehindTheRun(t *testing.T) {
	for _, c := range []struct{ name, first, meanwhile, then, want string }{
		{"edited", ": <file", "echo new >file", "", "file"},
		{"edited and put back", ": <file", "cp -p file copy; echo new >file; cp -p copy file", "", "file"},
		{"edited, then overwritten", ": <file", "echo new >file", "echo x >file", "file"},
		{"removed", "test -f file", "rm file", "", "file"},
		{"appeared", "test -f new", ": >new", "", "new"},
		{"appeared, and was removed by the run", "test -f new", ": >new", "rm new", "new"},
		{"folder appeared", "test -f new/x", "mkdir new", ": >new/x", "new"},
		{"entry came", "ls sub >/dev/null", ": >sub/new", "", "sub/new"},
		{"entry left", "echo sub/* >/dev/null", "rm sub/inner", "", "sub/inner"},
		{"entry came to a new folder", "mkdir d; ls d", ": >d/new", "", "d/new"},
		{"output removed", ": >new", "rm new", "", "new"},
		{"removed file came back", "rm file", "echo new >file", "", "file"},
		{"unrelated", ": <sub/inner", ": >sub/new; echo new >file", "", ""},
		{"hard link", "ln file twin", "", "echo new >twin", "file"},
		{"hard link, time put back", "ln file twin; touch -r file ref", "", "echo new >twin; touch -r ref twin", "file"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, "")
			r := s.start(shell(c.first + "; echo ready; read line; " + c.then))
			r.line()
			s.bare(c.meanwhile)
			if got := strings.Join(r.finish().changed(), " "); got != c.want || r.report.Whole() != (c.want == "") {
				t.Errorf("changed: %q, want %q; gaps %v", got, c.want, r.report.Gaps)
			}
		})
	}
}

func TestFileThatComesAndGoes(t *testing.T) {
	s := newSite(t, "")
	r := s.start(shell("test -f new; echo; read line; : <new; echo; read line; :"))
	r.line()
	s.bare(": >new")
	fmt.Fprintln(r.input)
	r.line()
	s.bare("rm new")
	if got := r.finish().changed(); !slices.Equal(got, []string{"new"}) {
		t.Errorf("changed: %v", got)
	}
}

// Without the wait, this fails where stamps are coarse, as on Linux before 6.13.
func TestChangeWithinOneTick(t *testing.T) {
	dirs := []string{""}
	if mounts := os.Getenv("SETTLE_TEST_MOUNTS"); mounts != "" {
		dirs = append(dirs, must(filepath.Glob(mounts+"/ext4-1s"))...)
	}
	for _, dir := range dirs {
		s := newSite(t, "")
		if dir != "" {
			s.dir = must(os.MkdirTemp(dir, "trace"))
			defer os.RemoveAll(s.dir)
		}
		r := s.start(shell("while read name; do : <$name; echo; done"))
		names := []string{"a", "b", "c"}
		for _, name := range names {
			check(t, os.WriteFile(s.path(name), []byte("1"), 0o666))
			fmt.Fprintln(r.input, name)
			r.line()
			var now unix.Timespec
			check(t, unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now))
			if stat := must(os.Stat(s.path(name))).Sys().(*syscall.Stat_t); stat.Ctim.Nano() >= now.Nano() {
				t.Errorf("%s was read within the tick of its last change", name)
			}
			check(t, os.WriteFile(s.path(name), []byte("2"), 0o666))
		}
		if got := r.finish().changed(); !slices.Equal(got, names) {
			t.Errorf("in %s, changed: %v", s.dir, got)
		}
	}
}

func TestSeveralWorkers(t *testing.T) {
	c := shell("for d in 1 2 3 4 5 6; do (mkdir $d; cd $d; for f in 1 2 3 4 5 6 7 8; do cat ../file >t; mv t $f; done) & done; wait")
	c.workers = 4
	r := newSite(t, "").run(c)
	r.wantWhole()
	for i := range 48 {
		r.wantUses(uses{fmt.Sprint(1+i/8, "/", 1+i%8): "created renamed"})
	}
}
