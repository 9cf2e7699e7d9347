// Package claim lets a run learn which other settle processes may have written among
// its outputs, since their files must not be stored as its own. Nobody waits for
// anybody, so nested runs cannot deadlock.
//
// Before it writes, a run puts its declaration in a file, and then lists the
// folder. So of two runs that overlap, at least one sees the other. That one reads
// the other's declaration, and leaves it a copy of its own. The files are:
//
//	claim-PROCESS.lock        locked for as long as the process lives
//	claim-PROCESS.N           a run's declaration
//	claim-PROCESS.N+OTHER     the copy that another run left for it
//
// A traced run declares nothing. Its tracer adds each path to a journal before the
// command writes there. The journal is named as the declaration is, with a final "~",
// and where a declaration is copied the journal is hard-linked, so it outlives its run.
// The runs of one process meet in memory instead.
package claim

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gofrs/flock"

	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/statefile"
)

const (
	claimPrefix   = "claim-"
	lockSuffix    = ".lock"
	journalSuffix = "~"
	idLength      = 26 // the least that rand.Text gives
)

var claimFormat = statefile.Format{Magic: "settle claim\n", Version: 1, MaxSize: 64 << 20}

// Board holds the claims on one root, as one process sees them. It is safe for concurrent use.
type Board struct {
	folder *statefile.Folder
	runs   atomic.Int64

	locking sync.Once
	process string
	lock    *flock.Flock // nil on a simulated disk, which has one process at a time

	mu     sync.Mutex
	staked map[string]*sibling // the runs that are under way, by name
}

// sibling is one of this process's runs, as the others see it.
type sibling struct {
	journal string // "" unless it is traced
	met     []*sibling
	written *Rival // once it has ended
}

// Open reads nothing yet.
func Open(folder *statefile.Folder) *Board {
	return &Board{folder: folder, staked: map[string]*sibling{}}
}

// Declaration says which paths a run may write.
type Declaration struct {
	Globs, Except []string
	Traced        bool `json:",omitempty"`
}

// Rival is a run that has overlapped with another.
type Rival struct {
	Declaration
	Written []string // so far, as absolute paths, if it is traced
	Sibling bool     // it is this process's
}

// Claim is one run's place on a Board. The zero Claim has met no one.
type Claim struct {
	Name   string
	board  *Board
	traced bool
	rivals map[string]Declaration // by name
}

// Stake must come before the run writes. Callers names the claims of the processes under which it runs.
func (b *Board) Stake(declared Declaration, callers []string) Claim {
	b.locking.Do(b.begin)
	made := Claim{board: b, Name: b.process + "." + strconv.FormatInt(b.runs.Add(1), 10), traced: declared.Traced, rivals: map[string]Declaration{}}
	if declared.Traced && os.WriteFile(made.Journal(), nil, 0o600) != nil || b.write(made.Name, declared) != nil {
		return Claim{} // without a state folder nobody stores anything
	}
	b.enter(&made)
	for _, name := range b.folder.Names(func(name string) bool { return strings.HasPrefix(name, claimPrefix) }) {
		switch run, _, isNote := strings.Cut(name, "+"); {
		case isNote && processOf(run) == b.process && !b.isStaked(run): // it came too late, and would make every listing longer
			b.folder.Remove(name)
		case isRun(name) && b.isAnothers(name) && !slices.Contains(callers, name) && !b.removeIfDead(processOf(name)):
			made.meet(name, declared) // but what a nested settle writes is the work of its caller's command
		}
	}
	return made
}

// enter has the traced runs meet. The declared outputs of the others differ from file to file.
func (b *Board) enter(c *Claim) {
	b.mu.Lock()
	defer b.mu.Unlock()
	self := &sibling{journal: c.Journal()}
	for _, other := range b.staked {
		if self.journal != "" && other.journal != "" {
			self.met, other.met = append(self.met, other), append(other.met, self)
		}
	}
	b.staked[c.Name] = self
}

func (b *Board) isStaked(name string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.staked[name] != nil
}

// rivalIn reads a traced run's journal. Without that, it may have written anything.
func rivalIn(journal string, isSibling bool) *Rival {
	paths, err := os.ReadFile(journal)
	rival := &Rival{Declaration: Declaration{Traced: true}, Written: strings.Split(string(paths), "\x00"), Sibling: isSibling}
	if err != nil {
		rival.Globs = []string{"."}
	}
	return rival
}

func isRun(name string) bool {
	return strings.HasPrefix(name, claimPrefix) && !strings.HasSuffix(name, lockSuffix) && !strings.ContainsAny(name, "+"+journalSuffix)
}

