package runner

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/fsclock/fsclock/cmd/internal/child"
	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/cache"
)

// key lists all that a result depends on but the input files. The cache adds the platform.
func (r *Runner) key(ctx context.Context) ([]cache.KeyPart, error) {
	// A shell's <(...) has the same name every time, whatever flows through it.
	if i := slices.IndexFunc(r.Args, namesDescriptor); i >= 0 {
		return nil, fmt.Errorf("argument %d names an open descriptor, which cannot be keyed; use a file, or --stdin", i)
	}
	list := func(globs []string) string { return strings.Join(globs, "\x00") }
	key := []cache.KeyPart{
		cache.Setting("-i", list(r.Inputs)),
		cache.Setting("-o", list(r.Outputs)),
		cache.Setting("--depfile", r.Depfile),
		cache.Setting("--exclude", list(r.Exclude)),
		cache.Setting("--gitignore", strconv.FormatBool(r.Gitignore)),
	}
	for i, arg := range r.Args {
		key = append(key, cache.Argument(strconv.Itoa(i), arg))
	}
	for _, variable := range r.environment.Keyed {
		key = append(key, cache.Variable(variable.Name, variable.Value))
	}
	if r.keyedStdin != nil {
		hash := sha256.New()
		if _, err := io.Copy(hash, r.keyedStdin.Reader()); err != nil {
			return nil, err
		}
		key = append(key, cache.Setting("standard input", string(hash.Sum(nil))))
	}
	if r.tool.path != "" {
		if err := r.tool.identify(ctx, r.cache.Index()); err != nil {
			return nil, fmt.Errorf("cannot read the executable: %w", err)
		}
		key = append(key, cache.Setting("executable "+filepath.Base(r.Args[0]), string(r.tool.digest[:])))
	}
	return key, nil
}

func namesDescriptor(arg string) bool {
	for _, folder := range []string{"/dev/fd/", "/proc/self/fd/"} {
		_, rest, found := strings.Cut(arg, folder)
		number := rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789"))]
		if descriptor, _ := strconv.Atoi(number); found && descriptor > 2 {
			return true
		}
	}
	return false
}

// tool is the executable. It counts by content, wherever a machine keeps it.
// The path is empty when it differs by file.
type tool struct {
	path   string
	stat   settle.Stat
	digest settle.Digest
}

func findTool(name string, perFile bool) (tool, error) {
	if perFile && hasPlaceholder(name) {
		return tool{}, nil
	}
	path, err := child.Find(name)
	return tool{path: path}, err
}

func (t *tool) identify(ctx context.Context, index *settle.Index) error {
	resolved, err := filepath.EvalSymlinks(t.path)
	if err != nil {
		resolved = t.path // Windows cannot resolve some volumes' paths
	}
	if t.stat, err = new(settle.Stamper).Stat(resolved); err != nil {
		return err
	}
	entry, err := index.File(ctx, t.path)
	t.digest = entry.Digest
	return err
}

// unchanged reports whether the executable is still the one in the key.
func (t tool) unchanged(ctx context.Context, index *settle.Index) bool {
	now := t
	return t.path == "" || now.identify(ctx, index) == nil && now == t
}
