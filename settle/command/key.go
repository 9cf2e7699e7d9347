package command

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/cache"
	"github.com/fsclock/fsclock/settle/internal/child"
	"github.com/fsclock/fsclock/settle/internal/inner"
	"github.com/fsclock/fsclock/settle/internal/spool"
)

// rootVariable is what a result asks about when it holds only at this root.
const rootVariable = "PWD"

// key lists all that a result depends on but its questions. The cache adds the platform.
func (s *Session) key(ctx context.Context, stdin *spool.Spool) ([]cache.KeyPart, *Obstacle) {
	c := &s.command
	// A shell's <(...) has the same name every time, whatever flows through it.
	if i := slices.IndexFunc(c.Args, namesDescriptor); i >= 0 {
		return nil, &Obstacle{fmt.Sprintf("argument %d names an open descriptor, which cannot be keyed", i), "use a file, or --stdin"}
	}
	if obstacle := s.readsOwnOutput(); obstacle != nil {
		return nil, obstacle
	}
	list := func(globs []string) string { return strings.Join(globs, "\x00") }
	key := []cache.KeyPart{
		cache.Setting("-i", list(c.Inputs)),
		cache.Setting("-o", list(c.Outputs)),
		cache.Setting("--depfile", c.Depfile),
		cache.Setting("--exclude", list(c.Exclude)+"\x00\x00"+list(c.Ignore)),
		cache.Setting("--gitignore", strconv.FormatBool(c.Gitignore)),
		cache.Setting("where settle writes in the root", list(c.Reserved)),
	}
	key = append(key, s.tracing.key()...)
	key = append(key, s.layout.key(c.Pure)...)
	for i, arg := range c.Args {
		key = append(key, cache.Argument(strconv.Itoa(i), arg))
	}
	for _, variable := range s.environment.Key(s.tracing != nil) {
		key = append(key, cache.Variable(variable.Name, variable.Value))
	}
	if stdin != nil {
		hash := sha256.New()
		if _, err := io.Copy(hash, stdin.Reader()); err != nil {
			return nil, obstacleOf(err)
		}
		key = append(key, cache.Setting("standard input", string(hash.Sum(nil))))
	}
	if s.tool.path != "" {
		if err := s.tool.identify(ctx, s.cache.Index()); err != nil {
			return nil, obstacleOf(fmt.Errorf("cannot read the executable: %w", err))
		}
		key = append(key, cache.Setting("executable "+filepath.Base(c.Args[0]), string(s.tool.digest[:])))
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

func (s *Session) find(name string) (string, error) {
	path, err := child.Find(name, s.root.given, s.environment.Path)
	return path, publicError(err)
}

func (t *tool) identify(ctx context.Context, index *settle.Index) error {
	found, err := inner.Of(index).Find(ctx, t.path, true)
	if err == nil && settle.Kind(found.Kind) != settle.File { // as is an app's alias on Windows
		err = errors.New("it is not a regular file")
	}
	t.stat, t.digest = settle.Stat(found.Stamp.Stat), found.Digest
	return err
}

// unchanged reports whether the executable is still the one in the key.
func (t tool) unchanged(ctx context.Context, index *settle.Index) bool {
	now := t
	return t.path == "" || now.identify(ctx, index) == nil && now == t
}
