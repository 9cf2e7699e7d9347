package fsmodel

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
)

// idleTime outlasts any margin that a cache could sensibly allow.
const idleTime = 2 * time.Hour

// errInapplicable is the cause when an action makes no sense for a file.
var errInapplicable = errors.New("does not apply")

// A pendingEdit awaits its Finish.
type pendingEdit struct {
	action Action
	slot   int
	data   []byte
}

// Apply makes an action happen now, as the work of another program. The name is
// the file to edit, or for Tick anything on the mount. Kill does nothing.
func (f *FS) Apply(action Action, name string) error {
	editor := FS{world: f.world, process: &process{outside: true}}
	err := editor.atomically(func() error { return editor.apply(action, name) })
	if err != nil {
		return fmt.Errorf("%s %s: %w", action, name, err)
	}
	return nil
}

// apply changes nothing if it fails.
func (f *FS) apply(action Action, name string) error {
	switch action {
	case Idle:
		f.idle()
		return nil
	case Finish:
		if len(f.pending) == 0 {
			return errInapplicable
		}
		f.finish(0)
		return nil
	case overflow, refuseWatch:
		return f.disturbWatches(action)
	case Kill:
		return nil
	case TornCrash:
		for _, n := range f.nodes {
			if n.own {
				f.writeBack(n)
			}
		}
		fallthrough
	case Crash:
		f.crash()
		return nil
	}
	at, err := f.locate(name, false)
	switch {
	case err != nil:
		return err
	case at.node == nil:
		return fs.ErrNotExist
	case action == Tick:
		if p := f.profile(at.node); !f.process.skipsTicks || f.tickTells(p) {
			f.tick(p)
		}
	case action == Remount && len(f.pending) == 0: // a mount in use is busy
		f.remount(at.node.mount)
	case action == Retarget && at.node.mode&fs.ModeSymlink != 0:
		return f.retarget(at, name)
	case at.node.mode.IsRegular():
		return f.editFile(action, at)
	default:
		return errInapplicable
	}
	return nil
}

// editFile makes the edits that change a file in place.
func (f *FS) editFile(action Action, at place) error {
	n := at.node
	switch action {
	case Write:
		f.overwrite(n, edited(n.data))
	case KeepMtime:
		f.overwriteDated(n, n.mtime)
	case OlderMtime:
		f.overwriteDated(n, time.Unix(0, 0))
	case FutureMtime:
		f.overwriteDated(n, time.Date(2300, 1, 1, 0, 0, 0, 0, time.UTC))
	case HardLink:
		f.changed(n, false)
		f.overwrite(n, edited(n.data))
		f.changed(n, false)
	case Chmod:
		n.mode ^= 0o111
		f.changed(n, false)
	case StepBack:
		return f.stepBack(n)
	case Revert:
		f.pending = append(f.pending, pendingEdit{action, n.slot, n.data})
		f.overwrite(n, edited(n.data))
	case SlowWrite:
		f.pending = append(f.pending, pendingEdit{action, n.slot, edited(n.data)})
		f.beginWrite(n)
	case justRead:
		f.notifyOpen(n)
	case MappedWrite, MappedLoad, mappedLate:
		return f.editMapped(action, n)
	default:
		return f.editName(action, at)
	}
	return nil
}

// editName makes the edits that change what a name leads to.
func (f *FS) editName(action Action, at place) error {
	n := at.node
	data, mode, mtime := edited(n.data), n.mode, n.mtime
	switch action {
	case Replace:
		replacement := f.newInput(at.dir, mode, data)
		f.unlink(at)
		f.attach(at.dir, at.name, replacement)
	case Add:
		f.attach(at.dir, f.freeName(at.dir, at.name), f.newInput(at.dir, mode, data))
	case Remove:
		f.unlink(at)
	case Unpack:
		f.unlink(at)
		unpacked := f.newInput(at.dir, mode, data)
		f.attach(at.dir, at.name, unpacked)
		unpacked.mtime = mtime
		f.changed(unpacked, false)
	case MakeFIFO:
		f.unlink(at)
		f.attach(at.dir, at.name, f.newNode(at.dir.mount, fs.ModeNamedPipe|0o644))
	case ChangeCase:
		upper := strings.ToUpper(at.name)
		if other := f.child(at.dir, upper); upper == at.name || other != nil && other != n {
			return errInapplicable
		}
		f.detach(at.dir, at.name)
		f.attach(at.dir, upper, n)
		f.changed(n, false)
	case SwapDir:
		return f.swapDir(at.dir, n)
	case swapAbove:
		return f.swapDir(f.nodes[at.dir.parent], n)
	case mountOver:
		return f.mountOver(at)
	default:
		return errInapplicable
	}
	return nil
}

