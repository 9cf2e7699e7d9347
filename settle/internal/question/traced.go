package question

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/fspath"
	"github.com/fsclock/fsclock/settle/internal/index"
	"github.com/fsclock/fsclock/settle/internal/scan"
	"github.com/fsclock/fsclock/settle/internal/statefile"
	"github.com/fsclock/fsclock/settle/internal/wire"
)

// Surroundings is what the questions of a traced command need to know of where it runs.
type Surroundings interface {
	// RealRoot and Home hold no symlink.
	RealRoot() string
	Home() string
	// Searched returns the folders of PATH.
	Searched() []string
	// Place names an absolute path as another checkout or user would.
	Place(path string) string
	// HiddenIn returns a test for the names that a folder's listing leaves out, or nil if there can be none.
	HiddenIn(folder string) func(name string) bool
}

// homePrefix starts a path that is kept relative to the home folder.
const homePrefix = "/~/"

// InHome names a path below the home folder, whosever that is.
func InHome(rest string) string { return homePrefix + rest }

// onThisMachine undoes InHome.
func (a *Asker) onThisMachine(name string) string {
	if rest, inHome := strings.CutPrefix(name, homePrefix); inHome && a.Surroundings != nil {
		return disk.Join(a.Surroundings.Home(), rest)
	}
	return name
}

// allOnThisMachine is onThisMachine for many names, with no allocation for each.
func (a *Asker) allOnThisMachine(names []string) []string {
	if a.Surroundings == nil || !slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, homePrefix) }) {
		return names
	}
	paths, home := slices.Clone(names), strings.TrimSuffix(a.Surroundings.Home(), "/")+"/"
	var block strings.Builder
	for i, name := range names {
		if rest, inHome := strings.CutPrefix(name, homePrefix); inHome {
			start := block.Len()
			block.WriteString(home)
			block.WriteString(rest)
			paths[i] = block.String()[start:]
		}
	}
	return paths
}

// NamesIn asks for a folder's listing, less some names.
func NamesIn(folder string, except []string) Question {
	return Question{Kind: Names, Name: folder, Within: strings.Join(slices.Sorted(slices.Values(except)), "/")}
}

// bytesAnswer folds the permissions into the digest. Nothing decodes it.
func bytesAnswer(s State) Answer {
	if s.Kind != settle.File {
		return kindAnswer(s.Kind)
	}
	answer, perm := Answer(s.Digest), s.Stat.Mode.Perm()
	answer[0], answer[1] = answer[0]^byte(perm), answer[1]^byte(perm>>8)
	return answer
}

// timedBytesAnswer has the change time stand for the owner and all else that an archive may hold.
func timedBytesAnswer(s State) Answer {
	var input [64]byte
	answer := bytesAnswer(s)
	return sha256.Sum256(appendTime(appendTime(append(input[:0], answer[:]...), s.Stat.Mtime), s.Stat.Ctime))
}

func stampAnswer(s State) Answer {
	var space [64]byte
	input := appendTime(appendTime(append(space[:0], byte(s.Kind)), s.Stat.Mtime), s.Stat.Ctime)
	for _, field := range [...]uint64{uint64(s.Stat.Size), uint64(s.Stat.Mode.Perm()), s.Stat.ID.Low} {
		input = binary.LittleEndian.AppendUint64(input, field)
	}
	return sha256.Sum256(input)
}

func entryAnswer(s State) Answer {
	if s.Kind == settle.Symlink {
		return linkAnswer(s)
	}
	answer, perm := kindAnswer(s.Kind), s.Stat.Mode.Perm()
	answer[1], answer[2] = byte(perm), byte(perm>>8)
	return answer
}

// KindOf gives the kind of a file that has this mode.
func KindOf(mode fs.FileMode) settle.Kind { return settle.Kind(index.KindOf(mode)) }

// Afresh answers a question about a path as things are now, and remembers nothing.
func (a *Asker) Afresh(q Question) *Reply {
	if look := q.Kind.Look(); look != NoLook {
		state, err := a.LookAt(look, q.Name)
		return &Reply{Answer: q.Kind.Answer(state), Err: err}
	}
	reply := new(Reply)
	reply.Err = a.compute(q, reply)
	return reply
}