// meet exchanges declarations with another run, unless that has ended.
func (c *Claim) meet(name string, declared Declaration) {
	b := c.board
	rival, ok := b.read(name)
	if !ok || rival.Traced && errors.Is(os.Link(b.journal(name), b.journal(c.Name+"+"+name)), fs.ErrNotExist) {
		return
	}
	c.rivals[name] = rival
	if declared.Traced {
		os.Link(c.Journal(), b.journal(name+"+"+c.Name)) // without it the other run must assume the worst
	}
	b.write(name+"+"+c.Name, declared)
}

func (b *Board) journal(name string) string {
	return filepath.Join(b.folder.Path(), name+journalSuffix)
}

// Journal returns the file to which the tracer must add each path, ended by a NUL, or else "".
func (c *Claim) Journal() string {
	if !c.traced {
		return ""
	}
	return c.board.journal(c.Name)
}

func (b *Board) begin() {
	b.process = claimPrefix + strings.ToLower(rand.Text())
	dir, err := b.folder.Make()
	if err != nil {
		return
	}
	if dir.Close(); b.folder.Disk() == disk.Native() {
		b.lock = flock.New(b.lockPath(b.process))
		b.lock.TryLock() // a mount may have no locks at all
	}
}

func (b *Board) lockPath(process string) string {
	return filepath.Join(b.folder.Path(), process+lockSuffix)
}

func processOf(name string) string {
	process, _, _ := strings.Cut(name, ".")
	return process
}

func (b *Board) isAnothers(name string) bool {
	id, ok := strings.CutPrefix(processOf(name), claimPrefix)
	return ok && len(id) >= idLength && strings.Trim(id, "abcdefghijklmnopqrstuvwxyz234567") == "" && processOf(name) != b.process
}

func (b *Board) write(name string, declared Declaration) error {
	return b.folder.Write(name, claimFormat, func(w io.Writer) error { return json.NewEncoder(w).Encode(declared) })
}

func (b *Board) read(name string) (declared Declaration, ok bool) {
	payload, err := b.folder.Read(name, claimFormat)
	return declared, err == nil && json.Unmarshal(payload.Bytes, &declared) == nil
}

// removeIfDead reports whether a process has ended. In doubt it has not.
func (b *Board) removeIfDead(process string) bool {
	if stat, err := b.folder.Disk().Lstat(filepath.ToSlash(b.lockPath(process))); err == nil && stat.Mode.IsRegular() {
		lock := flock.New(b.lockPath(process), flock.SetFlag(os.O_RDONLY))
		free, _ := lock.TryRLock()
		if lock.Close(); !free {
			return false
		}
	}
	b.removeAll(process)
	return true
}

func (b *Board) removeAll(process string) {
	for _, name := range b.folder.Names(func(name string) bool { return processOf(name) == process }) {
		b.folder.Remove(name)
	}
}

// Sweep removes what killed processes left.
func (b *Board) Sweep() {
	b.folder.Sweep()
	for _, name := range b.folder.Names(b.isAnothers) {
		b.removeIfDead(processOf(name))
	}
}

// Close withdraws all of this process's claims.
func (b *Board) Close() {
	if b.lock != nil {
		b.lock.Close()
	}
	if b.process != "" {
		b.removeAll(b.process)
	}
}

// Others returns all the runs that have overlapped with this one.
func (c *Claim) Others() (others []Rival) {
	if c.board == nil {
		return nil
	}
	for _, note := range c.board.folder.Names(c.isNote) {
		if rival, ok := c.board.read(note); ok {
			c.rivals[strings.TrimPrefix(note, c.Name+"+")] = rival
		}
		c.board.folder.Remove(note)
	}
	for name, declared := range c.rivals {
		if declared.Traced {
			others = append(others, *rivalIn(c.board.journal(c.Name+"+"+name), false))
		} else {
			others = append(others, Rival{Declaration: declared})
		}
	}
	c.board.mu.Lock()
	defer c.board.mu.Unlock()
	for _, other := range c.board.staked[c.Name].met {
		if other.written != nil {
			others = append(others, *other.written)
		} else {
			others = append(others, *rivalIn(other.journal, true))
		}
	}
	return others
}

func (c *Claim) isNote(name string) bool {
	return strings.HasPrefix(name, c.Name+"+") && !strings.HasSuffix(name, journalSuffix)
}

// Release withdraws the claim.
func (c *Claim) Release() {
	if c.board == nil {
		return
	}
	c.board.mu.Lock()
	if self := c.board.staked[c.Name]; len(self.met) > 0 {
		self.written, self.met = rivalIn(self.journal, true), nil
	}
	delete(c.board.staked, c.Name)
	c.board.mu.Unlock()
	c.board.folder.Remove(c.Name)
	if c.traced {
		c.board.folder.Remove(c.Name + journalSuffix)
	}
	for name, rival := range c.rivals {
		if rival.Traced {
			c.board.folder.Remove(c.Name + "+" + name + journalSuffix)
		}
	}
}
