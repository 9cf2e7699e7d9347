package cache_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/fsclock/fsclock/fsmodel"
	"github.com/fsclock/fsclock/settle/cache"
)

func TestEachQuestionSeesItsOwnChanges(t *testing.T) {
	type edit func(*world)
	write := func(name string) edit { return func(w *world) { w.write(name, "new") } }
	remove := func(name string) edit { return func(w *world) { w.remove(name) } }
	link := func(name, target string) edit { return func(w *world) { w.link(name, target) } }
	chmod := func(w *world) { w.check(w.fsys.Chmod(w.path("a.txt"), 0o755)) }
	toFolder := func(w *world) {
		w.remove("a.txt")
		w.write("a.txt/inner", "")
	}
	content := func(name string) func(*cache.Task) string {
		return func(t *cache.Task) string { return fmt.Sprint(fs.ReadFile(t.FS(), name)) }
	}
	listing := func(name string) func(*cache.Task) string {
		return func(t *cache.Task) string { return fmt.Sprint(fs.ReadDir(t.FS(), name)) }
	}
	for name, test := range map[string]struct {
		ask                 func(*cache.Task) string
		harmless, effective edit
		want                string
	}{
		"content":             {content("a.txt"), chmod, write("a.txt"), "a.txt changed"},
		"content that goes":   {content("a.txt"), write("d/b.txt"), remove("a.txt"), "a.txt was removed"},
		"absent content":      {content("e/new"), write("e/other"), write("e/new"), "e/new was added"},
		"content of a folder": {content("d"), write("d/c"), remove("d"), "d was removed"},
		"content by a link":   {content("link"), write("d/b.txt"), link("link", "d/b.txt"), "link changed"},
		"name not in UTF-8":   {content("\xff\""), write("\xfe\""), write("\xff\""), "\xff\" was added"},
		"listing":             {listing("d"), write("d/b.txt"), write("d/c.txt"), "d/c.txt was added"},
		"listing of the root": {listing("."), write("d/c.txt"), toFolder, ". changed"},
		"absent listing":      {listing("e"), write("f/g"), write("e/g"), "e was added"},
		"exists": {
			func(t *cache.Task) string { return fmt.Sprint(t.Exists("a.txt")) },
			toFolder, remove("a.txt"), "a.txt was removed",
		},
		"kind": {func(t *cache.Task) string {
			info, _ := fs.Stat(t.FS(), "a.txt")
			return fmt.Sprint(info.Mode(), info.ModTime())
		}, write("a.txt"), toFolder, "a.txt changed"},
		"size": {func(t *cache.Task) string {
			info, _ := fs.Stat(t.FS(), "a.txt")
			return fmt.Sprint(info.Size())
		}, chmod, write("a.txt"), "a.txt changed"},
		"link target": {
			func(t *cache.Task) string { return fmt.Sprint(fs.ReadLink(t.FS(), "link")) },
			write("a.txt"), link("link", "./a.txt"), "link changed",
		},
		"glob": {
			func(t *cache.Task) string { return fmt.Sprint(fs.Glob(t.FS(), "*/*.txt")) },
			write("d/c.go"), write("e/c.txt"), "e/c.txt was added",
		},
		"files": {
			func(t *cache.Task) string { return fmt.Sprint(t.Files("**/*.txt")) },
			write("d/e/c.go"), remove("d/b.txt"), "d/b.txt was removed",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "a.txt", "a", "d/b.txt", "b")
			w.link("link", "a.txt")
			rule := pure("ask", func(t *cache.Task) (string, error) { return test.ask(t), nil })
			before := expect(w, rule, "", fresh)
			test.harmless(w)
			expect(w, rule, "", fromTable)
			w.remove(".settle/tables")
			expect(w, rule, "", fromStore)
			test.effective(w)
			if after := expect(w, rule, "", test.want); after.Value == before.Value {
				t.Errorf("the edit did not change the answer %q", after.Value)
			}
			expect(w, rule, "", fromTable)
		})
	}
}

func TestFSConforms(t *testing.T) {
	w := newWorld(t, "a.txt", "a", "d/b.txt", "b", "d/e/c.txt", "")
	w.link("link", "a.txt")
	w.write(".settle/hidden", "")
	rule := pure("fstest", func(t *cache.Task) (string, error) {
		if t.Exists(".settle/hidden") || t.Exists("../work") {
			return "", errors.New("a task can see the state folder, or outside the root")
		}
		return "", fstest.TestFS(t.FS(), "a.txt", "d/b.txt", "d/e/c.txt", "link")
	})
	expect(w, rule, "", fresh)
	expect(w, rule, "", fromTable)
}

func TestVariablesCountAndAreNeverKept(t *testing.T) {
	w := newWorld(t)
	env := map[string]string{}
	w.opts.LookupEnv = func(name string) (string, bool) {
		value, set := env[name]
		return value, set
	}
	w.opts.Key = []cache.KeyPart{cache.Variable("KEYED", "hunter2")}
	rule := pure("env", func(t *cache.Task) (int, error) { return len(t.Getenv("TOKEN")), nil })
	expect(w, rule, "", fresh)
	env["OTHER"] = "x"
	expect(w, rule, "", fromTable)
	for _, value := range []string{"", "hunter2"} {
		env["TOKEN"] = value
		expect(w, rule, "", "variable TOKEN changed")
	}
	for _, name := range w.below(".settle") {
		if strings.Contains(w.read(name), "hunter2") {
			t.Errorf("%s holds a variable's value", name)
		}
	}
}

