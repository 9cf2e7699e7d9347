package clockprobe

import (
	"cmp"
	"errors"
	"io/fs"
	"strconv"

	"github.com/fsclock/fsclock/settle"
)

// experiments find a mount's Behavior. Each prepares a file, and changes it once
// the file clock has moved. The first failure is kept, and voids the later steps.
type experiments struct {
	*bench
	err error

	before      map[string]settle.Stat
	canSetTimes bool
	held        mappedFile

	freed    map[settle.FileID]bool
	reusedID bool
}

const deletedFiles = 8

func (e *experiments) check(err error) { e.err = cmp.Or(e.err, err) }

func (e *experiments) mustStat(name string) settle.Stat {
	stat, err := e.stat(name)
	e.check(err)
	return stat
}

func (e *experiments) prepare() error {
	files := []string{"backdated", "renamed", "mapped", "held"}
	for _, name := range files {
		e.check(e.write(name))
	}
	dirs := []string{"add-to", "remove-from", "rename-in"}
	for _, name := range dirs {
		e.check(e.mkdirWithFile(name))
	}
	e.canSetTimes = e.setTime("backdated", settingBase) == nil
	if e.held = e.openMapping("held"); e.held != nil {
		e.check(e.held.Store('1'))
	}

	e.before = make(map[string]settle.Stat)
	for _, name := range append(files, dirs...) {
		e.before[name] = e.mustStat(name)
	}
	e.freeSomeIDs()
	return e.err
}

func (e *experiments) freeSomeIDs() {
	e.freed = make(map[settle.FileID]bool)
	for i := range deletedFiles {
		name := "deleted" + strconv.Itoa(i)
		e.check(e.write(name))
		id := e.mustStat(name).ID
		e.noteNewFile(id)
		e.freed[id] = true
		e.check(e.remove(name))
	}
}

func (e *experiments) noteNewFile(id settle.FileID) {
	e.reusedID = e.reusedID || e.freed[id]
}

// openMapping returns nil where files cannot be mapped.
func (e *experiments) openMapping(name string) mappedFile {
	mapped, err := e.mapFile(e.path(name))
	if err == nil {
		return mapped
	}
	if !errors.Is(err, errors.ErrUnsupported) {
		e.check(err)
	}
	return nil
}

func (e *experiments) finish(clockMoved bool) (Behavior, error) {
	behavior := Behavior{InodeReuse: e.inodeReuse(), FoldsCase: e.foldsCase()}
	if clockMoved {
		behavior.RealCtime = e.realCtime()
		behavior.RenameStamps = e.renameStamps()
		behavior.DirStamps = e.dirStamps()
		behavior.MappedStamps = e.mappedStamps()
		behavior.HeldMappingStamps = e.heldMappingStamps()
	}
	return behavior, e.err
}

func (e *experiments) close() {
	if e.held != nil {
		e.held.Close()
	}
}

func (e *experiments) timesMoved(oldName, newName string) bool {
	before, after := e.before[oldName], e.mustStat(newName)
	return before.Mtime != after.Mtime || before.Ctime != after.Ctime
}

// stampMoved also counts the change counter of Windows and macOS.
func (e *experiments) stampMoved(name string) bool {
	return e.timesMoved(name, name) || e.before[name].Sequence != e.mustStat(name).Sequence
}

func (e *experiments) realCtime() Answer {
	const name = "backdated"
	before := e.before[name]
	if !e.canSetTimes || !before.Mtime.Time().Equal(settingBase) {
		return Unmeasured
	}
	e.check(e.write(name))
	e.check(e.setTime(name, settingBase))
	return answer(e.mustStat(name).Ctime != before.Ctime)
}

func (e *experiments) renameStamps() Answer {
	e.check(e.rename("renamed", "new-name"))
	return answer(e.timesMoved("renamed", "new-name"))
}

func (e *experiments) dirStamps() Answer {
	e.check(e.write("add-to/other"))
	e.check(e.remove("remove-from/entry"))
	e.check(e.rename("rename-in/entry", "rename-in/other"))
	for _, dir := range []string{"add-to", "remove-from", "rename-in"} {
		if !e.timesMoved(dir, dir) {
			return No
		}
	}
	return Yes
}

func (e *experiments) mappedStamps() Answer {
	const name = "mapped"
	mapped := e.openMapping(name)
	if mapped == nil {
		return Unmeasured
	}
	e.check(mapped.Load())
	e.check(mapped.Store('2'))
	e.check(mapped.Close())
	return answer(e.stampMoved(name))
}

func (e *experiments) heldMappingStamps() Answer {
	if e.held == nil {
		return Unmeasured
	}
	e.check(e.held.Store('2'))
	if !e.timesMoved("held", "held") {
		return No
	}
	// The page may have been written back meanwhile, which makes one more store
	// stamp. A backdated mtime shows a stamp with no wait for that to happen again.
	if e.canSetTimes {
		e.check(e.setTime("held", settingBase))
		e.check(e.held.Store('3'))
		return answer(!e.mustStat("held").Mtime.Time().Equal(settingBase))
	}
	return Yes
}

func (e *experiments) inodeReuse() Answer {
	// Where files that exist together have one ID, there are no IDs.
	if e.before["mapped"].ID == e.before["held"].ID {
		return Unmeasured
	}
	return answer(e.reusedID)
}

func (e *experiments) foldsCase() Answer {
	e.check(e.write("Letters"))
	_, err := e.stat("lETTERS")
	if errors.Is(err, fs.ErrNotExist) {
		return No
	}
	e.check(err)
	return Yes
}
