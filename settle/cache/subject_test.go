package cache_test

import (
	"fmt"
	"io/fs"
	"testing"

	"github.com/fsclock/fsclock/settle/cache"
)

func TestASubjectWorksHoweverItIsSpelled(t *testing.T) {
	observing := pure("observe", func(t *cache.Task) (string, error) {
		content, err := readSubject(t)
		if err != nil {
			return "", err
		}
		return content, t.Observe(cache.Inputs{Files: []string{t.Subject()}}, func() ([]string, error) { return nil, nil })
	})
	for _, rule := range []*cache.Rule[string]{catRule(), observing} {
		for _, subject := range []string{"./x", "a/../x", "a/b/../.././x", "/work/x", "/work/a/../x"} {
			w := newWorld(t, "x", "1", "a/b/y", "")
			for i, want := range []string{"1 ran", "1 hit", "2 ran"} {
				if i == 2 {
					w.write("x", "2")
				}
				if result := one(w, rule, subject); fmt.Sprint(result.Value, " ", result.Outcome) != want || result.Subject != subject {
					t.Errorf("%s of %s: %s, want %s", rule.Name, subject, story(result), want)
				}
			}
		}
	}
}

func TestDotDotInASubjectFollowsTheSymlinkBeforeIt(t *testing.T) {
	w := newWorld(t, "x", "top", "a/x", "in a", "a/b/y", "", "c/y", "")
	w.link("link", "a/b")
	if got := one(w, catRule(), "link/../x").Value; got != "in a" {
		t.Errorf("got %q", got)
	}
	w.remove("link")
	w.link("link", "c")
	if got := one(w, catRule(), "link/../x").Value; got != "top" {
		t.Errorf("after the link moved, got %q", got)
	}
}

func TestASubjectOutsideTheRootIsStillRefused(t *testing.T) {
	listing := pure("list", func(t *cache.Task) (string, error) {
		entries, err := fs.ReadDir(t.FS(), t.Subject())
		return fmt.Sprint(len(entries), err != nil), nil
	})
	w := newWorld(t, "a/x", "")
	w.opts.Settle.StateDir = "/state"
	twin := checkout(t, w.fsys, "/twin", "a/x", "")
	twin.opts.Settle.StateDir = "/state"
	for subject, want := range map[string]string{"/work/a": "1 false", "../twin/a": "0 true", "a/../../twin/a": "0 true", "a/x/../../a": "0 true"} {
		if got := one(w, listing, subject).Value; got != want {
			t.Errorf("%s: %q, want %q", subject, got, want)
		}
	}
	if result := one(twin, listing, "/work/a"); result.Value != "0 true" {
		t.Errorf("another root's result was reused: %s", story(result))
	}
}

func TestAnEmptySliceThatDecodesAsNilIsStored(t *testing.T) {
	type file struct {
		Problems []string       `json:",omitempty"`
		Counts   map[string]int `json:",omitempty"`
	}
	w := newWorld(t)
	rule := pure("lint", func(*cache.Task) ([]*file, error) { return []*file{{[]string{}, map[string]int{}}}, nil })
	for _, want := range []cache.Outcome{cache.Ran, cache.Hit} {
		if result := one(w, rule, ""); result.Outcome != want || result.NotStored != nil || result.Value[0].Problems != nil {
			t.Errorf("%s, with %#v", story(result), result.Value[0])
		}
	}
}
