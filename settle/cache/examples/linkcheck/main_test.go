package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOnlyAffectedPagesAreChecked(t *testing.T) {
	t.Setenv("SETTLE_DIR", "")
	root := t.TempDir()
	for _, step := range []struct{ file, content, report, checked string }{
		{"other.md", "[web](https://example.com) `[code](x)`\n", "", "checked other.md [no earlier result]\n"},
		{"index.md", "[a](guide.md#set-up)\n", "index.md:1: guide.md#set-up: no such file\n", "checked index.md [no earlier result]\n"},
		{
			"guide.md", "\ufeff# Set up\r\n", "",
			"checked guide.md [no earlier result]\nchecked index.md [guide.md was added]\n",
		},
		{
			"guide.md", "# Install\n", "index.md:1: guide.md#set-up: no such heading\n",
			"checked guide.md [guide.md changed]\nchecked index.md [guide.md changed]\n",
		},
		{"notes.txt", "", "index.md:1: guide.md#set-up: no such heading\n", ""},
	} {
		if err := os.WriteFile(filepath.Join(root, step.file), []byte(step.content), 0o666); err != nil {
			t.Fatal(err)
		}
		for _, opts := range []options{{root: root, explain: true}, {root: root, noCache: true}} {
			var stdout, stderr strings.Builder
			broken, err := run(t.Context(), opts, &stdout, &stderr)
			if err != nil || stdout.String() != step.report || broken != (step.report != "") {
				t.Errorf("after writing %s, %+v: got %q, broken %t, %v; want %q", step.file, opts, &stdout, broken, err, step.report)
			}
			if opts.explain && stderr.String() != step.checked {
				t.Errorf("after writing %s: explained %q, want %q", step.file, &stderr, step.checked)
			}
		}
	}
}
