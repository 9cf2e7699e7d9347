//go:build linux && (amd64 || arm64)

package trace

import (
	"io/fs"

	"golang.org/x/sys/unix"

	"github.com/fsclock/fsclock/settle/trace/internal/wire"
)

// decode reads the tracer's last message.
func decode(m *wire.Reader) (status Status, report *Report, survivors bool) {
	report = &Report{Umask: fs.FileMode(m.Int())}
	for m.Next() {
		d := Descriptor{Number: int(m.Int()), Target: m.Text(), Mode: wire.FileMode(uint32(m.Int())), Used: m.Bool()}
		access := m.Int() & (unix.O_ACCMODE | unix.O_PATH)
		d.Readable = access == unix.O_RDONLY || access == unix.O_RDWR
		d.Writable = access == unix.O_WRONLY || access == unix.O_RDWR
		report.Inherited = append(report.Inherited, d)
	}
	ended := unix.WaitStatus(m.Int())
	if status.Code = ended.ExitStatus(); ended.Signaled() {
		status.Signal, status.CoreDumped = ended.Signal(), ended.CoreDump()
	}
	survivors = m.Bool()
	report.Paths = make([]Path, 0, max(0, min(m.Int(), MaxPaths))+1) // about how many follow
	for m.Next() {
		report.Paths = append(report.Paths, decodePath(m))
	}
	for m.Next() {
		report.Programs = append(report.Programs, Program{Path: m.Text(), Name: m.Text()})
	}
	for m.Next() {
		report.Gaps = append(report.Gaps, Gap{Kind: GapKind(m.Int()), Subject: m.Text()})
	}
	return status, report, survivors
}

func decodePath(m *wire.Reader) Path {
	p := Path{Name: m.Text(), Use: Use(m.Int()), Changed: m.Bool(), Order: int(m.Int())}
	if sum := m.Text(); len(sum) == len(p.Sum) {
		p.Sum = (*[32]byte)([]byte(sum))
	}
	p.Before = decodeState(m)
	if p.After = p.Before; m.Bool() {
		p.After = decodeState(m)
	}
	for m.Next() {
		p.Entries = append(p.Entries, Entry{Name: m.Text(), Kind: fs.FileMode(m.Int())})
	}
	return p
}

func decodeState(m *wire.Reader) State {
	mode := uint32(m.Int())
	if mode == 0 {
		return State{}
	}
	return State{
		Exists: true, Mode: wire.FileMode(mode), Size: m.Int(), ModTime: m.Int(), ChangeTime: m.Int(),
		Device: uint64(m.Int()), Inode: uint64(m.Int()), Links: uint32(m.Int()), User: uint32(m.Int()), Group: uint32(m.Int()), Target: m.Text(),
	}
}
