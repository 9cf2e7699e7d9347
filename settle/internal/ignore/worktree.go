package ignore

import (
	"path"
	"strings"
	"sync"

	"github.com/fsclock/fsclock/settle/internal/disk"
)

// workTree is a checkout, or a plain folder that stands in for one.
type workTree struct {
	fsys         disk.FS
	top          string   // absolute, ending in "/"
	excludeFiles []string // weakest first
	ignoreCase   bool
	// tracked reads git's index when a pattern first matches.
	tracked func() *trackedPaths
}

// key appends name in the form that patterns expect.
func (t *workTree) key(buffer []byte, name string) []byte {
	buffer = append(buffer, name...)
	if t.ignoreCase {
		lowerAll(buffer)
	}
	return buffer
}

func lowerAll(text []byte) {
	for i, b := range text {
		text[i] = lower(b)
	}
}

// findWorkTree looks for a repository at or above root. Like git, it stays on one device.
func findWorkTree(fsys disk.FS, files reader, root string) (*workTree, error) {
	start, err := files.dir.Stat()
	if err != nil {
		return nil, err
	}
	volume, folder := cutVolume(root)
	for {
		tree, err := openWorkTree(fsys, files, withSlash(volume+folder))
		if tree != nil || err != nil {
			return tree, err
		}
		if folder == "/" {
			break
		}
		folder = path.Dir(folder)
		if above, err := files.dir.Lstat(volume + folder); err != nil || above.Device != start.Device {
			break
		}
	}
	nothing := &trackedPaths{}
	return &workTree{fsys: fsys, top: withSlash(root), tracked: func() *trackedPaths { return nothing }}, nil
}

func withSlash(folder string) string { return strings.TrimSuffix(folder, "/") + "/" }

// openWorkTree returns nil if top is not the top of a checkout.
func openWorkTree(fsys disk.FS, files reader, top string) (*workTree, error) {
	gitDir := top + ".git/"
	target, isLinked := strings.CutPrefix(files.line(top+".git"), "gitdir: ")
	if isLinked {
		gitDir = withSlash(from(top, target))
	}
	if _, err := files.dir.Lstat(gitDir + "HEAD"); err != nil {
		if !isLinked && disk.IsAbsent(err) {
			return nil, nil
		}
		// The repository is out of reach, as when a worktree alone is mounted in a container.
		unknown := func() *trackedPaths { return &trackedPaths{unknown: true} }
		return &workTree{fsys: fsys, top: top, tracked: unknown}, nil
	}
	commonDir := withSlash(from(gitDir, files.line(gitDir+"commondir")))
	settings, err := loadConfig(files, gitDir, commonDir)
	if err != nil {
		return nil, err
	}

	tree := &workTree{fsys: fsys, top: top, ignoreCase: settings.ignoreCase}
	if settings.excludesFile != "" {
		tree.excludeFiles = append(tree.excludeFiles, from(top, settings.excludesFile))
	}
	tree.excludeFiles = append(tree.excludeFiles, commonDir+"info/exclude")
	tree.tracked = sync.OnceValue(func() *trackedPaths { return loadTracked(fsys, gitDir, settings) })
	return tree, nil
}
