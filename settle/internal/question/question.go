// Package question owns what a result can depend on: the kinds of question, how
// each is answered from the tree, asking them again, and naming what has changed.
package question

import (
	"cmp"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/fspath"
)

// Kind is what a task wanted to know. Tables hold its number and stores its
// name, so a new one goes at the end.
type Kind uint8

// Every question about a path may also be answered with Absent.
const (
	Content   Kind = iota // a file's bytes
	File                  // an outside command's input: its bytes and its exec bit
	Exists                // whether anything is at a path
	FileKind              // file, folder or other, through symlinks
	LinkKind              // the same, or symlink
	Link                  // a symlink's target
	Listing               // a folder's names and kinds
	Glob                  // the matches of an fs.Glob pattern
	Files                 // the names in a selection
	Selection             // the digest of a whole selection
	Namesakes             // the files in a selection with one base name
	Variable              // an environment variable
	Time                  // a file's modification time
	Times                 // those of the files in a selection
	Variant               // nothing: it keeps apart results that would share a key

	// A trace raises the rest. None follows a final symlink, since a trace names that too.
	Bytes      // a file's bytes and permissions
	TimedBytes // the same, and its times
	Stamp      // all that a stat shows
	Entry      // kind and permissions, or a symlink's target
	Absence    // that nothing is there
	Names      // a folder's permissions, names and kinds, less some
	Program    // the bytes of the first program of that name on PATH
	Above      // which of the folders above the root have that name in them
	Vacant     // that a folder is missing, or holds only folders and names that a listing leaves out

	Root // where the root is, for a task that names its files absolutely
	Invalid
)

// kinds describes each Kind. One with a look is answered from the state of one
// path, and so is replayed in bulk. Any other is answered by Asker.compute.
var kinds = [Invalid + 1]struct {
	name     string
	anywhere bool // its Name need not be a path in the root
	look     Look
	answer   func(State) Answer // given that something is there
}{
	Content:   {name: "content", look: ReadTarget, answer: contentAnswer},
	File:      {name: "file", anywhere: true, look: ReadTarget, answer: fileAnswer},
	Exists:    {name: "exists"},
	FileKind:  {name: "kind"},
	LinkKind:  {name: "linkkind", look: StatEntry, answer: func(s State) Answer { return kindAnswer(s.Kind) }},
	Link:      {name: "link", look: StatEntry, answer: linkAnswer},
	Listing:   {name: "listing"},
	Glob:      {name: "glob"},
	Files:     {name: "files"},
	Selection: {name: "selection"},
	Namesakes: {name: "namesakes"},
	Variable:  {name: "variable", anywhere: true},
	Time:      {name: "time", anywhere: true, look: ReadTarget, answer: timeAnswer},
	Times:     {name: "times"},
	Variant:   {name: "variant", anywhere: true},

	Bytes:      {name: "bytes", anywhere: true, look: ReadEntry, answer: bytesAnswer},
	TimedBytes: {name: "bytes+time", anywhere: true, look: ReadEntry, answer: timedBytesAnswer},
	Stamp:      {name: "stamp", anywhere: true, look: StatEntry, answer: stampAnswer},
	Entry:      {name: "entry", anywhere: true, look: StatEntry, answer: entryAnswer},
	Absence:    {name: "absence", anywhere: true, look: StatEntry, answer: entryAnswer},
	Names:      {name: "names", anywhere: true},
	Program:    {name: "program", anywhere: true},
	Above:      {name: "above", anywhere: true},
	Vacant:     {name: "vacant"},
	Root:       {name: "root", anywhere: true},
	Invalid:    {name: "unknown"},
}

// KindNamed undoes String.
func KindNamed(name string) (k Kind) {
	for k < Invalid && k.String() != name {
		k++
	}
	return k
}

func (k Kind) String() string { return kinds[min(k, Invalid)].name }

// Look says how to find the state of a path that answers this kind, if one does.
func (k Kind) Look() Look { return kinds[min(k, Invalid)].look }

// Answer gives the answer that follows from a state. The kind must have a Look.
func (k Kind) Answer(s State) Answer {
	if s.Kind == 0 {
		return Absent
	}
	return kinds[k].answer(s)
}

// Traced reports whether only a trace raises questions of this kind.
func (k Kind) Traced() bool { return k >= Bytes && k < Root }

func (k Kind) scans() bool { return k == Files || k == Selection || k == Namesakes || k == Times }

// Question is one thing that a result depends on.
type Question struct {
	Kind Kind
	// Name is the path, pattern or variable, or the base name of namesakes.
	Name string
	// Within is what Spell gave, for the kinds that scan a selection, or the names that Names leaves out.
	Within string
}

