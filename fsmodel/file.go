package fsmodel

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/spf13/afero"
)

// maxFileSize stops a wild offset from exhausting the memory of a test.
const maxFileSize = 1 << 30

// openFile is an open file or directory of an [FS].
type openFile struct {
	fsys       *FS
	node       *node
	name, path string
	flag       int
	boots      uint64
	offset     int64
	listedTo   string // the last name returned from a directory
	closed     bool
	wasRead    bool
}

var (
	_ afero.File     = (*openFile)(nil)
	_ fs.ReadDirFile = (*openFile)(nil)
)

func forWriting(flag int) bool { return flag&(os.O_WRONLY|os.O_RDWR) != 0 }

func (f *FS) newFile(n *node, name string, flag int) *openFile {
	f.notifyOpen(n)
	n.opens++
	if forWriting(flag) {
		n.writers++
	}
	if !f.process.outside {
		n.cached = nil // close-to-open consistency
	}
	f.process.seen.add(uint64(n.slot))
	return &openFile{fsys: f, node: n, name: name, path: f.fullName(name), flag: flag, boots: f.boots}
}

func (f *openFile) usable() error {
	switch {
	case f.closed:
		return fs.ErrClosed
	case f.boots != f.fsys.boots:
		return errCrashed
	}
	return nil
}

func (f *openFile) call(kind OpKind, step func() error) error {
	err := f.fsys.announce(Op{Kind: kind, Path: f.path}, "")
	if err == nil {
		err = f.atomically(step)
	}
	if err == io.EOF {
		return err
	}
	return pathError(kind, f.name, err)
}

func (f *openFile) atomically(step func() error) error {
	return f.fsys.atomically(func() error {
		if err := f.usable(); err != nil {
			return err
		}
		return step()
	})
}

// Name returns the name that the file was opened by.
func (f *openFile) Name() string { return f.name }

// Close closes the file, even if the hook makes it report an error.
func (f *openFile) Close() error {
	injected := f.fsys.announce(Op{Kind: OpClose, Path: f.path}, "")
	err := f.atomically(func() error {
		f.closed = true
		f.node.opens--
		if forWriting(f.flag) {
			if f.node.writers--; f.node.writers == 0 {
				f.fsys.lastWriterClosed(f.node)
			}
		}
		f.fsys.release(f.node)
		return nil
	})
	return pathError(OpClose, f.name, cmp.Or(err, injected))
}

// Stat describes the open file, whatever has become of its name.
func (f *openFile) Stat() (info fs.FileInfo, err error) {
	err = f.call(OpStat, func() error {
		info = f.fsys.describe(f.node, f.name)
		return nil
	})
	return info, err
}

func (f *openFile) Read(p []byte) (n int, err error) {
	err = f.call(OpRead, func() error {
		n, err = f.read(p, f.offset)
		f.offset += int64(n)
		return err
	})
	return n, err
}

func (f *openFile) ReadAt(p []byte, offset int64) (n int, err error) {
	err = f.call(OpRead, func() error {
		if n, err = f.read(p, offset); err == nil && n < len(p) {
			return io.EOF
		}
		return err
	})
	return n, err
}

func (f *openFile) read(p []byte, offset int64) (int, error) {
	switch {
	case offset < 0:
		return 0, syscall.EINVAL
	case len(p) == 0:
		return 0, nil
	case f.flag&os.O_WRONLY != 0:
		return 0, syscall.EBADF
	case f.node.mode.IsDir():
		return 0, syscall.EISDIR
	}
	if !f.wasRead && !f.node.own {
		f.wasRead = true
		f.fsys.process.inputsRead++
	}
	if offset >= int64(len(f.node.data)) {
		return 0, io.EOF
	}
	n := copy(p, f.node.data[offset:])
	f.fsys.process.seen.addBytes(p[:n])
	return n, nil
}

