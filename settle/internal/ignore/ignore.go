// Package ignore tells which files git ignores, without running git. It reads
// files only through the seam, and git's variables from the process's environment.
//
// An ignored file is left out of every digest, so in doubt a file is not
// ignored. For the same reason the root counts as named on purpose: where git
// would ignore the whole of it, its entries are still judged one by one.
package ignore

import (
	"slices"
	"strings"

	"github.com/fsclock/fsclock/settle/internal/disk"
)

// Rules judges the entries of one folder. It is immutable and safe for concurrent use.
type Rules struct {
	tree     *workTree
	prefix   string  // the folder's path from the top of the tree: empty, or ending in "/"
	layers   []layer // one per pattern file, weakest first
	excluded bool    // this folder or one above it is ignored, so no pattern can bring an entry back
}

// Open returns the rules for the entries of root.
func Open(fsys disk.FS, root string) (*Rules, error) {
	abs, err := fsys.Abs(root)
	if err != nil {
		return nil, err
	}
	dir, err := fsys.OpenDir(abs)
	if err != nil {
		return nil, err
	}
	defer dir.Close()

	files := reader{dir}
	physical := files.resolve(abs)
	tree, err := findWorkTree(fsys, files, abs, physical)
	if err != nil {
		return nil, err
	}
	rules, err := topRules(tree, files)
	if err != nil {
		return nil, err
	}
	for name := range strings.SplitSeq(strings.TrimPrefix(withSlash(physical), tree.top), "/") {
		if name == "" {
			continue
		}
		rules = rules.below(name)
		if err := rules.addGitignore(files, rules.path()+".gitignore"); err != nil {
			return nil, err
		}
	}
	return rules, nil
}

// Enter returns the rules for the subfolder name, whose open handle is dir.
// has reports whether the subfolder holds an entry of a given name.
func (r *Rules) Enter(dir disk.Dir, name string, has func(name string) bool) (*Rules, error) {
	files := reader{dir}
	if has(".git") {
		nested, err := openWorkTree(r.tree.fsys, files, r.path()+name+"/", "")
		if err != nil {
			return nil, err
		}
		if nested != nil && r.tree.tracked().holdsBelow(r.prefix+name) { // two repositories claim it
			nested = standIn(r.tree.fsys, nested.top, true)
		}
		if nested != nil {
			return topRules(nested, files)
		}
	}
	if r.excludes(name, true) {
		return &Rules{tree: r.tree, prefix: r.prefix + name + "/", excluded: true}, nil
	}
	child := r.below(name)
	if has(".gitignore") {
		if err := child.addGitignore(files, ".gitignore"); err != nil {
			return nil, err
		}
	}
	return child, nil
}

// Ignored reports whether an entry of the folder is ignored. A tracked file
// never is, nor is a folder that holds one.
func (r *Rules) Ignored(name string, isDir bool) bool {
	return r.excludes(name, isDir) && !r.tree.tracked().holds(r.prefix+name)
}

// IgnoresAll reports whether the folder's entries are ignored whatever they are
// called, as under "*", but for those that are tracked or excepted.
func (r *Rules) IgnoresAll() bool { return r.excludes("\x00\x00\x00\x00", false) }

// excludes applies the patterns alone.
func (r *Rules) excludes(name string, isDir bool) bool {
	if r.excluded {
		return true
	}
	if name == "" {
		return false
	}
	var buffer [128]byte
	key := r.tree.key(buffer[:0], name)
	for i := len(r.layers) - 1; i >= 0; i-- {
		if p := r.layers[i].lastMatch(key, isDir); p != nil {
			return !p.negated
		}
	}
	return false
}

func (r *Rules) path() string { return r.tree.top + r.prefix }

// below returns the rules that a subfolder inherits.
func (r *Rules) below(name string) *Rules {
	child := &Rules{tree: r.tree, prefix: r.prefix + name + "/", layers: r.layers}
	if slices.ContainsFunc(r.layers, layer.dependsOnPath) {
		var buffer [128]byte
		key := r.tree.key(buffer[:0], name)
		child.layers = make([]layer, len(r.layers))
		for i, l := range r.layers {
			child.layers[i] = l.below(key)
		}
	}
	return child
}

func topRules(tree *workTree, files reader) (*Rules, error) {
	rules := &Rules{tree: tree}
	for _, path := range tree.excludeFiles {
		text, err := files.follow(path, maxTextSize)
		if err != nil {
			return nil, err
		}
		rules.add(text)
	}
	if err := rules.addGitignore(files, tree.top+".gitignore"); err != nil {
		return nil, err
	}
	return rules, nil
}

// addGitignore adds a file of the work tree. Git does not follow a symlink there.
func (r *Rules) addGitignore(files reader, path string) error {
	if r.tree.gitDir == "" && r.tree.tracked().unknown {
		return nil
	}
	text, err := files.read(path, maxTextSize)
	r.add(text)
	return err
}

func (r *Rules) add(text []byte) {
	if patterns := parsePatterns(string(text), r.tree.ignoreCase); len(patterns) > 0 {
		r.layers = append(slices.Clip(r.layers), newLayer(patterns))
	}
}