// edited returns other bytes of the same length, unless there are none.
func edited(data []byte) []byte {
	if len(data) == 0 {
		return []byte("x")
	}
	result := slices.Clone(data)
	result[max(len(bytes.TrimRight(data, "\r\n"))-1, 0)]++
	return result
}

func (f *FS) overwrite(n *node, data []byte) {
	f.changed(n, true)
	f.setData(n, slices.Clip(data))
}

func (f *FS) overwriteDated(n *node, mtime time.Time) {
	f.overwrite(n, edited(n.data))
	f.setMtime(n, mtime)
	f.changed(n, false)
}

func (f *FS) newInput(dir *node, mode fs.FileMode, data []byte) *node {
	n := f.newNode(dir.mount, mode)
	f.setData(n, data)
	return n
}

// freeName returns an unused name with the same extension as name.
func (f *FS) freeName(dir *node, name string) string {
	for f.child(dir, name) != nil {
		name = "new-" + name
	}
	return name
}

func (f *FS) editMapped(action Action, n *node) error {
	if len(n.data) == 0 {
		return errInapplicable
	}
	f.mapNode(n)
	if action == MappedLoad {
		f.storeMapped(n, edited(f.load(n)), 0)
		f.unmap(n)
		return nil
	}
	if action == MappedWrite {
		f.storeMapped(n, edited(n.data), 0)
	}
	f.pending = append(f.pending, pendingEdit{action, n.slot, edited(n.data)})
	return nil
}

// stepBack picks the worst step: the one that makes the file's stamp repeat.
func (f *FS) stepBack(n *node) error {
	step := n.ctime.Sub(f.nextStamp(f.profile(n)))
	if step > -time.Millisecond {
		return errInapplicable
	}
	f.stepped += step
	n.queried = false
	f.overwrite(n, edited(n.data))
	return nil
}

// twin copies n and all below it, as if written in the same tick, but with
// different contents for the node called odd.
func (f *FS) twin(n, odd *node) *node {
	copied := f.newNode(n.mount, n.mode)
	copied.data = slices.Clip(n.data)
	if n == odd {
		copied.data = edited(n.data)
	}
	for _, e := range n.entries {
		f.attach(copied, e.name, f.twin(f.nodes[e.slot], odd))
	}
	copied.mtime, copied.ctime = n.mtime, n.ctime
	return copied
}

// onlyInputs reports whether n and all below it are inputs on one mount.
func (w *world) onlyInputs(n *node, mountIndex int) bool {
	for _, e := range n.entries {
		if !w.onlyInputs(w.nodes[e.slot], mountIndex) {
			return false
		}
	}
	return !n.own && n.mount == mountIndex
}

// swapDir leaves the old directory under another name, so that handles on it still work.
func (f *FS) swapDir(dir, odd *node) error {
	parent := f.nodes[dir.parent]
	if dir == f.root() || !f.onlyInputs(dir, parent.mount) {
		return errInapplicable
	}
	i := slices.IndexFunc(parent.entries, func(e entry) bool { return e.slot == dir.slot })
	name := parent.entries[i].name
	twin := f.twin(dir, odd)
	aside := f.freeName(parent, name)
	f.detach(parent, name)
	f.attach(parent, aside, dir)
	f.attach(parent, name, twin)
	f.changed(dir, false)
	f.changed(twin, false)
	return nil
}

func (f *FS) retarget(link place, name string) error {
	target, err := f.locate(name, true)
	if err != nil || target.node == nil || !target.node.mode.IsRegular() {
		return errInapplicable
	}
	oldPath := string(link.node.data)
	if path.Base(oldPath) != target.name {
		return errInapplicable // a chain of links
	}
	twinName := f.freeName(target.dir, target.name)
	f.attach(target.dir, twinName, f.twin(target.node, target.node))
	replacement := f.newNode(link.dir.mount, link.node.mode)
	replacement.data = []byte(strings.TrimSuffix(oldPath, target.name) + twinName)
	f.unlink(link)
	f.attach(link.dir, link.name, replacement)
	return nil
}

func (f *FS) finish(i int) {
	edit := f.pending[i]
	f.pending = slices.Delete(f.pending, i, i+1)
	n := f.nodes[edit.slot]
	switch {
	case edit.action == SlowWrite:
		f.finishWrite(n, edit.data)
	case edit.action == MappedWrite || edit.action == mappedLate:
		f.storeMapped(n, edit.data, 0)
		f.unmap(n)
	case n.live && n.mode.IsRegular() && !n.own: // else the file to revert is gone
		f.overwrite(n, edit.data)
	}
}

// idle lets hours pass. A mapping can be held that long, but one write call cannot last so.
func (f *FS) idle() {
	for i := len(f.pending) - 1; i >= 0; i-- {
		if f.pending[i].action == SlowWrite {
			f.finish(i)
		}
	}
	f.advance(idleTime)
}
