// Package effect owns the record of what one run did to its outputs, and the record's
// stored form. It touches no file: package outputs makes records and decides whether
// they apply, and package restore carries them out.
package effect

import (
	"encoding/binary"
	"io/fs"
	"slices"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/wire"
)

// Basis is what a run may have taken from the files that lay among its outputs.
type Basis uint8

const (
	// Fresh runs found nothing, or only others' files that they removed or wrote again as they were.
	Fresh Basis = iota
	// Beside runs kept or changed someone's file, and may have decided that by its time.
	Beside
	// Incremental runs began with files that the same command had written. Their
	// records only ever stand, so their files need no copies.
	Incremental
)

// Record is what one run did to the outputs. Its lists are sorted by path, and a
// file has a time only where that counts.
type Record struct {
	After    []File
	Replaced []File // as the run found those that it changed or removed
	// Above holds the folders that are not outputs but hold some, if their permissions are unusual.
	Above []File
	// Lenders holds the inputs whose times, their Dates, the run may have copied to outputs.
	Lenders []File
	Umask   fs.FileMode
	// Setgid says that the root was a setgid folder, so that new ones were too.
	Setgid bool
	Basis  Basis
	// BuiltOn names one of the files that keep the run from being Fresh.
	BuiltOn string
	// Traced records list only what the run wrote, and in Replaced what it saw there first.
	Traced bool
	// Strict says that a traced run went by times, so it may have decided by one whether to write.
	Strict bool
	// Declared is a digest of all the declared outputs as a traced, incremental run left them.
	Declared string
	// Leftovers is a digest of what earlier runs for the same file of `each` wrote, and this one left alone.
	Leftovers string
	// Consumed says that an output may be the only copy of someone's file. Such a record only ever stands.
	Consumed bool

	// SetgidHere is Setgid for the root in which the record is to be used. It is not stored.
	SetgidHere bool
}

// Append appends the record's stored form.
func (r *Record) Append(data []byte) []byte {
	data = AppendFiles(AppendFiles(AppendFiles(AppendFiles(data, r.After), r.Replaced), r.Above), r.Lenders)
	data = wire.AppendFlags(binary.AppendUvarint(data, uint64(r.Umask)), r.Basis == Beside, r.Basis == Incremental, r.Traced, r.Strict, r.Setgid, r.Consumed)
	if data = wire.AppendString(data, r.BuiltOn); r.Traced {
		data = wire.AppendString(wire.AppendString(data, r.Declared), r.Leftovers)
	}
	return data
}

// ReadRecord reads what Append wrote. It trusts no path: a plan checks them.
func ReadRecord(reader *wire.Reader) Record {
	record := Record{
		After:    readFiles(reader),
		Replaced: readFiles(reader),
		Above:    readFiles(reader),
		Lenders:  readFiles(reader),
		Umask:    fs.FileMode(reader.Uint(uint64(fs.ModePerm))),
	}
	var beside, incremental bool
	switch reader.Flags(&beside, &incremental, &record.Traced, &record.Strict, &record.Setgid, &record.Consumed); {
	case incremental:
		record.Basis = Incremental
	case beside:
		record.Basis = Beside
	}
	if record.BuiltOn = reader.String(); record.Traced {
		record.Declared, record.Leftovers = reader.String(), reader.String()
	}
	return record
}

// Private reports whether the command kept an output from those who may read its other files.
func (r *Record) Private() bool {
	usual := 0o044 &^ r.Umask
	return slices.ContainsFunc(slices.Concat(r.After, r.Above), func(file File) bool {
		return file.Kind != settle.Symlink && file.Perm&usual != usual
	})
}

// Wanted is the state to give a file here. Under another umask it is never more open than that
// allows. Under another kind of root, a folder is setgid if it would inherit that.
func (r *Record) Wanted(file *File) State {
	state := file.State
	if r.Umask != umask && !file.Found {
		state.Perm &^= umask
	}
	if r.Setgid != r.SetgidHere && !file.Found && file.Kind == settle.Dir {
		if state.Perm &^= fs.ModeSetgid; r.SetgidHere {
			state.Perm |= fs.ModeSetgid
		}
	}
	return state
}

// Differing returns the paths at which two runs of a command left different
// things. Files that neither run wrote are not the command's doing.
func Differing(first, second Record) (paths []string) {
	first.SetgidHere = second.Setgid
	for a, b := range Pair(first.After, second.After) {
		switch {
		case (a == nil || a.Kept) && (b == nil || b.Kept):
		case a == nil:
			paths = append(paths, b.Path)
		case b == nil || first.Wanted(a) != b.State:
			paths = append(paths, a.Path)
		}
	}
	return paths
}

// Umask is this process's.
func Umask() fs.FileMode { return umask }
