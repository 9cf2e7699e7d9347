// Package committed finds stored results that git tracks. Whoever committed them
// would decide what a tree's rules and commands seem to give.
package committed

import (
	"fmt"

	"github.com/fsclock/fsclock/settle/internal/fspath"
	"github.com/fsclock/fsclock/settle/internal/ignore"
	"github.com/fsclock/fsclock/settle/internal/statefile"
)

// untrackedName holds the stat of git's index when it was last seen to track no
// stored result. Reading a large index would cost several times what a hit does.
// No commit can foresee that stat.
const untrackedName = "untracked"

var untrackedFormat = statefile.Format{Magic: "settle untracked\n", Version: 1, MaxSize: 1 << 10}

// Find returns the name of either folder if git tracks anything in it. If it read git's
// index to learn that it does not, note saves that answer. Otherwise note is nil.
func Find(root string, store, tables *statefile.Folder) (tracked string, note func()) {
	fsys := store.Disk()
	var inTree []string
	for _, folder := range []*statefile.Folder{store, tables} {
		if name, inside := fspath.Below(root, folder.Path()); inside {
			if stat, err := fsys.Lstat(folder.Path()); err == nil && stat.Mode.IsDir() {
				inTree = append(inTree, name)
			}
		}
	}
	if len(inTree) == 0 {
		return "", nil
	}
	checkout := ignore.FindCheckout(fsys, root)
	if checkout == nil {
		return "", nil
	}
	stat, err := fsys.Lstat(checkout.Index())
	if err != nil {
		return "", nil
	}
	seen := fmt.Sprint(stat)
	if noted, err := store.Read(untrackedName, untrackedFormat); err == nil && string(noted.Bytes) == seen {
		return "", nil
	}
	for _, name := range inTree {
		if checkout.Tracks(name) {
			return name, nil
		}
	}
	// If this fails, the next run reads git's index again.
	return "", func() { store.WriteBytes(untrackedName, untrackedFormat, []byte(seen)) }
}
