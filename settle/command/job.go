package command

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/cache"
	"github.com/fsclock/fsclock/settle/internal/glob"
	"github.com/fsclock/fsclock/settle/internal/outputs"
)

// job is the command applied to one file of Each, to a batch of them, or else to none.
type job struct {
	*Command
	file  string
	batch []string
}

func (s *Session) job(subject string) job {
	if batch := s.batchOf(subject); batch != nil {
		return job{Command: &s.command, batch: batch}
	}
	return job{Command: &s.command, file: subject}
}

func (j job) files() []string {
	if j.file != "" {
		return []string{j.file}
	}
	return j.batch
}

// members yields a job for each file of a batch, or else this one.
func (j job) members(yield func(job) bool) {
	if j.batch == nil {
		yield(j)
	}
	for _, file := range j.batch {
		if !yield(job{Command: j.Command, file: file}) {
			return
		}
	}
}

func (j job) args() []string {
	if !j.perFile() {
		return j.Args
	}
	var args []string
	for i, arg := range j.Args {
		if arg != batchPlaceholder || j.batch == nil {
			args = append(args, j.arg(i, arg))
			continue
		}
		for member := range j.members {
			args = append(args, member.arg(i, placeholder))
		}
	}
	return args
}

func (j job) arg(position int, template string) string {
	arg := strings.ReplaceAll(template, placeholder, j.file)
	// Without "./", a file could pass for a flag, a response file or a command on PATH.
	if strings.HasPrefix(template, placeholder) && (strings.ContainsAny(j.file[:1], "-+@") || position == 0 && !filepath.IsAbs(j.file)) {
		return "./" + arg
	}
	return arg
}

func (j job) glob(template string) string {
	return strings.ReplaceAll(template, placeholder, settle.EscapeGlob(j.file))
}

func (j job) depfile() string { return strings.ReplaceAll(j.Depfile, placeholder, j.file) }

// outputs includes the depfile, if that is under the root.
func (j job) outputs() (declared outputs.Declaration) {
	declared.File = j.file
	for member := range j.members {
		member.addOutputs(&declared)
	}
	return declared
}

func (j job) addOutputs(declared *outputs.Declaration) {
	for _, template := range j.Outputs {
		if isNegated(template) {
			declared.Except = append(declared.Except, j.glob(template[1:]))
			continue
		}
		declared.Globs = append(declared.Globs, j.glob(template))
		if _, isInput := slices.BinarySearch(j.Inputs, template); isInput || template == placeholder {
			declared.InPlace = append(declared.InPlace, j.glob(template))
		}
	}
	if j.Depfile != "" {
		if depfile := settle.EscapeGlob(j.depfile()); outputs.CheckGlob(depfile) == nil {
			declared.Globs = append(declared.Globs, depfile)
		}
	}
}

// wholeTree leaves out the outputs, unless those differ by file: one scan must serve every file.
func (j job) wholeTree() settle.Selection {
	tree := j.selection()
	if declared := j.outputs(); !j.perFile() {
		tree.Exclude = slices.Concat(tree.Exclude, declared.Globs, declared.Except)
	}
	return tree
}

// spared selects what "!" takes out of a wildcard, as in -o '**/*.js' -o '!src'.
// Those are sources, unlike what it takes out of an output folder.
func (j job) spared() (selection settle.Selection, some bool) {
	declared := j.outputs()
	var folders []string
	for _, text := range declared.Globs {
		if _, wild := glob.Literals(strings.TrimSuffix(text, "/**")); !wild {
			folders = append(folders, strings.TrimSuffix(text, "/**"))
		}
	}
	inFolders := glob.NewSet(folders)
	selection = j.selection(slices.DeleteFunc(declared.Except, inFolders.Covers)...)
	selection.Exclude = append(selection.Exclude, folders...)
	return selection, len(selection.Globs) > 0 && len(folders) < len(declared.Globs)
}

// declaredInputs keeps what all files share apart from the rest, so that one scan serves them all.
func (j job) declaredInputs() (selections []settle.Selection) {
	var common []string
	for _, template := range j.Inputs {
		if template == "." && !j.perFile() {
			selections = j.treeAndSpared()
		} else if !hasPlaceholder(template) {
			common = append(common, template)
		}
	}
	if len(common) > 0 {
		selections = append(selections, j.selection(common...))
	}
	for member := range j.members {
		if own, some := member.ownInputs(); some {
			selections = append(selections, own)
		}
	}
	return selections
}

// ownInputs selects the companions of one file.
func (j job) ownInputs() (_ settle.Selection, some bool) {
	var globs []string
	for _, template := range j.Inputs {
		if hasPlaceholder(template) && template != placeholder {
			globs = append(globs, j.glob(template))
		}
	}
	if globs == nil {
		return settle.Selection{}, false
	}
	return j.selection(globs...), true
}

func (j job) treeAndSpared() []settle.Selection {
	if spared, some := j.spared(); some {
		return []settle.Selection{j.wholeTree(), spared}
	}
	return []settle.Selection{j.wholeTree()}
}

// inputs is all that counts when there is no trace.
func (j job) inputs() cache.Inputs {
	inputs := cache.Inputs{Selections: j.declaredInputs(), Files: slices.Clip(j.files())}
	switch {
	case j.Depfile != "":
		inputs.Shadows = new(j.wholeTree())
	case len(j.Inputs) == 0:
		inputs.Selections = j.treeAndSpared()
	}
	return inputs
}

// declarations spells, after their flag, the templates that expanded to these globs.
func (j job) declarations(flag string, templates, globs []string) (spelled []string) {
	slices.Sort(globs)
	for _, template := range templates {
		if _, found := slices.BinarySearch(globs, j.glob(template)); found {
			spelled = append(spelled, flag+" "+template)
		}
	}
	return spelled
}
