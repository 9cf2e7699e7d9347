package command

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/cache"
	"github.com/fsclock/fsclock/settle/internal/backstage"
	"github.com/fsclock/fsclock/settle/internal/effect"
	"github.com/fsclock/fsclock/settle/internal/witness"
	"github.com/fsclock/fsclock/settle/trace"
)

// tracing is what a session that traces knows of its surroundings. A hit may need none of it.
type tracing struct {
	session *Session
	places  func() *witness.Places
	// readAhead is set by the first run. The others would read the same toolchain.
	readAhead atomic.Bool
	// rootless has the trace.State of each file that was searched in vain for the root's path.
	rootless sync.Map
}

func (t *tracing) RealRoot() string                         { return t.session.root.resolved() }
func (t *tracing) Home() string                             { return t.places().Home() }
func (t *tracing) Searched() []string                       { return t.places().Searched() }
func (t *tracing) Place(path string) string                 { return t.places().Place(path) }
func (t *tracing) HiddenIn(folder string) func(string) bool { return t.places().HiddenIn(folder) }

// whyUntraceable returns nil if the command is to be traced, or was not asked to be. Under
// another's trace it turns the cache off, since that trace must see all of the work.
func (c *Command) whyUntraceable() error {
	if c.NoTrace || c.Cache.Settle.NoState {
		return nil
	}
	err := trace.Available()
	if unavailable, ok := errors.AsType[*trace.UnavailableError](err); ok && unavailable.Obstacle == trace.Nested {
		c.Cache.Settle.NoState = true
		return nil
	}
	return err
}

// chooseTracing decides between a trace, the declarations and no caching.
func (s *Session) chooseTracing(untraceable error) {
	c := &s.command
	if c.NoTrace || c.Cache.Settle.NoState {
		return
	}
	if why := s.hints.memo.WhyUntraced(); untraceable == nil && why != "" {
		untraceable = errors.New(why)
	}
	switch {
	case untraceable == nil:
		s.tracing = &tracing{session: s, places: sync.OnceValue(s.survey)}
		backstage.OfCache(s.cache).Surround(s.tracing)
	case len(c.Inputs) == 0 && c.Depfile == "":
		s.disabled = &Obstacle{untraceable.Error(), "add -i . to make it depend on the whole tree"}
	}
}

func (s *Session) survey() *witness.Places {
	c, root := &s.command, s.root.resolved()
	around := witness.Surroundings{
		Root: root, Ignore: c.Ignore, Reserve: slices.Clip(c.Reserved), Pure: c.Pure,
		Getenv:   func(name string) string { value, _ := s.environment.Lookup(name); return value },
		KeysPath: s.environment.KeysWholly("PATH"),
	}
	if fifo := s.environment.Jobserver().FIFO; fifo != "" {
		around.Reserve = append(around.Reserve, settle.EscapeGlob(fifo))
	}
	if c.perFile() && !c.Batched() {
		around.Sibling = s.tree.Made
	}
	return witness.NewPlaces(around)
}

// key lists what counts only under a trace. So an untraced result never answers a traced lookup.
func (t *tracing) key() []cache.KeyPart {
	if t == nil {
		return nil
	}
	// A script may try any descriptor that a shell can name. Of a higher one it must be told, by something keyed.
	const highestInAShell = 9
	descriptors := slices.DeleteFunc(trace.Inherited(), func(fd int) bool {
		return fd > highestInAShell || slices.Contains(t.session.environment.Jobserver().Descriptors, fd)
	})
	slices.Sort(descriptors)
	parts := []cache.KeyPart{
		cache.Setting("tracing", ""),
		cache.Setting("the umask", effect.Umask().String()),
		cache.Setting("the set of inherited descriptors", fmt.Sprint(descriptors)),
	}
	if t.session.command.Pure {
		return parts
	}
	// A command learns these by calls that name no file.
	return append(parts,
		cache.Setting("the user", fmt.Sprint(os.Geteuid(), os.Getegid())),
		cache.Setting("the kernel's release", trace.KernelRelease()),
		cache.Setting("the number of processors", fmt.Sprint(runtime.NumCPU())))
}
