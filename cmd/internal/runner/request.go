// Package runner is `settle run` and `settle each`: it describes an outside
// command to the cache as a rule, and runs or replays it.
//
// Commands run in the process's working directory, which must be the root.
package runner

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/fsclock/fsclock/cmd/internal/environ"
	"github.com/fsclock/fsclock/cmd/internal/outputs"
	"github.com/fsclock/fsclock/settle"
)

// placeholder stands for the file in `each`.
const placeholder = "{}"

// Request is a command line of `run` or `each`.
type Request struct {
	// Files holds the globs of `each`. It is empty for `run`.
	Files []string
	Args  []string

	Inputs, Outputs, Exclude []string
	Depfile                  string
	Gitignore                bool
	Env                      environ.Policy
	// Own holds the paths that settle itself writes during the run, such as the
	// fact stream. They are neither inputs nor outputs.
	Own []string

	Pure, KeyStdin, CacheFailures, RequireCacheable bool
	Force, Verify, DryRun, Explain, Pin, Unpin      bool
}

func (r *Request) perFile() bool { return len(r.Files) > 0 }

// normalize checks the request, and spells its paths relative to the root, so
// that equal requests in two checkouts have one key.
func (r *Request) normalize(root *root) error {
	r.Env.OnlyNamed = r.Pure
	if err := errors.Join(r.Env.Check(), r.checkPlaceholders()); err != nil {
		return err
	}
	for _, list := range []struct {
		flag  string
		globs *[]string
		check func(string) error
	}{
		{"each", &r.Files, settle.CheckGlob},
		{"-i", &r.Inputs, settle.CheckGlob},
		{"-o", &r.Outputs, outputs.CheckGlob},
		{"--exclude", &r.Exclude, settle.CheckGlob},
	} {
		var globs []string
		for _, glob := range *list.globs {
			glob = tidy(root.relative(glob))
			if err := list.check(glob); err != nil {
				return fmt.Errorf("%s: %w", list.flag, err)
			}
			globs = append(globs, glob)
		}
		slices.Sort(globs)
		*list.globs = slices.Compact(globs)
	}
	r.Depfile = tidy(root.relative(r.Depfile))
	var own []string
	for _, name := range r.Own {
		if name = path.Clean(root.relative(name)); name != "." && filepath.IsLocal(name) {
			own = append(own, name)
		}
	}
	r.Own = own
	return nil
}

func (r *Request) checkPlaceholders() error {
	if !r.perFile() {
		if slices.ContainsFunc(slices.Concat(r.Inputs, r.Outputs, []string{r.Depfile}), hasPlaceholder) {
			return errors.New("{} stands for a file only in `settle each`")
		}
		return nil
	}
	if len(r.Inputs) == 0 && r.Depfile == "" {
		return errors.New(`say what each result depends on:
  -i {}               the file alone
  -i GLOB             the file, and these too
  -i .                the whole tree
  --depfile {}.d      the file, and what the command lists there`)
	}
	if !slices.ContainsFunc(r.Args, hasPlaceholder) {
		return errors.New("the command has no {}, so it would not be told which file to work on")
	}
	// Parallel commands would record each other's half-written files.
	for _, output := range append([]string{r.Depfile}, r.Outputs...) {
		if output != "" && !hasPlaceholder(output) {
			return fmt.Errorf("output %q has no {}: each file needs outputs of its own, such as out/{}.o", output)
		}
	}
	return nil
}

func hasPlaceholder(text string) bool { return strings.Contains(text, placeholder) }

// tidy drops "./" and a final slash. It leaves "..", which may cross a symlink.
func tidy(name string) string {
	for strings.HasPrefix(name, "./") && len(name) > 2 {
		name = strings.TrimLeft(name[2:], "/")
	}
	if len(name) > 1 {
		name = strings.TrimSuffix(name, "/")
	}
	return name
}

// root holds the spellings of the working directory.
type root struct {
	given    string
	resolved func() (string, error)
}

func workingRoot() (*root, error) {
	given, err := os.Getwd()
	return &root{given, sync.OnceValues(func() (string, error) { return filepath.EvalSymlinks(given) })}, err
}

// relative turns an absolute path below the root into a relative one, with "/".
func (r *root) relative(name string) string {
	name = filepath.ToSlash(name)
	if !filepath.IsAbs(name) {
		return name
	}
	if rest, found := below(r.given, name); found {
		return rest
	}
	if resolved, err := r.resolved(); err == nil {
		name, _ = below(resolved, name)
	}
	return name
}

// below returns the rest of name after dir, or all of it if it is elsewhere.
func below(dir, name string) (string, bool) {
	dir = strings.TrimSuffix(filepath.ToSlash(dir), "/")
	rest, found := strings.CutPrefix(name, dir)
	if !found || rest != "" && rest[0] != '/' {
		return name, false
	}
	return cmp.Or(strings.TrimLeft(rest, "/"), "."), true
}
