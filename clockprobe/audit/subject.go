package audit

import (
	"context"
	"path/filepath"
	"time"
)

// A Subject is a cache under audit.
type Subject struct {
	Name string
	// Open sets the cache up at a new site, where the input already exists.
	Open func(ctx context.Context, site Site) (Cache, error)
	// MinAge is how old an input is at the first run, if the mount's tick is too short.
	// It grows older, up to Options.Age, while the subject still reads it.
	MinAge time.Duration

	// watch, if set, makes a run in order to see whether it reuses, which the Cache cannot
	// tell. If that cannot be seen either, unwatched says why.
	watch func(context.Context, Site) (reused bool, unwatched string, err error)
	// oldAfter, if set, asks for inputs so old that the mount in dir has no dirty page of theirs.
	oldAfter func(dir string) (time.Duration, error)
}

// A Cache makes one run, and keeps what it learns for the next. It calls
// afterRead once, as soon as it can after it has read the input.
type Cache func(ctx context.Context, afterRead func()) (Result, error)

// A Result is the answer of one run.
type Result struct {
	// Output is anything that is derived from the input's content alone.
	Output string
	// Reused is set if the run did not read the input. A subject that never sets it
	// is called safe only if some edit fools it, which also shows that it has a cache.
	Reused bool
}

// A Site is where one try takes place.
type Site struct {
	// Dir is the subject's folder, and Input the file's name in it, with "/".
	Dir, Input string
	// State is a free path outside Dir, on the same mount.
	State string
}

func siteIn(folder, input string) Site {
	return Site{Dir: filepath.Join(folder, "work"), Input: input, State: filepath.Join(folder, "state")}
}

// path is that of the input.
func (s Site) path() string {
	return filepath.Join(s.Dir, filepath.FromSlash(s.Input))
}
