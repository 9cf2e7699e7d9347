package cache_test

import (
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/fsclock/fsclock/fsmodel"
	"github.com/fsclock/fsclock/settle/cache"
)

// checkProperty runs with a fixed seed, unless -rapid.seed gives another.
func checkProperty(t *testing.T, property func(*rapid.T)) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		flag.Set("rapid.seed", "1")
	}
	rapid.Check(t, property)
}

var treeNames = []string{"a", "b", "c", "d/e", "d/f", "g/h"}

// tree is the oracle's picture of the files.
type tree map[string]string

func (files tree) in(dir string) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if path.Dir(name) == dir {
			names = append(names, name)
		}
	}
	return names
}

// interpret runs a file as a script of questions about other files. Its output
// spells out every answer, so it changes exactly when one of them does.
func interpret(script string, ask func(verb byte, name string) string) string {
	output := script
	for _, word := range strings.Fields(script) {
		output += "|" + ask(word[0], word[1:])
	}
	return output
}

func (files tree) expected(subject string) string {
	return interpret(files[subject], func(verb byte, name string) string {
		content, exists := files[name]
		switch verb {
		case 'e':
			return fmt.Sprint(exists)
		case 'l', 'g':
			return fmt.Sprint(files.in(path.Dir(name)))
		}
		return fmt.Sprintf("%t %q", exists, content)
	})
}

func scriptRules() (script, nested *cache.Rule[string]) {
	describe := func(t *cache.Task, name string) string {
		content, err := fs.ReadFile(t.FS(), name)
		return fmt.Sprintf("%t %q", err == nil, content)
	}
	nested = pure("describe", func(t *cache.Task) (string, error) { return describe(t, t.Subject()), nil })
	nested.Expect = func(name string) []cache.Question { return []cache.Question{{Kind: cache.AskContent, Name: name}} }
	script = pure("script", func(t *cache.Task) (string, error) {
		source, err := readSubject(t)
		return interpret(source, func(verb byte, name string) string {
			switch verb {
			case 'e':
				return fmt.Sprint(t.Exists(name))
			case 'l':
				entries, _ := fs.ReadDir(t.FS(), path.Dir(name))
				var names []string
				for _, entry := range entries {
					if !entry.IsDir() {
						names = append(names, path.Join(path.Dir(name), entry.Name()))
					}
				}
				return fmt.Sprint(names)
			case 'g':
				names, _ := fs.Glob(t.FS(), path.Join(path.Dir(name), "[a-cefh]"))
				return fmt.Sprint(names)
			case 'n':
				value, _ := nested.Call(t, name)
				return value
			}
			return describe(t, name)
		}), err
	})
	return script, nested
}

func drawScript(t *rapid.T) string {
	word := rapid.Custom(func(t *rapid.T) string {
		return rapid.SampledFrom([]string{"r", "e", "l", "g", "n"}).Draw(t, "verb") + rapid.SampledFrom(treeNames).Draw(t, "name")
	})
	return strings.Join(rapid.SliceOfN(word, 0, 3).Draw(t, "script"), " ")
}

func TestRandomEditsRerunExactlyTheDependents(t *testing.T) {
	checkProperty(t, func(t *rapid.T) {
		profile := rapid.SampledFrom(fsmodel.Profiles()).Draw(t, "profile")
		if profile.AttrCache > 0 {
			profile = fsmodel.Linux250Hz // there even an uncached stat is out of date
		}
		w := checkout(t, fsmodel.New(profile), "/work")
		w.check(w.fsys.MkdirAll("/work/d", 0o777))
		w.check(w.fsys.MkdirAll("/work/g", 0o777))
		w.opts.Settle.Workers = rapid.SampledFrom([]int{1, 3}).Draw(t, "workers")
		script, nested := scriptRules()
		w.opts.Rules = []cache.AnyRule{nested}
		files, computed := tree{}, map[[2]string]bool{}
		name := rapid.SampledFrom(treeNames)

		t.Repeat(map[string]func(*rapid.T){
			"write": func(t *rapid.T) {
				name, content := name.Draw(t, "name"), drawScript(t)
				files[name] = content
				w.write(name, content)
			},
			"delete": func(t *rapid.T) {
				name := name.Draw(t, "name")
				delete(files, name)
				w.remove(name)
			},
			"rename": func(t *rapid.T) {
				from, to := name.Draw(t, "from"), name.Draw(t, "to")
				if content, exists := files[from]; exists {
					delete(files, from)
					files[to] = content
					w.check(w.fsys.Outside().Rename(w.path(from), w.path(to)))
				}
			},
			"tick": func(*rapid.T) { w.fsys.Tick() },
			"run": func(t *rapid.T) {
				subjects := slices.Sorted(maps.Keys(files))
				cached, _ := each(w, script, subjects...)
				w.opts.Settle.NoState = true
				uncached, _ := each(w, script, subjects...)
				w.opts.Settle.NoState = false
				for i, subject := range subjects {
					want := files.expected(subject)
					if cached[i].Value != want || uncached[i].Value != want {
						t.Fatalf("%s: cached %q, uncached %q, want %q", subject, cached[i].Value, uncached[i].Value, want)
					}
					if seen := computed[[2]string{subject, want}]; seen == (cached[i].Outcome == cache.Ran) {
						t.Fatalf("%s: %s, though computed before is %t", subject, story(cached[i]), seen)
					}
					computed[[2]string{subject, want}] = true
				}
			},
		})
		if len(w.warnings) > 0 {
			t.Fatalf("warnings %q", w.warnings)
		}
	})
}
