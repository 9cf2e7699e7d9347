package outputs

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/afero"

	"github.com/fsclock/fsclock/fsmodel"
	"github.com/fsclock/fsclock/internal/effort"
	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/aferodisk"
	"github.com/fsclock/fsclock/settle/internal/effect"
	"github.com/fsclock/fsclock/settle/internal/statefile"
)

// fsmodel.Check is for caches that leave the tree alone. These checks make their own
// schedules: each story is played with a kill, a crash or an edit before every call.

var thorough = flag.Bool("thorough", false, "model-check on every profile")

func TestMain(m *testing.M) { effort.RunSearches(m) }

const (
	outA, outB, outLink, outNew = "/work/out/a", "/work/out/sub/b", "/work/out/link", "/work/out/new"
	bystander                   = "/work/notes"
	theirs                      = "XX" // as long as an output, so that no size gives it away
)

// machine is a simulated disk, with a store that no crash harms.
type machine struct {
	*fsmodel.FS
	t           *testing.T
	records     map[int][]effect.Record // by the command's version
	blobs       map[settle.Digest]string
	inPlace     []string
	cachesAttrs bool
	capturing   bool
	running     func() // is called just before the command
}

func (m *machine) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *machine) fork() *machine {
	return &machine{FS: m.Clone(), t: m.t, cachesAttrs: m.cachesAttrs, inPlace: m.inPlace, records: maps.Clone(m.records), blobs: maps.Clone(m.blobs)}
}

func (m *machine) write(name, text string) {
	m.must(m.Outside().MkdirAll(path.Dir(name), 0o755))
	m.must(afero.WriteFile(m.Outside(), name, []byte(text), 0o644))
}

// files reads the files and links, but for settle's state.
func (m *machine) files() map[string]string {
	found, fsys := map[string]string{}, m.Outside()
	m.must(afero.Walk(fsys, "/work", func(name string, info fs.FileInfo, err error) error {
		switch name = filepath.ToSlash(name); {
		case err != nil:
		case info.Name() == statefile.FolderName:
			return fs.SkipDir
		case info.Mode().IsRegular():
			var data []byte
			data, err = afero.ReadFile(fsys, name)
			found[name] = string(data)
		case !info.IsDir():
			found[name], err = fsys.ReadlinkIfPossible(name)
		}
		return err
	}))
	return found
}

func outputsOf(version int) map[string]string {
	return map[string]string{outA: fmt.Sprint("a", version), outB: fmt.Sprint("b", version), outLink: fmt.Sprint("l", version)}
}

// command is one step, since what it leaves when killed is not settle's doing.
func (m *machine) command(version int) {
	if m.running != nil {
		m.running()
	}
	want := outputsOf(version)
	m.write(outA, want[outA])
	m.write(outB, want[outB])
	m.must(m.Outside().RemoveAll(outLink))
	m.must(m.Outside().SymlinkIfPossible(want[outLink], outLink))
}

// run is one process: it restores a stored result, or else runs the command and stores that.
func (m *machine) run(version int, clean bool) (hit bool, err error) {
	ctx, fsys := context.Background(), aferodisk.New(m.FS)
	index, err := settle.Open("/work", settle.Options{Disk: fsys, Workers: 1})
	m.must(err)
	tree := Open(index, statefile.Locate(fsys, index.Root(), "").OwnPrivate("outputs"), Options{Clean: clean})
	defer func() { m.must(errors.Join(tree.Close(), index.Save())) }()
	scope := tree.Scope(Declaration{Globs: []string{"out"}, InPlace: m.inPlace})
	source := func(file *effect.File) (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader(m.blobs[file.Digest])), nil
	}
	for _, record := range m.records[version] {
		if plan, err := scope.Plan(ctx, record); err == nil && plan.Restore(ctx, 1, source) == nil {
			return true, nil
		}
	}
	m.capturing = true
	capture, err := scope.Begin(ctx, false)
	defer capture.End(Held)
	if err != nil {
		return false, err
	}
	m.command(version)
	record, err := capture.Collect(ctx, "")
	if m.capturing = false; err == nil {
		for _, text := range outputsOf(version) {
			m.blobs[effect.LinkTo(text).Digest] = text
		}
		m.records[version] = append(slices.Clip(m.records[version]), record)
	}
	return false, nil
}

