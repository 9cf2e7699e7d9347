//go:build linux || darwin

package disk

import (
	"io/fs"

	"golang.org/x/sys/unix"
)

func (d posixDir) Stat() (Stat, error) { return posixFile(d).Stat() }

func (d posixDir) Lstat(name string) (stat Stat, err error) {
	var raw unix.Stat_t
	if err := retryErr(func() error { return lstatat(int(d), name, &raw) }); err != nil {
		return Stat{}, PathError("lstat", name, err)
	}
	stat.fill(&raw)
	stat.Sequence = sequence(int(d), name, &stat)
	return stat, nil
}

func (f posixFile) Stat() (stat Stat, err error) {
	var raw unix.Stat_t
	if err := retryErr(func() error { return fstat(int(f), &raw) }); err != nil {
		return Stat{}, err
	}
	stat.fill(&raw)
	stat.Sequence = sequence(int(f), "", &stat)
	return stat, nil
}

func (s *Stat) fill(raw *unix.Stat_t) {
	s.Size, s.Mode, s.Owner = raw.Size, modeOf(uint32(raw.Mode)), raw.Uid
	s.Mtime = Time{int64(raw.Mtim.Sec), int32(raw.Mtim.Nsec)}
	s.Ctime = Time{int64(raw.Ctim.Sec), int32(raw.Ctim.Nsec)}
	s.Device, s.Inode = uint64(raw.Dev), raw.Ino
}

// fileTypes is indexed by the type bits of st_mode, which are also d_type.
var fileTypes = [16]fs.FileMode{
	unix.DT_UNKNOWN: fs.ModeIrregular,
	unix.DT_FIFO:    fs.ModeNamedPipe,
	unix.DT_CHR:     fs.ModeDevice | fs.ModeCharDevice,
	unix.DT_DIR:     fs.ModeDir,
	unix.DT_BLK:     fs.ModeDevice,
	unix.DT_LNK:     fs.ModeSymlink,
	unix.DT_SOCK:    fs.ModeSocket,
	unix.DT_WHT:     fs.ModeIrregular,
}

func modeOf(mode uint32) fs.FileMode {
	return fileTypes[mode>>12&15] | specialBits[mode>>9&7] | fs.FileMode(mode)&fs.ModePerm
}
