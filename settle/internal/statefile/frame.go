package statefile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"

	"github.com/fsclock/fsclock/settle/internal/disk"
)

// Format describes one kind of state file. On disk it is the magic, a
// little-endian version, the payload, and a CRC-32 of all that.
type Format struct {
	Magic   string
	Version uint32
	MaxSize int64 // of the payload
	Durable bool  // the file is the user's data, and must survive a crash
}

// The ways in which a file that is there can be unusable.
var (
	ErrForeign  = errors.New("not a file of this kind")
	ErrVersion  = errors.New("written in another format version")
	ErrDamaged  = errors.New("truncated or corrupt")
	ErrTooLarge = errors.New("larger than the limit")
)

// Payload is a file's verified content. It is a copy, so nothing that happens to
// the file afterwards can reach it.
type Payload struct {
	Bytes []byte
	stat  disk.Stat // of the file
}

const versionSize, checksumSize = 4, 4

// Read returns a file's payload. An absent file gives an error for which disk.IsAbsent holds.
func (f *Folder) Read(name string, format Format) (*Payload, error) {
	payload, err := f.load(name, format)
	if err == nil {
		payload.Bytes, err = format.Unframe(payload.Bytes)
	}
	if err != nil {
		return nil, disk.PathError("read", disk.Join(f.Path(), name), err)
	}
	return payload, nil
}

// Holds reports whether name is, going by its stat, still the file that payload was read from.
func (f *Folder) Holds(name string, payload *Payload) bool {
	stat, err := f.fsys.Lstat(disk.Join(f.Path(), name))
	return err == nil && stat == payload.stat
}

func (f *Folder) load(name string, format Format) (*Payload, error) {
	dir, err := f.Open()
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	file, err := dir.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	stat, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case !stat.Mode.IsRegular():
		return nil, ErrForeign
	case stat.Size-format.overhead() > format.MaxSize || stat.Size > math.MaxInt:
		return nil, fmt.Errorf("%w of %d bytes", ErrTooLarge, format.MaxSize)
	}
	if f.state.isOpen(stat) {
		f.state.tighten()
	}
	data := newBuffer(int(stat.Size))
	if _, err := io.ReadFull(file, data); err == io.EOF || err == io.ErrUnexpectedEOF {
		return nil, ErrDamaged
	} else if err != nil {
		return nil, err
	}
	return &Payload{data, stat}, nil
}

func (format Format) overhead() int64 { return int64(len(format.Magic) + versionSize + checksumSize) }

// Unframe checks a whole file and returns its payload.
func (format Format) Unframe(data []byte) ([]byte, error) {
	magic := len(format.Magic)
	if n := min(magic, len(data)); string(data[:n]) != format.Magic[:n] {
		return nil, ErrForeign
	}
	if int64(len(data)) < format.overhead() {
		return nil, ErrDamaged
	}
	if version := binary.LittleEndian.Uint32(data[magic:]); version != format.Version {
		return nil, fmt.Errorf("%w (%d, not %d)", ErrVersion, version, format.Version)
	}
	end := len(data) - checksumSize
	if crc32.ChecksumIEEE(data[:end]) != binary.LittleEndian.Uint32(data[end:]) {
		return nil, ErrDamaged
	}
	return data[magic+versionSize : end : end], nil
}

// Write replaces a file with the payload that fill writes.
func (f *Folder) Write(name string, format Format, fill func(io.Writer) error) error {
	err := f.replace(name, format.Durable, func(file io.Writer) error {
		out := &frameWriter{file: file, room: format.MaxSize + format.overhead() - checksumSize}
		buffered := bufio.NewWriter(out)
		buffered.Write(binary.LittleEndian.AppendUint32([]byte(format.Magic), format.Version))
		if err := fill(buffered); err != nil {
			return err
		}
		if err := buffered.Flush(); err != nil {
			return err
		}
		_, err := file.Write(binary.LittleEndian.AppendUint32(nil, out.checksum))
		return err
	})
	return disk.PathError("write", disk.Join(f.Path(), name), err)
}

// WriteBytes is Write for a payload that is in memory.
func (f *Folder) WriteBytes(name string, format Format, payload []byte) error {
	return f.Write(name, format, From(bytes.NewReader(payload)))
}

// From fills a file with all that content gives.
func From(content io.Reader) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.Copy(w, content)
		return err
	}
}

// frameWriter sums what passes through it, and refuses what Read would refuse.
type frameWriter struct {
	file     io.Writer
	room     int64
	checksum uint32
}

func (w *frameWriter) Write(p []byte) (int, error) {
	if w.room -= int64(len(p)); w.room < 0 {
		return 0, ErrTooLarge
	}
	w.checksum = crc32.Update(w.checksum, crc32.IEEETable, p)
	return w.file.Write(p)
}