func TestResultIsKeyedOnTheBytesHandedOut(t *testing.T) {
	w := newWorld(t, "a", "A")
	interfere := true
	rule := pure("cat", func(t *cache.Task) (string, error) {
		if interfere {
			w.write("a", "B")
			defer w.write("a", "A")
		}
		return readSubject(t)
	})
	expect(w, rule, "a", fresh)
	interfere = false
	if got := expect(w, rule, "a", "a changed").Value; got != "A" {
		t.Errorf("got %q, want A", got)
	}
}

func TestWhatIsNotStored(t *testing.T) {
	for want, do := range map[string]func(*world, *cache.Task) error{
		"a changed during the run": func(w *world, t *cache.Task) error {
			first, _ := readSubject(t)
			w.write("a", first+"!")
			_, err := readSubject(t)
			return err
		},
		"the task used the clock":  func(_ *world, t *cache.Task) error { t.Now(); return nil },
		"the task used randomness": func(_ *world, t *cache.Task) error { t.Rand(); return nil },
		"the task used the network": func(_ *world, t *cache.Task) error {
			return t.Network(func(context.Context) error { return nil })
		},
		"killed":                       func(_ *world, t *cache.Task) error { t.Decline("killed"); return nil },
		"the task did not finish: EIO": func(*world, *cache.Task) error { return errors.New("EIO") },
		"cannot read a": func(w *world, t *cache.Task) error {
			w.fsys.SetHook(func(fsmodel.Op) error { return fs.ErrPermission })
			defer w.fsys.SetHook(nil)
			readSubject(t)
			return nil
		},
	} {
		t.Run(want, func(t *testing.T) {
			w := newWorld(t, "a", "A")
			rule := pure("rule", func(t *cache.Task) (string, error) { return "value", do(w, t) })
			w.session([]cache.AnyRule{rule}, func(c *cache.Cache) {
				result, _ := rule.Run(t.Context(), c, "a")
				if result.Value != "value" || !strings.Contains(story(result), "not stored: "+want) {
					t.Errorf("got %q, %s", result.Value, story(result))
				}
			})
			if stored := w.below(".settle/store/entries"); len(stored) > 0 {
				t.Errorf("stored %v", stored)
			}
		})
	}
}

func TestCancelledRunStoresNothing(t *testing.T) {
	w := newWorld(t)
	ctx, cancel := context.WithCancel(t.Context())
	rule := pure("rule", func(*cache.Task) (string, error) {
		cancel()
		return "cut short", nil
	})
	var errs []error
	w.session([]cache.AnyRule{rule}, func(c *cache.Cache) {
		for _, err := range rule.Each(ctx, c, []string{"a", "b"}) {
			errs = append(errs, err)
		}
	})
	if len(errs) != 2 || !errors.Is(errs[1], context.Canceled) {
		t.Errorf("errors %v, want the second task cancelled", errs)
	}
	expect(w, rule, "a", fresh)
}

func TestPanicReachesTheCallerAndStoresNothing(t *testing.T) {
	for _, jobs := range []int{1, 4} {
		w := newWorld(t)
		w.opts.Jobs = jobs
		rule := pure("rule", func(*cache.Task) (string, error) { panic("oh no") })
		func() {
			defer func() {
				if cause := recover(); !strings.Contains(fmt.Sprint(cause), "oh no") {
					t.Errorf("%d jobs: recovered %v", jobs, cause)
				}
			}()
			each(w, rule, "a", "b")
		}()
		if stored := w.below(".settle/store/entries"); len(stored) > 0 {
			t.Errorf("%d jobs: stored %v", jobs, stored)
		}
	}
}

func TestNestedCallsPassTheirQuestionsUp(t *testing.T) {
	w := newWorld(t, "shared", "1")
	inner := catRule()
	outer := pure("outer", func(t *cache.Task) (string, error) { return inner.Call(t, "shared") })
	w.opts.Rules = []cache.AnyRule{inner}
	if _, stats := each(w, outer, "x", "y"); stats.Misses != 3 || stats.Hits != 1 {
		t.Errorf("the nested task should run once and then hit: %v", stats)
	}
	w.write("shared", "2")
	// The nested call of y was a hit, and its question must count all the same.
	if got := expect(w, outer, "y", "shared changed").Value; got != "2" {
		t.Errorf("got %q", got)
	}
	inner.Key = []cache.KeyPart{cache.Setting("strict", "true")}
	expect(w, outer, "y", "rule set changed")

	inner.Purity = cache.Unverified
	expect(w, outer, "z", fresh+"; not stored: rule cat declares no purity")

	inner.Purity = cache.Pure
	outer.Do = func(t *cache.Task) (string, error) {
		_, err := inner.Call(t, "absent")
		return fmt.Sprint(err), nil
	}
	if result := one(w, outer, "survives"); result.NotStored == nil {
		t.Error("stored a result that rests on a nested error")
	}
	outer.Do = func(t *cache.Task) (string, error) {
		_, err := outer.Call(t, t.Subject())
		return fmt.Sprint(err), nil
	}
	if got := one(w, outer, "loop").Value; !strings.Contains(got, "calls itself") {
		t.Errorf("a cycle gave %q", got)
	}
}
