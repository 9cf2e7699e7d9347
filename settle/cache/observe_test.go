package cache_test

import (
	"testing"

	"github.com/fsclock/fsclock/fsmodel"
	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/cache"
)

// command stands for an outside program, which reads the disk directly.
func command(in cache.Inputs, work *func() []string) *cache.Rule[string] {
	return pure("command", func(t *cache.Task) (string, error) {
		return "", t.Observe(in, func() ([]string, error) { return (*work)(), nil })
	})
}

func idle() []string { return nil }

func TestDeclaredInputs(t *testing.T) {
	w := newWorld(t, "main.c", "1", "src/a", "2", "src/b", "3", "data/x", "4", "unrelated", "5")
	work := idle
	rule := command(cache.Inputs{
		Files:      []string{"./main.c", "/work/optional", "data"},
		Selections: []settle.Selection{{Globs: []string{"src"}}},
	}, &work)
	expect(w, rule, "", fresh)
	w.write("unrelated", "6")
	expect(w, rule, "", fromTable)
	w.write("src/a", "7")
	w.remove("src/b")
	expect(w, rule, "", "src/a changed src/b was removed")
	w.check(w.fsys.Chmod("/work/main.c", 0o755))
	expect(w, rule, "", "main.c changed")
	w.write("optional", "")
	expect(w, rule, "", "optional was added")
	w.write("data/y", "")
	expect(w, rule, "", "data/y was added")
}

func TestInputChangedDuringTheWork(t *testing.T) {
	for name, in := range map[string]cache.Inputs{
		"file":      {Files: []string{"a"}},
		"selection": {Selections: []settle.Selection{{}}},
		"reported":  {Reports: true},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.write("a", "A") // in the very tick of the run
			work := func() []string {
				w.write("a", "B")
				w.write("a", "A")
				return []string{"a"}
			}
			rule := command(in, &work)
			expect(w, rule, "", fresh+"; not stored: a changed during the run")
			work = func() []string { return []string{"a"} }
			expect(w, rule, "", fresh)
			expect(w, rule, "", fromTable)
		})
	}
}

func TestFormatterIsKeyedOnItsInputBefore(t *testing.T) {
	w := newWorld(t, "a", "messy")
	work := func() []string {
		w.write("a", "tidy")
		return []string{"a"}
	}
	rule := command(cache.Inputs{Files: []string{"a"}, Writes: func(path string) bool { return path == "a" }}, &work)
	expect(w, rule, "", fresh)
	expect(w, rule, "", "a changed")
	w.write("a", "messy")
	expect(w, rule, "", fromStore)
}

func TestReportedDependencies(t *testing.T) {
	for _, profile := range []fsmodel.Profile{fsmodel.Linux250Hz, fsmodel.Tmpfs, fsmodel.Ext4WholeSecond, fsmodel.ExFAT} {
		t.Run(profile.Name, func(t *testing.T) {
			w := checkout(t, fsmodel.New(profile), "/work", "main.c", "1", "inc/b.h", "3")
			w.write("inc/a.h", "2")
			work := func() []string {
				w.write("main.o", "")
				return []string{"main.c", "inc/a.h"}
			}
			rule := command(cache.Inputs{Files: []string{"main.c"}, Shadows: &settle.Selection{}}, &work)
			expect(w, rule, "", fresh)
			w.write("inc/b.h", "4")
			w.write("c.h", "")
			expect(w, rule, "", fromTable)
			w.write("inc/a.h", "5")
			expect(w, rule, "", "inc/a.h changed")
			w.write("a.h", "6")
			expect(w, rule, "", "a.h was added")

			work = func() []string { return []string{"absent.h"} }
			expect(w, rule, "absent", fresh+"; not stored: absent.h changed during the run")
			work = func() []string {
				w.remove("a.h")
				return []string{"inc/a.h"}
			}
			expect(w, rule, "shadow goes", fresh+"; not stored: a.h changed during the run")
		})
	}
}