// NamesSeen answers a Names question from a listing that someone else took, sorted by name.
func (a *Asker) NamesSeen(q Question, mode fs.FileMode, entries []settle.DirEntry) Observation {
	var reply Reply
	reply.setListing(a.appendListing(nil, q, mode, len(entries), func(i int) (string, settle.Kind) { return entries[i].Name, entries[i].Kind }))
	return reply.Observation(q)
}

func (a *Asker) computeNames(q Question, to *Reply) error {
	err := context.Canceled // unless a worker starts
	a.Share(1, func(l *Looker, _ scan.Strides) { err = l.answerNames(q, to) })
	return err
}

// ConfirmsNames reports whether a Names question still has that answer. It leaves the folder open.
func (l *Looker) ConfirmsNames(q Question, was Answer) bool {
	var now Reply
	return l.asker.Surroundings != nil && l.answerNames(q, &now) == nil && now.Answer == was
}

// answerNames leaves the reply's detail in the Looker's buffer.
func (l *Looker) answerNames(q Question, to *Reply) error {
	record, err := l.finder.List(l.asker.onThisMachine(q.Name))
	if err != nil {
		return unlessAbsent(err)
	}
	l.buffer = l.asker.appendListing(l.buffer[:0], q, record.Own().Get().Stamp.Mode, record.Len(), func(i int) (string, settle.Kind) {
		return record.Name(i), settle.Kind(record.Entry(i).Kind())
	})
	to.setListing(l.buffer)
	return nil
}

// appendListing counts the permissions of any folder but the root, which each checkout makes for itself.
func (a *Asker) appendListing(to []byte, q Question, mode fs.FileMode, count int, entry func(i int) (string, settle.Kind)) []byte {
	except, hidden := strings.Split(q.Within, "/"), a.Surroundings.HiddenIn(a.onThisMachine(q.Name))
	if q.Name == "." {
		mode = 0
	}
	to = binary.LittleEndian.AppendUint16(to, uint16(mode.Perm()))
	for i := range count {
		name, kind := entry(i)
		if _, excepted := slices.BinarySearch(except, name); !excepted && name != statefile.FolderName && (hidden == nil || !hidden(name)) {
			to = append(append(append(to, byte(kind)), name...), 0)
		}
	}
	return to
}

func (r *Reply) setListing(listing []byte) { r.Answer, r.detail = sha256.Sum256(listing), listing[2:] }

// namesIn reads the detail of a Names question, in which a kind leads each name.
func namesIn(detail []byte) []string {
	names := splitNames(detail)
	for i := range names {
		names[i] = names[i][1:]
	}
	return names
}

// computeProgram answers with the first that a shell would run: its content, and its place,
// by which a program may find its libraries.
func (a *Asker) computeProgram(name string, to *Reply) error {
	for _, folder := range a.Surroundings.Searched() {
		program := path.Join(folder, name)
		found, err := a.LookAt(ReadTarget, program)
		if err != nil || found.Exec {
			to.Answer = wire.NewKey("program").Digest(a.Surroundings.Place(program), File.Answer(found)).Sum()
			return err
		}
	}
	return nil
}

// computeAbove is Absent if none of the folders above the root has the name, however many they are.
func (a *Asker) computeAbove(name string, to *Reply) error {
	key := wire.NewKey("above")
	for folder, up := a.Surroundings.RealRoot(), ".."; folder != "/"; up += "/.." {
		folder = fspath.Dir(folder)
		found, err := a.LookAt(StatEntry, disk.Join(folder, name))
		if err != nil {
			return err
		}
		if found.Kind != 0 {
			key = key.Digest(up, kindAnswer(found.Kind))
			to.Answer = key.Sum()
		}
	}
	return nil
}

// computeVacant is Absent unless it finds a file that counts, at the path or below it.
func (a *Asker) computeVacant(name string, to *Reply) error {
	found, err := a.LookAt(StatEntry, name)
	if err != nil || found.Kind != settle.Dir {
		to.Answer = Entry.Answer(found)
		return err
	}
	entries, err := a.Index.List(a.ctx, name)
	hidden := a.Surroundings.HiddenIn(name)
	for _, entry := range entries {
		if err == nil && to.Answer == Absent && (entry.Kind == settle.Dir || hidden == nil || !hidden(entry.Name)) {
			err = a.computeVacant(disk.Join(name, entry.Name), to)
		}
	}
	return unlessAbsent(err)
}
