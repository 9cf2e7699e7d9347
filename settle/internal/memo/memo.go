// Package memo owns what settle remembers about a command from one run to the next,
// beside its results. Losing a memo costs only a repeated message.
package memo

import (
	"encoding/json"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/fsclock/fsclock/settle/internal/statefile"
)

const (
	memos statefile.Hashed = "memo-"
	// Streak is how many misses running make a culprit worth naming.
	Streak = 3
	// maxCulprits keeps a memo small. A run that misses for more reasons has no single one.
	maxCulprits = 8
	maxTold     = 64
)

var format = statefile.Format{Magic: "settle memo\n", Version: 1, MaxSize: 1 << 20}

// Memo is about one command in one root.
type Memo struct {
	// Untraced says why the command is not traced, until a time or else for good.
	Untraced string    `json:",omitempty"`
	Until    time.Time `json:",omitzero"`
	// Misses counts, for each culprit of the last run, the runs on end that it has spoiled.
	Misses map[string]int `json:",omitempty"`
	Told   []string       `json:",omitempty"`

	folder *statefile.Folder
	name   string
	dirty  bool
}

// Read takes a missing or damaged memo for an empty one.
func Read(folder *statefile.Folder, command string) *Memo {
	return read(folder, memos.Name(command))
}

func read(folder *statefile.Folder, name string) *Memo {
	m := new(Memo)
	if payload, err := folder.Read(name, format); err == nil && json.Unmarshal(payload.Bytes, m) != nil {
		m = new(Memo)
	}
	m.folder, m.name = folder, name
	return m
}

// WhyUntraced returns "" if the command may be traced.
func (m *Memo) WhyUntraced() string {
	if !m.Until.IsZero() && time.Now().After(m.Until) {
		return ""
	}
	return m.Untraced
}

// StopTracing holds until a time, or for good if that is zero.
func (m *Memo) StopTracing(why string, until time.Time) {
	m.Untraced, m.Until, m.dirty = why, until, true
}

// Blame notes why a run missed, or with no culprits that it hit. It returns those that have a Streak, sorted.
func (m *Memo) Blame(culprits []string) (lasting []string) {
	misses := map[string]int{}
	if len(culprits) <= maxCulprits {
		for _, culprit := range culprits {
			misses[culprit] = min(max(m.Misses[culprit], 0), Streak-1) + 1
		}
	}
	m.dirty, m.Misses = m.dirty || !maps.Equal(m.Misses, misses), misses
	return slices.DeleteFunc(slices.Sorted(maps.Keys(misses)), func(culprit string) bool { return misses[culprit] < Streak })
}

// FirstTime reports whether the user has yet to be told something, and notes that they now are.
func (m *Memo) FirstTime(topic string) bool {
	if slices.Contains(m.Told, topic) {
		return false
	}
	m.Told, m.dirty = append(m.Told[max(0, len(m.Told)-maxTold):], topic), true
	return true
}

// Save writes only a memo that has changed.
func (m *Memo) Save() {
	switch {
	case !m.dirty:
	case m.Untraced == "" && len(m.Misses)+len(m.Told) == 0:
		m.folder.Remove(m.name)
	default:
		m.folder.Write(m.name, format, func(w io.Writer) error { return json.NewEncoder(w).Encode(m) })
	}
}

// Prune removes the memos that only hold back messages.
func Prune(folder *statefile.Folder) {
	for _, name := range folder.Names(memos.Has) {
		if read(folder, name).WhyUntraced() == "" {
			folder.Remove(name)
		}
	}
}
