package glob

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
)

func TestMatchingBySegmentAgreesWithDoublestar(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pick := func(from ...string) []string {
		parts := make([]string, 1+random.IntN(4))
		for i := range parts {
			parts[i] = from[random.IntN(len(from))]
		}
		return parts
	}
	matches := 0
	for range 20_000 {
		// The last segment is never "**", which for doublestar also matches the folder itself.
		pattern := strings.Join(append(pick("a", "*", "**", "**", "?", "{a,b/a}", "[ab]")[1:], pick("*.go", "a*", "{b,{a,*.go}}", `\*`)[0]), "/")
		names := pick("a", "b", "a.go", "*", ".go")
		want := false
		for i := range names {
			want = want || doublestar.MatchUnvalidated(pattern, strings.Join(names[:i+1], "/"))
		}
		if path := strings.Join(names, "/"); Match(pattern, path) != want {
			t.Fatalf("Match(%q, %q) is not %v", pattern, path, want)
		}
		if want {
			matches++
		}
	}
	if matches < 2000 {
		t.Errorf("only %d cases matched", matches)
	}
}

func TestAnEscapedNameIsLiteral(t *testing.T) {
	for _, name := range []string{"a*b/[x]", `back\slash`, "{a,b}?", "/abs/x", "\xff"} {
		patterns, err := Expand(Escape(name))
		if err != nil || len(patterns) != 1 {
			t.Fatalf("%q: %v, %v", name, patterns, err)
		}
		if prefix, rest := patterns[0].Cut(); prefix != name || len(rest) > 0 {
			t.Errorf("%q became %q and %v", name, prefix, rest)
		}
	}
}

func TestBadPatternsAreRefused(t *testing.T) {
	for _, pattern := range []string{"", "a[", "{a", `a\`, strings.Repeat("{a,b}", 30)} {
		if Check(pattern) == nil {
			t.Errorf("%q was accepted", pattern)
		}
	}
}
