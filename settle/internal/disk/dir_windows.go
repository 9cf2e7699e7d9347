package disk

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// windowsDir opens names relative to its handle, so no path is too long.
type windowsDir struct {
	handle
	path string // absolute, as it was reached
}

// locate returns the handle and NT name that stand for name. As in every other
// Windows program, ".." undoes the name before it, even a link's.
func (d *windowsDir) locate(name string) (handle, string) {
	name = filepath.Clean(name)
	switch {
	case name == ".":
		return d.handle, ""
	case name == "..", strings.HasPrefix(name, `..\`), IsAbs(filepath.ToSlash(name)):
		return 0, ntPath(d.abs(name))
	}
	return d.handle, name
}

func (d *windowsDir) abs(name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	if IsAbs(filepath.ToSlash(name)) { // `\a` and `C:a` depend on the working directory
		if abs, err := filepath.Abs(name); err == nil {
			return abs
		}
	}
	return filepath.Join(d.path, name)
}

func ntPath(abs string) string {
	switch {
	case strings.HasPrefix(abs, `\\?\`), strings.HasPrefix(abs, `\\.\`), strings.HasPrefix(abs, `\??\`):
		return `\??\` + abs[4:]
	case strings.HasPrefix(abs, `\\`):
		return `\??\UNC\` + abs[2:]
	}
	return `\??\` + abs
}

func (d *windowsDir) openName(op, name string, r request) (handle, error) {
	parent, ntName := d.locate(name)
	h, err := parent.open(ntName, r)
	return h, PathError(op, name, err)
}

// openUnlessLink fails with ifLink on a symlink or a junction.
func (d *windowsDir) openUnlessLink(name string, r request, ifLink error) (handle, error) {
	raw := r
	raw.options |= windows.FILE_OPEN_REPARSE_POINT
	h, err := d.openName("open", name, raw)
	if err != nil {
		return 0, err
	}
	// A filesystem that cannot answer has no reparse points.
	tag, _ := query[tagInfo](h, windows.FileAttributeTagInfo)
	// A cloud file may hide its reparse point, but still says that its bytes are elsewhere.
	const elsewhere = windows.FILE_ATTRIBUTE_OFFLINE | windows.FILE_ATTRIBUTE_RECALL_ON_OPEN | windows.FILE_ATTRIBUTE_RECALL_ON_DATA_ACCESS
	if !tag.isReparsePoint() && tag.attributes&elsewhere == 0 {
		return h, nil
	}
	h.close()
	if tag.fileType()&^fs.ModeDir != 0 {
		return 0, PathError("open", name, ifLink)
	}
	return d.openName("open", name, r) // let its filter driver supply the contents
}

func (d *windowsDir) OpenDir(name string, follow bool) (Dir, error) {
	r := request{options: windows.FILE_DIRECTORY_FILE}
	var h handle
	var err error
	if follow {
		h, err = d.openName("open", name, r)
	} else {
		h, err = d.openUnlessLink(name, r, ErrNotDir)
	}
	if err != nil {
		return nil, err
	}
	return &windowsDir{h, d.abs(name)}, nil
}

func (d *windowsDir) Open(name string) (File, error) {
	h, err := d.openUnlessLink(name, request{access: windows.FILE_GENERIC_READ}, windows.ERROR_STOPPED_ON_SYMLINK)
	return fileOf(h, name, err)
}

func (d *windowsDir) Create(name string, _ fs.FileMode) (File, error) {
	h, err := d.openName("open", name, request{
		access:  windows.FILE_GENERIC_READ | windows.FILE_GENERIC_WRITE,
		options: windows.FILE_OPEN_REPARSE_POINT,
		create:  true,
	})
	return fileOf(h, name, err)
}

func fileOf(h handle, name string, err error) (File, error) {
	if err != nil {
		return nil, err
	}
	return &windowsFile{os.NewFile(uintptr(h), strings.Clone(name)), h}, nil
}

func (d *windowsDir) CreateUnnamed() (File, error) { return nil, errors.ErrUnsupported }

// ask puts a question to an entry itself, even if it is a link.
func ask[T any](d *windowsDir, op, name string, question func(handle) (T, error)) (answer T, err error) {
	h, err := d.openName(op, name, request{options: windows.FILE_OPEN_REPARSE_POINT})
	if err != nil {
		return answer, err
	}
	defer h.close()
	answer, err = question(h)
	return answer, PathError(op, name, err)
}

func (d *windowsDir) Lstat(name string) (Stat, error)  { return ask(d, "lstat", name, handle.Stat) }
func (d *windowsDir) Mount(name string) (Mount, error) { return ask(d, "open", name, handle.Mount) }

// The kernel wants this buffer aligned to eight bytes.
var listBuffers = sync.Pool{New: func() any { return new([8 << 10]uint64) }}

func (d *windowsDir) List(visit func(name string, typ fs.FileMode)) error {
	// A handle has one position in the listing, so each call takes its own.
	h, err := d.openName("open", ".", request{access: windows.FILE_LIST_DIRECTORY})
	if err != nil {
		return err
	}
	defer h.close()
	words := listBuffers.Get().(*[8 << 10]uint64)
	defer listBuffers.Put(words)
	buffer := unsafe.Slice((*byte)(unsafe.Pointer(words)), unsafe.Sizeof(*words))
	for {
		switch err := windows.GetFileInformationByHandleEx(windows.Handle(h), windows.FileFullDirectoryInfo, &buffer[0], uint32(len(buffer))); err {
		case nil:
			visitEntries(buffer, visit)
		case windows.ERROR_NO_MORE_FILES, windows.ERROR_FILE_NOT_FOUND: // an empty volume lacks even "."
			return nil
		default:
			return err
		}
	}
}

// visitEntries walks a chain of FILE_FULL_DIR_INFO.
func visitEntries(entries []byte, visit func(name string, typ fs.FileMode)) {
	const attributesAt, nameSizeAt, tagAt, nameAt = 56, 60, 64, 68
	for {
		field := func(offset int) uint32 { return binary.LittleEndian.Uint32(entries[offset:]) }
		name := windows.UTF16ToString(unsafe.Slice((*uint16)(unsafe.Pointer(&entries[nameAt])), field(nameSizeAt)/2))
		if name != "." && name != ".." {
			visit(name, tagInfo{field(attributesAt), field(tagAt)}.fileType())
		}
		if field(0) == 0 {
			return
		}
		entries = entries[field(0):]
	}
}

func (d *windowsDir) Readlink(name string) (string, error) {
	target, err := os.Readlink(d.abs(name))
	if err != nil {
		return "", PathError("readlink", name, err)
	}
	if strings.Contains(target, "..") && !IsAbs(filepath.ToSlash(target)) {
		target = d.climb(filepath.Dir(name), target)
	}
	return filepath.ToSlash(target), nil
}

// climb makes a link's target absolute if it would otherwise be misread: its
// ".." starts from where the folder really is, not from how it was reached.
func (d *windowsDir) climb(folder, target string) string {
	h, err := d.openName("open", folder, request{})
	if err != nil {
		return target
	}
	defer h.close()
	physical := h.finalPath(volumeNameDOS)
	if physical == "" {
		return target
	}
	physical = filepath.Join(physical, target)
	meant, _ := d.Lstat(physical)
	seeming, _ := d.Lstat(filepath.Join(folder, target))
	if meant.Device == seeming.Device && meant.Inode == seeming.Inode && meant.InodeHi == seeming.InodeHi {
		return target
	}
	return physical
}

func (d *windowsDir) Writable() bool {
	h, err := d.open("", request{access: windows.FILE_WRITE_DATA}) // for a directory, the right to add a file
	if err == nil {
		h.close()
	}
	return err == nil
}

func (d *windowsDir) Mkdir(name string, _ fs.FileMode) error {
	h, err := d.openName("mkdir", name, request{access: windows.FILE_LIST_DIRECTORY, options: windows.FILE_DIRECTORY_FILE, create: true})
	if err != nil {
		return err
	}
	return h.close()
}

func (d *windowsDir) Symlink(target, name string) error {
	return PathError("symlink", name, os.Symlink(target, d.abs(name)))
}

func (d *windowsDir) Link(oldName, newName string) error {
	return PathError("link", newName, os.Link(d.abs(oldName), d.abs(newName)))
}

func (d *windowsDir) Remove(name string) error {
	return PathError("remove", name, os.Remove(d.abs(name)))
}

// Chmod sets only a file's read-only attribute, which is all that Stat reports.
func (d *windowsDir) Chmod(name string, perm fs.FileMode) error {
	if stat, err := d.Lstat(name); err != nil || !stat.Mode.IsRegular() || stat.Mode&0o200 == perm&0o200 {
		return cmp.Or(err, errors.ErrUnsupported)
	}
	return PathError("chmod", name, os.Chmod(d.abs(name), perm))
}

func (d *windowsDir) Touch(name string, mtime time.Time) error {
	h, err := d.openName("touch", name, request{access: windows.FILE_WRITE_ATTRIBUTES})
	if err != nil {
		return err
	}
	defer h.close()
	stamp := filetimeOf(mtime)
	return PathError("touch", name, windows.SetFileTime(windows.Handle(h), nil, &stamp, &stamp))
}

// Sync is best effort: Windows documents no way to flush a directory, though NTFS accepts this one.
func (d *windowsDir) Sync() error {
	if h, err := d.open("", request{access: windows.FILE_WRITE_DATA}); err == nil {
		windows.FlushFileBuffers(windows.Handle(h))
		h.close()
	}
	return nil
}

func (d *windowsDir) Close() error { return d.close() }
