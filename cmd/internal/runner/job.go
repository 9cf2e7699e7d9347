package runner

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/fsclock/fsclock/cmd/internal/outputs"
	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/cache"
)

// job is the request applied to one file. For `run` the file is "".
type job struct {
	*Request
	file string
}

func (j job) args() []string {
	if j.file == "" {
		return j.Args
	}
	args := make([]string, len(j.Args))
	for i, arg := range j.Args {
		args[i] = strings.ReplaceAll(arg, placeholder, j.file)
		// Without "./", a file could pass for a flag, a response file or a command on PATH.
		ambiguous := strings.ContainsAny(j.file[:1], "-+@") || i == 0 && !filepath.IsAbs(j.file)
		if ambiguous && strings.HasPrefix(arg, placeholder) {
			args[i] = "./" + args[i]
		}
	}
	return args
}

func (j job) glob(template string) string {
	return strings.ReplaceAll(template, placeholder, settle.EscapeGlob(j.file))
}

func (j job) depfile() string { return strings.ReplaceAll(j.Depfile, placeholder, j.file) }

// outputGlobs includes the depfile, if that is under the root.
func (j job) outputGlobs() []string {
	var globs []string
	for _, template := range j.Outputs {
		globs = append(globs, j.glob(template))
	}
	if depfile := settle.EscapeGlob(j.depfile()); j.Depfile != "" && outputs.CheckGlob(depfile) == nil {
		globs = append(globs, depfile)
	}
	return globs
}

// selection selects globs, or the whole tree, as the user has narrowed it.
func (r *Request) selection(globs ...string) settle.Selection {
	exclude := slices.Clone(r.Exclude)
	for _, own := range r.Own {
		exclude = append(exclude, settle.EscapeGlob(own))
	}
	return settle.Selection{Globs: globs, Exclude: exclude, Gitignore: r.Gitignore, FollowLinks: true}
}

// wholeTree leaves out the outputs of `run`. Those of `each` differ by file, and
// one scan must serve them all.
func (j job) wholeTree() settle.Selection {
	tree := j.selection()
	if j.file == "" {
		tree.Exclude = append(tree.Exclude, j.outputGlobs()...)
	}
	return tree
}

func (j job) inputs() cache.Inputs {
	var inputs cache.Inputs
	if j.file != "" {
		inputs.Files = []string{j.file}
	}
	var common, own []string
	for _, template := range j.Inputs {
		switch {
		case !hasPlaceholder(template):
			common = append(common, template)
		case template != placeholder:
			own = append(own, j.glob(template))
		}
	}
	for _, globs := range [][]string{common, own} {
		if len(globs) > 0 {
			inputs.Selections = append(inputs.Selections, j.selection(globs...))
		}
	}
	switch {
	case j.Depfile != "":
		shadows := j.wholeTree()
		inputs.Shadows = &shadows
	case len(j.Inputs) == 0:
		inputs.Selections = []settle.Selection{j.wholeTree()}
	}
	return inputs
}

// template finds the -i glob that expanded to glob.
func (j job) template(glob string) string {
	for _, template := range j.Inputs {
		if j.glob(template) == glob {
			return template
		}
	}
	return glob
}

// label starts a message about this job.
func (j job) label() string {
	if j.file == "" {
		return ""
	}
	return j.file + ": "
}
