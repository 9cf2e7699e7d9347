// Package layout pins the direction of imports in the whole module.
package layout

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
)

const (
	module = "github.com/fsclock/fsclock/"
	top    = "../.."
)

// layers go from the bottom up. A package may import from its own layer and those
// below. A name covers the folders under it, and the longest name decides.
var layers = [][]string{
	islands,
	internal("digest", "disk", "fspath", "glob", "ignore", "inner", "known", "pace", "parallel", "shelf", "statefile", "wire"),
	internal("index"),
	internal("snapshot"),
	internal("scan"),
	append(internal("live", "vouch"), "settle"),
	{"settle/aferodisk", "settle/cachefact", "settle/store", "settle/watchserver"},
	{"settle/internal"}, // the parts of cache and command: question, lastresult, evict, narrate, outputs and others
	{"settle/cache"},
	{"settle/command"},
	{"clockprobe"},
	{"cmd"},
	{"testscripts"},
}

// islands import nothing of ours but their own folders.
var islands = []string{"fsmodel", "internal", "settle/trace"}

func internal(names ...string) (paths []string) {
	for _, name := range names {
		paths = append(paths, "settle/internal/"+name)
	}
	return paths
}

func within(pkg, folder string) bool { return strings.HasPrefix(pkg+"/", folder+"/") }

// place returns the name that covers a package, and its layer.
func place(pkg string) (name string, layer int) {
	for i, names := range layers {
		for _, candidate := range names {
			if within(pkg, candidate) && len(candidate) > len(name) {
				name, layer = candidate, i
			}
		}
	}
	return name, layer
}

type source struct {
	imports    map[string]string // of ours, each with a file that has it
	documented bool
}

// sources reads the files of every system, less the tests.
func sources(t *testing.T) map[string]*source {
	if _, err := exec.LookPath("go"); err != nil {
		t.Skip("no go command, as under Wine")
	}
	found, tree := map[string]*source{}, os.DirFS(top)
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name() == "testdata" || entry.Name()[0] == '.'):
			return fs.SkipDir
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path.Join(top, name), nil, parser.ImportsOnly|parser.ParseComments)
		if err != nil {
			return err
		}
		pkg := path.Dir(name)
		if found[pkg] == nil {
			found[pkg] = &source{imports: map[string]string{}}
		}
		found[pkg].documented = found[pkg].documented || file.Doc.Text() != ""
		for _, spec := range file.Imports {
			if imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module); ours {
				found[pkg].imports[imported] = name
			}
		}
		return nil
	})
	if err != nil || found["settle"] == nil {
		t.Fatalf("cannot read the module: %v", err)
	}
	return found
}

func TestImportsPointDown(t *testing.T) {
	for pkg, source := range sources(t) {
		name, layer := place(pkg)
		if name == "" {
			t.Errorf("%s is in no layer", pkg)
		}
		for imported, file := range source.imports {
			switch _, theirs := place(imported); {
			case slices.Contains(islands, name) && !within(imported, name):
				t.Errorf("%s imports %s, but %s must stand alone", file, imported, name)
			case theirs > layer:
				t.Errorf("%s imports %s, which is in a higher layer", file, imported)
			}
		}
	}
}

func TestEveryPackageSaysWhatItOwns(t *testing.T) {
	for pkg, source := range sources(t) {
		if !source.documented {
			t.Errorf("%s has no doc comment", pkg)
		}
	}
}

func TestSettleLinksNothingHeavy(t *testing.T) {
	sources(t) // so that a change to any of them voids a cached pass
	for ours, heavy := range map[string][]string{
		"settle": {"net/http", "github.com/spf13/afero"},
		// These bring in the C library, and loading it would double the start-up time.
		"cmd/settle": {"net", "os/user", "runtime/cgo"},
	} {
		for _, system := range []string{"linux", "darwin", "windows"} {
			list := exec.Command("go", "list", "-deps", module+ours)
			list.Env, list.Stderr = append(os.Environ(), "GOOS="+system), t.Output()
			out, err := list.Output()
			if err != nil {
				t.Fatal(err)
			}
			for pkg := range strings.FieldsSeq(string(out)) {
				// On Windows, x/sys imports net, which needs no C library there.
				if slices.Contains(heavy, pkg) && (system != "windows" || pkg != "net") {
					t.Errorf("on %s, %s links %s", system, ours, pkg)
				}
			}
		}
	}
}
