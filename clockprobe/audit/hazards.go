package audit

import (
	"os"
	"path"
	"path/filepath"
	"time"
)

// A Hazard is a way to change a file that its stamp can miss. Get them from [Hazards].
type Hazard struct {
	// Name is a short, stable identifier.
	Name  string
	Title string

	// prepare, if set, acts on the input before it is left to grow old.
	prepare func(*trial)
	// strike runs the subject, changes the input, and checks that the hazard was staged.
	// One more run is then judged.
	strike func(*trial)
}

// Hazards returns every hazard that needs nothing but a writable folder.
func Hazards() []Hazard {
	return []Hazard{
		{"edit-after-start", "Edit just after the start", nil, editAfterRead},
		{"two-edits", "Two edits in one tick, a run between", nil, editRunEdit},
		{"two-edits-backdated", "The same, each given one fixed date", nil, backdatedEditRunEdit},
		{"mtime-put-back", "Edit, then mtime put back", nil, editAndPutMtimeBack},
		{"older-file", "Replaced by an older file", makeOlderFile, renameSpareOverInput},
		{"fixed-date", "Unpacked again with the same fixed date", setFixedDate, unpackAgain},
		{"parent-swapped", "Parent folder swapped after the read", makeTwinFolder, swapFolderAfterRead},
		{"held-handle", "Second write through a held handle", writeAndHoldHandle, writeAgain},
		{"held-mapping", "Second store through a held mapping", storeAndHoldMapping, storeAgain},
		{"held-mapping-closed", "The same, its descriptor closed", storeAndCloseFile, storeAgain},
		{"mapping-leaves", "The same, unmapped just after the read", storeAndHoldMapping, storeAndLeaveAfterRead},
		{"new-mapping", "New mapping: read a page, then store", nil, loadThenStore},
		{"write-in-flight", "A write in flight during the run", beginWriteIfYoung, finishWrite},
	}
}

var unedited = Hazard{Name: "unedited", Title: "No edit", strike: countReads}

const (
	timeNotKept = "the mount did not keep the mtime that was set"
	writtenBack = "the store moved the mtime, as it does once the page has been written back"
)

// The edit lands after the start, but a lagging file clock dates it before.
func editAfterRead(t *trial) {
	began := t.learnWith(func() { t.edit(final) })
	t.require(!t.mtime().After(began), "the file clock had passed the run's start by the time of the edit")
}

func editRunEdit(t *trial) {
	t.warm()
	t.edit(interim)
	t.learn()
	t.hide(func() { t.edit(final) }, "the file clock moved between the two edits")
}

// The mtime looks long settled, so only the change time shows that the file is recent.
func backdatedEditRunEdit(t *trial) {
	t.warm()
	t.edit(interim)
	setFixedDate(t)
	t.learn()
	t.hide(func() {
		t.edit(final)
		setFixedDate(t)
	}, timeNotKept)
}

// As cp -p, rsync -t and touch -r do.
func editAndPutMtimeBack(t *trial) {
	t.warm()
	mtime := t.mtime()
	t.hide(func() {
		t.edit(final)
		t.setMtime(t.site.path(), mtime)
	}, timeNotKept)
}

// Restoring a backup defeats any comparison by order.
func makeOlderFile(t *trial) {
	t.create(t.spare, final)
	t.setMtime(t.spare, t.mtime().Add(-time.Hour))
}

func renameSpareOverInput(t *trial) {
	t.warm()
	mtime := t.mtime()
	t.rename(t.spare, t.site.path())
	t.require(t.mtime().Before(mtime), timeNotKept)
}

// fixedDate is the one that npm gives to every file in a package.
var fixedDate = time.Date(1985, time.October, 26, 8, 15, 0, 0, time.UTC)

func setFixedDate(t *trial) {
	t.setMtime(t.site.path(), fixedDate)
}

// The new file often gets the old one's inode as well.
func unpackAgain(t *trial) {
	t.warm()
	t.hide(func() {
		t.do(func() error { return os.Remove(t.site.path()) })
		t.create(t.site.path(), final)
		setFixedDate(t)
	}, timeNotKept)
}

// Renaming a folder stamps none of its files.
func makeTwinFolder(t *trial) {
	t.do(func() error {
		if path.Dir(t.site.Input) == "." {
			return unstageable("the input is not in a folder of its own")
		}
		return nil
	})
	twin := filepath.Join(t.spare, path.Base(t.site.Input))
	t.create(twin, final)
	t.setMtime(twin, t.mtime())
}

func swapFolderAfterRead(t *trial) {
	parent, name := filepath.Split(t.site.path())
	t.afterRead(func() {
		// A cache beside the input, such as __pycache__, must not vanish with the old folder.
		t.do(func() error {
			entries, err := os.ReadDir(parent)
			for _, entry := range entries {
				if entry.Name() != name {
					t.rename(filepath.Join(parent, entry.Name()), filepath.Join(t.spare, entry.Name()))
				}
			}
			return err
		})
		t.hide(func() {
			t.rename(filepath.Clean(parent), t.spare+"-old")
			t.rename(t.spare, filepath.Clean(parent))
		}, timeNotKept)
	})
}

// Windows promises a stamp only when the handle closes.
func writeAndHoldHandle(t *trial) {
	t.openHandle()
	t.writeHandle(interim)
}

func writeAgain(t *trial) {
	t.warm()
	t.writeHandle(final)
}

// Only the store that dirties a page stamps the file.
func storeAndHoldMapping(t *trial) {
	t.mapInput()
	t.store(interim)
}

// On overlay this hides the writer from the lease test.
func storeAndCloseFile(t *trial) {
	storeAndHoldMapping(t)
	t.do(t.mapped.CloseFile)
}

func storeAgain(t *trial) {
	t.warm()
	storeAndLeave(t)
}

// A test for writers that is made after the read finds none.
func storeAndLeaveAfterRead(t *trial) {
	t.afterRead(func() { storeAndLeave(t) })
}

func storeAndLeave(t *trial) {
	if t.isOld() {
		// That the page was written back by now is the very thing under test.
		t.store(final)
	} else {
		t.hide(func() { t.store(final) }, writtenBack)
	}
	t.do(t.mapped.Close)
}

// On tmpfs the read maps the page writable, so the store never faults.
func loadThenStore(t *trial) {
	t.warm()
	t.mapInput()
	t.do(t.mapped.Load)
	t.store(final)
	t.do(t.mapped.Close)
}

// write(2) stamps the file before it copies the bytes. No real write lasts until its
// file is old, so on an old file the write begins late.
func beginWriteIfYoung(t *trial) {
	if !t.isOld() {
		t.beginWrite(final)
	}
}

func finishWrite(t *trial) {
	t.warm()
	if t.isOld() {
		t.beginWrite(final)
		t.do(func() error { return t.series.letClockMove(t.ctx) })
		t.run()
	}
	t.hide(t.finishWrite, "the write moved the mtime as it ended")
}