// About makes a question that scans no selection.
func About(kind Kind, name string) Question { return Question{Kind: kind, Name: name} }

// Over makes a question about a whole selection.
func Over(kind Kind, s settle.Selection, untimed ...string) Question {
	return Question{Kind: kind, Within: Spell(s, untimed...)}
}

// StoredName is all but the kind, as the one string that keys, stores and tables hold.
func (q Question) StoredName() string {
	switch {
	case q.Within == "" && q.Kind != Namesakes:
		return q.Name
	case q.Kind == Namesakes:
		return q.Name + "/" + q.Within
	case q.Kind == Names:
		return q.Name + "//" + q.Within
	}
	return q.Within
}

// FromStored undoes StoredName.
func FromStored(kind Kind, name string) Question {
	switch {
	case kind == Namesakes:
		base, within, _ := strings.Cut(name, "/")
		return Question{kind, base, within}
	case kind == Names && strings.Contains(name, "//"):
		cut := strings.LastIndex(name, "//")
		return Question{kind, name[:cut], name[cut+2:]}
	case kind.scans():
		return Question{Kind: kind, Within: name}
	}
	return About(kind, name)
}

// Topic is what the question is about, as a person would put it.
func (q Question) Topic() string {
	switch {
	case q.Kind == Namesakes:
		return "**/" + q.Name
	case q.Kind.scans():
		selection, _, _ := q.selection()
		return cmp.Or(strings.Join(slices.Concat(selection.Paths, selection.Globs), " "), ".")
	case strings.HasPrefix(q.Name, homePrefix) && q.Kind.Traced():
		return q.Name[1:]
	}
	return q.Name
}

// Folder is the one that must be opened to answer a question about a path.
func (q Question) Folder() string {
	if q.Kind == Names {
		return q.Name
	}
	return fspath.Dir(q.Name)
}

// Compare gives the order in which a key covers its questions.
func Compare(a, b Question) int {
	if a.Kind != b.Kind {
		return cmp.Compare(a.Kind, b.Kind)
	}
	return strings.Compare(a.StoredName(), b.StoredName())
}

// Check refuses a stored question that no task could have asked. Unless outside
// is set, it also refuses to scan beyond the root.
func (q Question) Check(outside bool) error {
	ok := q.Kind < Invalid && !strings.Contains(q.StoredName(), "\x00")
	switch {
	case !ok || kinds[q.Kind].anywhere:
	case q.Kind == Glob:
		ok = validPattern(q.Name)
	case q.Kind.scans():
		selection, _, err := q.selection()
		ok = err == nil && (outside || !slices.ContainsFunc(slices.Concat(selection.Paths, selection.Globs), leavesRoot))
	default:
		ok = ValidPath(q.Name)
	}
	if !ok {
		return fmt.Errorf("cannot ask %s %.100q", q.Kind, q.StoredName())
	}
	return nil
}

// ValidPath also refuses what Windows would read as a separator or a drive.
func ValidPath(name string) bool {
	return validPattern(name) && (filepath.Separator == '/' || !strings.ContainsAny(name, `\:`))
}

// validPattern is fs.ValidPath, but takes the names that are not UTF-8 which a listing can give.
func validPattern(name string) bool {
	return fs.ValidPath(strings.ToValidUTF8(name, "?")) && !strings.Contains(name, "\x00")
}

func leavesRoot(pattern string) bool {
	isSeparator := func(r rune) bool { return strings.ContainsRune("/{},", r) }
	hasDrive := len(pattern) > 2 && pattern[1:3] == ":/"
	return hasDrive || strings.HasPrefix(strings.TrimLeft(pattern, "{"), "/") || strings.Contains(pattern, ",/") ||
		slices.Contains(strings.FieldsFunc(pattern, isSeparator), "..")
}

// Answer stands for everything that a task was told in reply to a question.
type Answer [32]byte

// Absent answers for a path with nothing at it, and for a variable that is not set.
var Absent Answer

// Observation is a question with its answer. The detail serves only to explain
// a later change, and stays on this machine.
type Observation struct {
	Question
	Answer Answer
	Detail []byte
}

// Never is an observation of a path that no state can bear out.
func Never(path string) Observation { return Observation{Question: About(Stamp, path), Answer: never} }

var never = Answer{0xff}

// NeverHolds reports whether Never made it.
func (o Observation) NeverHolds() bool { return o.Answer == never }

// CompareObservations orders by question.
func CompareObservations(a, b Observation) int { return Compare(a.Question, b.Question) }

// Of drops the answers.
func Of(seen []Observation) []Question {
	questions := make([]Question, len(seen))
	for i, o := range seen {
		questions[i] = o.Question
	}
	return questions
}
