package snapshot

import (
	"strings"

	"github.com/fsclock/fsclock/settle/internal/glob"
	"github.com/fsclock/fsclock/settle/internal/ignore"
	"github.com/fsclock/fsclock/settle/internal/statefile"
)

// Filter says which entries of one folder are selected. It is never modified,
// so most folders share their parent's.
type Filter struct {
	All     bool // the folder itself was selected, so Include no longer matters
	Include glob.States
	Exclude glob.States
	Ignore  *ignore.Rules
}

// bars reports whether an entry is left out whatever the globs say.
func (f *Filter) bars(name string, isDir bool) bool {
	return name == ".git" || name == statefile.FolderName ||
		f.Exclude.Matches(name) || f.Ignore != nil && f.Ignore.Ignored(name, isDir)
}

// barsAll reports whether one exclude or ignore rule covers the whole folder.
func (f *Filter) barsAll() bool {
	return f.Exclude.MatchAll() || f.Ignore != nil && f.Ignore.IgnoresAll()
}

// Selects reports whether an entry that is not a folder counts.
func (f *Filter) Selects(name string) bool {
	return (f.All || f.Include.Matches(name)) && !f.bars(name, false)
}

// selectsPath is Selects for a path below the folder.
func (f *Filter) selectsPath(path string) bool {
	name, rest, deeper := strings.Cut(path, "/")
	if !deeper {
		return f.Selects(name)
	}
	inner := f.Enter(name)
	return inner != nil && inner.WithIgnore(nil).selectsPath(rest) // they are the rules of another folder
}

// Enter returns the filter inside a subfolder, still with this folder's ignore
// rules, or nil if nothing there can be selected.
func (f *Filter) Enter(name string) *Filter {
	inner := *f
	if !f.All {
		if inner.All = f.Include.Matches(name); inner.All {
			inner.Include = nil
		} else if inner.Include = f.Include.Enter(name); len(inner.Include) == 0 {
			return nil
		}
	}
	if f.bars(name, true) {
		return nil
	}
	inner.Exclude = f.Exclude.Enter(name)
	if inner.All == f.All && inner.Include.Same(f.Include) && inner.Exclude.Same(f.Exclude) {
		return f
	}
	return new(inner)
}

func (f *Filter) WithIgnore(rules *ignore.Rules) *Filter {
	if rules == f.Ignore {
		return f
	}
	changed := *f
	changed.Ignore = rules
	return &changed
}