func (f *openFile) Write(p []byte) (int, error) {
	return f.write(p, func(p []byte) error {
		offset := f.offset
		if f.flag&os.O_APPEND != 0 && len(p) > 0 {
			offset = int64(len(f.node.data))
		}
		err := f.store(p, offset)
		if err == nil {
			f.offset = offset + int64(len(p))
		}
		return err
	})
}

func (f *openFile) WriteAt(p []byte, offset int64) (int, error) {
	return f.write(p, func(p []byte) error {
		if offset < 0 || f.flag&os.O_APPEND != 0 {
			return syscall.EINVAL
		}
		return f.store(p, offset)
	})
}

func (f *openFile) WriteString(s string) (int, error) { return f.Write([]byte(s)) }

// write stores as much of p as the hook allows.
func (f *openFile) write(p []byte, store func([]byte) error) (int, error) {
	injected := f.fsys.announce(Op{Kind: OpWrite, Path: f.path, Size: len(p)}, "")
	if short, ok := errors.AsType[*ShortWrite](injected); ok {
		p = p[:min(max(short.Written, 0), len(p))]
	} else if injected != nil {
		return 0, pathError(OpWrite, f.name, injected)
	}
	if err := f.atomically(func() error { return store(p) }); err != nil {
		return 0, pathError(OpWrite, f.name, err)
	}
	return len(p), pathError(OpWrite, f.name, injected)
}

func (f *openFile) store(p []byte, offset int64) error {
	switch {
	case !forWriting(f.flag):
		return syscall.EBADF
	case offset > maxFileSize-int64(len(p)):
		return syscall.EFBIG
	case len(p) > 0:
		f.fsys.wrote(f.node)
		f.fsys.setData(f.node, overwritten(f.node.data, p, int(offset)))
	}
	return nil
}

// Seek moves the offset. On a directory it starts the listing again.
func (f *openFile) Seek(offset int64, whence int) (int64, error) {
	err := f.call(opSeek, func() error {
		switch whence {
		case io.SeekStart:
		case io.SeekCurrent:
			offset += f.offset
		case io.SeekEnd:
			offset += int64(len(f.node.data))
		default:
			return syscall.EINVAL
		}
		if offset < 0 {
			return syscall.EINVAL
		}
		f.offset, f.listedTo = offset, ""
		f.fsys.process.seen.add(uint64(offset))
		return nil
	})
	if err != nil {
		return 0, err
	}
	return offset, nil
}

func (f *openFile) Truncate(size int64) error {
	return f.call(opTruncate, func() error {
		switch {
		case size < 0 || !forWriting(f.flag):
			return syscall.EINVAL
		case size > maxFileSize:
			return syscall.EFBIG
		}
		f.fsys.setData(f.node, resized(f.node.data, int(size)))
		f.fsys.changed(f.node, true)
		return nil
	})
}

// Sync makes the file's data survive a crash.
func (f *openFile) Sync() error {
	return f.call(OpSync, func() error {
		f.fsys.writeBack(f.node)
		return nil
	})
}

// Touch sets the open file's modification time.
func (f *openFile) Touch(mtime time.Time) error {
	return f.call(opChtimes, func() error {
		return f.fsys.setAttributes(f.node, func(n *node) { f.fsys.setMtime(n, mtime) })
	})
}

// HasWriters tests whether anyone has the file open or mapped for writing, as a
// read lease does. It fails with errors.ErrUnsupported where there is no test.
func (f *openFile) HasWriters() (found bool, err error) {
	err = f.call(opWriters, func() error {
		test := f.fsys.profile(f.node).Writers
		if test == NoWriterTest {
			return errors.ErrUnsupported
		}
		found = f.node.writers+f.node.writesBegun > 0 || test == SeesAll && f.node.mappings > 0
		f.fsys.process.seen.add(bit(found))
		return nil
	})
	return found, err
}

// DirectAccess reports whether the file is mapped with no page cache. The hook does not see it.
func (f *openFile) DirectAccess() bool {
	f.fsys.mu.Lock()
	defer f.fsys.mu.Unlock()
	return f.fsys.profile(f.node).DirectAccess
}