// A story ends in a run of version 1, which is the one that is disturbed.
type story struct {
	name       string
	clean, hit bool
	raceless   bool // no rename or removal can take an edit away
	before     func(*machine)
	keeps      []string // someone's files, which even a crash must leave whole
}

func (m *machine) runs(clean bool, versions ...int) {
	for _, version := range versions {
		_, err := m.run(version, clean)
		m.must(err)
	}
}

func (m *machine) wipe() { m.must(m.Outside().RemoveAll("/work/out")) }

var stories = []story{
	{name: "capture", raceless: true, before: func(*machine) {}},
	{name: "restore from nothing", hit: true, raceless: true, before: func(m *machine) { m.runs(false, 1); m.wipe() }},
	{name: "restore into an empty folder", hit: true, before: func(m *machine) {
		m.runs(false, 1)
		m.wipe()
		m.must(m.Outside().Mkdir("/work/out", 0o755))
	}},
	{name: "restore beside own", hit: true, before: func(m *machine) { m.runs(false, 1); m.must(m.Outside().Remove(outA)) }},
	{name: "restore over own", hit: true, before: func(m *machine) { m.runs(false, 1); m.wipe(); m.runs(false, 2) }},
	{name: "restore over someone's", hit: true, keeps: []string{outA}, before: func(m *machine) {
		m.inPlace = []string{"out/a"}
		m.write(outA, "a0")
		m.runs(false, 1)
		m.wipe()
		m.write(outA, "a0")
		m.Advance(time.Hour)
	}},
	{name: "clean", clean: true, before: func(m *machine) { m.runs(true, 2); m.write("/work/out/kept", "theirs") }},
	{name: "clean restore", clean: true, hit: true, before: func(m *machine) { m.runs(true, 1, 2) }},
}

// eachStory starts from outputs that are hours old, and in a deep run, from ones just written.
func eachStory(t *testing.T, check func(*testing.T, story, *machine)) {
	young := (effort.Deep() || *thorough) && !effort.Quick()
	profiles := []fsmodel.Profile{fsmodel.Linux250Hz}
	if *thorough {
		profiles = fsmodel.Profiles()
	}
	for _, profile := range profiles {
		for _, s := range stories {
			for _, age := range []time.Duration{2 * time.Hour, 0} {
				// Each story runs in one goroutine, so one is enough for the race detector.
				if age == 0 && !young || effort.Race() && s.name != "restore beside own" {
					continue
				}
				t.Run(fmt.Sprint(profile.Name, "/", s.name, "/", age), func(t *testing.T) {
					t.Parallel()
					m := &machine{FS: fsmodel.New(profile), t: t, records: map[int][]effect.Record{}, blobs: map[settle.Digest]string{}}
					m.cachesAttrs = profile.AttrCache > 0
					m.write(bystander, "notes")
					m.Advance(time.Hour)
					s.before(m)
					m.Advance(age)
					if hit, err := m.fork().run(1, s.clean); hit != s.hit || err != nil {
						t.Fatalf("undisturbed: hit %t, error %v", hit, err)
					}
					check(t, s, m)
				})
			}
		}
	}
}

// checkWhole wants each path as it was or as the command leaves it. Only --clean may remove an output.
func checkWhole(t *testing.T, when string, s story, before, now map[string]string, spared func(name string) bool) {
	t.Helper()
	want, all := outputsOf(1), maps.Clone(before)
	maps.Copy(all, now)
	for name := range all {
		made, isOutput := want[name]
		if text := now[name]; text != before[name] && !spared(name) && !(isOutput && (text == made || text == "" && s.clean)) {
			t.Fatalf("%s: %s went from %q to %q", when, name, before[name], text)
		}
		if text, there := now[name]; there && text == "" && !spared(name) {
			t.Fatalf("%s: %s is empty", when, name)
		}
	}
}

func (m *machine) checkNextRun(when string, s story) {
	m.t.Helper()
	m.runs(s.clean, 1)
	now := m.files()
	for name, want := range outputsOf(1) {
		if now[name] != want {
			m.t.Fatalf("%s: the next run left %q in %s", when, now[name], name)
		}
	}
}

