package clockprobe

import (
	"crypto/sha256"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/zeebo/blake3"

	"github.com/fsclock/fsclock/clockprobe/internal/lab"
	"github.com/fsclock/fsclock/settle"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func explained(t *testing.T, path string) Explanation {
	t.Helper()
	explanation, err := Explain(path, settle.TrustAuto)
	must(t, err)
	return explanation
}

// indexedFile writes root/sub/file and has an index record it.
func indexedFile(t *testing.T, root string, hash settle.Hash) string {
	t.Helper()
	path := filepath.Join(root, "sub", "file")
	must(t, os.Mkdir(filepath.Dir(path), 0o777))
	must(t, os.WriteFile(path, []byte("one"), 0o666))
	if err := new(settle.Stamper).Wait(t.Context(), path); !errors.Is(err, errors.ErrUnsupported) {
		must(t, err)
	}
	index, err := settle.Open(root, settle.Options{Hash: hash})
	must(t, err)
	_, err = index.Scan(t.Context(), settle.Selection{})
	must(t, err)
	must(t, index.Save())
	return path
}

func TestExplainFindsTheIndexAboveAFile(t *testing.T) {
	one := []byte("one")
	for hash, want := range map[settle.Hash]settle.Digest{settle.SHA256: sha256.Sum256(one), settle.BLAKE3: blake3.Sum256(one)} {
		path := indexedFile(t, t.TempDir(), hash)
		e := explained(t, path)
		if !e.Mount.Trusted {
			t.Skip("an index keeps nothing on the temp folder's mount")
		}
		if len(e.Records) != 1 || len(e.Warnings) > 0 {
			t.Fatalf("%v: records %+v, warnings %v", hash, e.Records, e.Warnings)
		}
		if record := e.Records[0]; record.Digest != want || record.Verdict != e.Verdict {
			t.Errorf("%v: recorded %+v, judged %v", hash, record, e.Verdict)
		}
	}
}

func TestExplainGivesEachMountsVerdict(t *testing.T) {
	for mount, want := range map[string]settle.Verdict{
		"ext4":    settle.Settled,
		"overlay": settle.WriterUnknown,
		"tmpfs":   settle.UntrustedMount,
	} {
		if got := explained(t, indexedFile(t, lab.Dir(t, mount), settle.SHA256)).Verdict; got != want {
			t.Errorf("%s: %v, want %v", mount, got, want)
		}
	}
}

func TestExplainSeesAWriterAndAnEdit(t *testing.T) {
	path := indexedFile(t, lab.Dir(t, "ext4"), settle.SHA256)
	writer, err := os.OpenFile(path, os.O_WRONLY, 0)
	must(t, err)
	defer writer.Close()
	if e := explained(t, path); e.Verdict != settle.OpenWriter || e.Records[0].Moved != nil {
		t.Errorf("with a writer: %+v", e)
	}

	_, err = writer.WriteString("two")
	must(t, err)
	e := explained(t, path)
	if moved := e.Records[0].Moved; !slices.Equal(moved, []string{"mtime", "ctime"}) {
		t.Errorf("after an edit, %q moved", moved)
	}
}

func TestSymlinkToAnotherMountIsFollowed(t *testing.T) {
	target, link := lab.Dir(t, "tmpfs"), filepath.Join(lab.Dir(t, "ext4"), "link")
	must(t, os.Symlink(target, link))
	for _, path := range []string{link, link + "/.."} {
		if report := Measure(t.Context(), path)[0]; report.Err != nil || report.Mount.Type != "tmpfs" {
			t.Errorf("measuring %s: %+v, %v", path, report.Mount, report.Err)
		}
		if e := explained(t, path); e.Mount.Type != "tmpfs" {
			t.Errorf("explaining %s: %+v", path, e.Mount)
		}
	}
}

func TestExplainWritesNothingThatStays(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "file"), nil, 0o666))
	if e := explained(t, filepath.Join(dir, "file")); e.Records != nil || e.Start.Source != settle.FromProbe {
		t.Errorf("got %+v", e)
	}
	if e := explained(t, dir); e.Verdict != settle.NotRegular {
		t.Errorf("a folder is %v", e.Verdict)
	}
	if _, err := Explain(filepath.Join(dir, "absent"), settle.TrustAuto); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
	requireOnly(t, dir, "file")
}
