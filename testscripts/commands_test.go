package testscripts

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/afero"

	"github.com/fsclock/fsclock/fsmodel"
)

type commandTable = map[string]func(ts *testscript.TestScript, negated bool, args []string)

// commands returns the custom commands. README.md describes them.
func commands() commandTable {
	table := commandTable{}
	for usage, run := range map[string]func(script, []string){
		"settled":                 func(s script, _ []string) { s.waitUntilSettled() },
		"sum [ARG...]":            func(s script, args []string) { s.sum(false, args) },
		"status [ARG...]":         func(s script, args []string) { s.settle(false, append([]string{"status"}, args...)...) },
		"edit [-keep-mtime] FILE": func(s script, args []string) { s.edit(s.path(args[len(args)-1]), args[0] == "-keep-mtime") },
		"sametick FILE [ARG...]":  script.editInSameTick,
		"damage GLOB":             script.damage,
		"mtime FILE TIME":         script.setMtime,
		"swap A B":                script.swap,
		"put FILE TEXT":           script.put,
		"delete PATH":             func(s script, args []string) { s.Check(s.files.RemoveAll(s.path(args[0]))) },
		"move FROM TO":            func(s script, args []string) { s.Check(s.files.Rename(s.path(args[0]), s.path(args[1]))) },
		"point LINK TARGET":       func(s script, args []string) { s.Check(s.files.SymlinkIfPossible(args[1], s.path(args[0]))) },
		"hardlink FILE NAME":      func(s script, args []string) { s.Check(s.files.Link(s.path(args[0]), s.path(args[1]))) },
		"mkfifo NAME":             func(s script, args []string) { s.Check(s.files.Mkfifo(s.path(args[0]))) },
		"map FILE":                script.startMapping,
		"store TEXT":              func(s script, args []string) { s.Check(s.mapped.Store(0, []byte(args[0]))) },
		"unmap":                   func(s script, _ []string) { s.unmap() },
		"model PROFILE":           script.switchToModel,
		"apply ACTION FILE":       script.apply,
	} {
		words := strings.Fields(usage)
		required := len(words) - 1 - strings.Count(usage, "[")
		table[words[0]] = func(ts *testscript.TestScript, negated bool, args []string) {
			if negated || len(args) < required || len(args) >= len(words) && !strings.Contains(usage, "...") {
				ts.Fatalf("usage: %s", usage)
			}
			run(script{ts, ts.Value(worldKey{}).(*world)}, args)
		}
	}
	return table
}

// sum runs `settle sum` and holds its output against a fresh read of the files.
func (s script) sum(quick bool, args []string) {
	got := slices.Sorted(strings.Lines(s.settle(quick, append([]string{"sum", "--cache-stats"}, args...)...)))

	names := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return strings.HasPrefix(arg, "-") })
	if len(names) == 0 {
		s.walk(func(name string, info fs.FileInfo) {
			if info.Mode().IsRegular() {
				names = append(names, name)
			}
		})
	}
	var want []string
	for _, name := range names {
		data, err := afero.ReadFile(s.files, s.path(name))
		s.Check(err)
		want = append(want, fmt.Sprintf("%x  %s\n", sha256.Sum256(data), name))
	}
	slices.Sort(want)
	if diff := cmp.Diff(want, got); diff != "" {
		s.Fatalf("settle is stale (-read again +settle):\n%s", diff)
	}
}

// edit steps the first byte through the alphabet, so that 25 edits in a row all differ.
func (s script) edit(name string, keepMtime bool) {
	var before fs.FileInfo
	if keepMtime { // a stat would give the next write a finer stamp on Linux 6.13 and later
		var err error
		before, err = s.files.Stat(name)
		s.Check(err)
	}
	file, err := s.files.OpenFile(name, os.O_RDWR, 0)
	s.Check(err)
	first := make([]byte, 1)
	_, readErr := file.ReadAt(first, 0)
	_, writeErr := file.WriteAt([]byte{'a' + (first[0]-'a'+1)%26}, 0)
	s.Check(errors.Join(readErr, writeErr, file.Close()))
	if keepMtime {
		s.Check(s.files.Chtimes(name, before.ModTime(), before.ModTime()))
	}
}

// editInSameTick alternates edits with runs that take well under a tick, so that
// most runs fall between two edits with one stamp.
func (s script) editInSameTick(args []string) {
	for range 20 {
		s.edit(s.path(args[0]), false)
		s.sum(true, args[1:])
	}
}

// damage edits state files, whose names a script cannot know.
func (s script) damage(args []string) {
	matches, err := afero.Glob(s.files, s.path(args[0]))
	if err != nil || len(matches) == 0 {
		s.Fatalf("nothing matches %s: %v", args[0], err)
	}
	for _, match := range matches {
		s.edit(match, false)
	}
}

func (s script) setMtime(args []string) {
	mtime, err := time.Parse(time.RFC3339, args[1])
	s.Check(err)
	s.Check(s.files.Chtimes(s.path(args[0]), mtime, mtime))
}

func (s script) swap(args []string) {
	a, b := s.path(args[0]), s.path(args[1])
	s.Check(s.files.Rename(a, a+".swap"))
	s.Check(s.files.Rename(b, a))
	s.Check(s.files.Rename(a+".swap", b))
}

func (s script) put(args []string) {
	s.Check(afero.WriteFile(s.files, s.path(args[0]), []byte(args[1]+"\n"), 0o666))
}

// startMapping also loads the page, after which tmpfs stamps no store to it.
func (s script) startMapping(args []string) {
	mapped, err := s.mapFile(s.path(args[0]))
	s.Check(err)
	s.mapped = mapped
	s.Defer(s.unmap)
	_, err = mapped.Load()
	s.Check(err)
}

func (s script) unmap() {
	if mapped := s.mapped; mapped != nil {
		s.mapped = nil
		s.Check(mapped.Close())
	}
}

func (s script) switchToModel(args []string) {
	named := slices.IndexFunc(fsmodel.Profiles(), func(p fsmodel.Profile) bool { return p.Name == args[0] })
	if named < 0 {
		s.Fatalf("no profile is named %q", args[0])
	}
	simulated, err := newModelWorld(fsmodel.Profiles()[named], s.MkAbs("."))
	s.Check(err)
	*s.world = *simulated
}

func (s script) apply(args []string) {
	if s.model == nil {
		s.Fatalf("apply needs the model")
	}
	s.Check(s.model.Apply(fsmodel.Action(args[0]), s.path(args[1])))
}