func TestModelKillsAndCrashes(t *testing.T) {
	eachStory(t, func(t *testing.T, s story, m *machine) {
		before, calls, commanded := m.files(), 0, false
		m.running = func() { commanded = true }
		stop := func(op fsmodel.Op) error {
			calls++
			when := fmt.Sprint(" before call ", calls, ", ", op)
			killed := m.fork()
			checkWhole(t, "killed"+when, s, before, killed.files(), func(string) bool { return false })
			killed.checkNextRun("killed"+when, s)

			var state []string
			afero.Walk(m.Outside(), "/work/.settle", func(name string, _ fs.FileInfo, _ error) error {
				state = append(state, name)
				return nil
			})
			for _, survivors := range [][]string{nil, state} {
				crashed := m.fork()
				crashed.Crash(survivors...)
				// Like the command's, a restore's new files may not have reached the disk.
				checkWhole(t, "crashed"+when, s, before, crashed.files(), func(name string) bool {
					return (name == outA || name == outB) && (commanded || !slices.Contains(s.keeps, name)) || name == "/work/out/kept"
				})
				crashed.checkNextRun("crashed"+when, s)
			}
			return nil
		}
		m.SetHook(stop)
		m.runs(s.clean, 1)
		// One more run records the outputs' stamps, which must not outlive their data.
		m.SetHook(nil)
		m.Advance(3 * time.Second)
		m.runs(s.clean, 1)
		stop(fsmodel.Op{Kind: "none"})
	})
}

func TestModelEdits(t *testing.T) {
	eachStory(t, func(t *testing.T, s story, start *machine) {
		races := 0
		for _, name := range []string{outA, outB, outNew} {
			for _, byRename := range []bool{false, true} {
				for call, reached := 1, true; reached; call++ {
					var raced bool
					if reached, raced = playEdit(start.fork(), s, call, name, byRename); raced {
						races++
					}
				}
			}
		}
		if (races == 0) != s.raceless {
			t.Errorf("%d edits were lost to a rename or a removal", races)
		}
	})
}

// playEdit has someone save a file just before a call. Only the command itself may
// overwrite it, or a rename or removal that has had its last look at the file.
func playEdit(m *machine, s story, call int, name string, byRename bool) (reached, raced bool) {
	var when string
	var overwritten, duringCapture bool
	// The save came after the last stat; or left the stamp as it was, after the last read;
	// or is hidden by a network mount's attribute cache, after the last open.
	var afterStat, afterRead, afterOpen bool
	before, calls := m.files(), 0
	survives := func() {
		if lost := reached && !overwritten && m.files()[name] != theirs; lost && !afterStat && !afterRead && !afterOpen {
			m.t.Fatalf("%s: it was lost", when)
		} else if lost {
			raced, overwritten = true, true
		}
	}
	m.SetHook(func(op fsmodel.Op) error {
		calls++
		concerns := filepath.ToSlash(op.Path) == name
		if calls == call {
			when = fmt.Sprintf("%s saved (by rename: %t) before call %d, %v", name, byRename, call, op)
			reached, duringCapture = true, m.capturing
			stamp := m.stamp(name)
			if byRename {
				m.write(name+".swap", theirs)
				m.must(m.Outside().Rename(name+".swap", name))
			} else {
				m.write(name, theirs)
			}
			afterStat = concerns && (op.Kind == fsmodel.OpRename || op.Kind == fsmodel.OpRemove)
			afterRead, afterOpen = m.stamp(name) == stamp, m.cachesAttrs && !byRename && before[name] != ""
		}
		afterRead = afterRead && !(concerns && op.Kind == fsmodel.OpRead)
		afterOpen = afterOpen && !(concerns && op.Kind == fsmodel.OpOpen)
		return nil
	})
	m.running = func() {
		survives()
		overwritten = overwritten || reached && name != outNew
	}
	_, err := m.run(1, s.clean)
	m.SetHook(nil)
	survives()
	checkWhole(m.t, when, s, before, m.files(), func(other string) bool { return other == name })
	if err != nil && !strings.Contains(err.Error(), "not as settle left it") {
		m.t.Fatalf("%s: %v", when, err)
	}
	// Nor may the file pass for the command's own later, unless it came while the command was being watched.
	if afterStat, afterRead, afterOpen = false, false, false; !duringCapture {
		m.runs(true, 3)
		survives()
	}
	return reached, raced
}

func (m *machine) stamp(name string) string {
	stat, _ := aferodisk.New(m.Outside()).Lstat(name)
	return fmt.Sprint(stat)
}
