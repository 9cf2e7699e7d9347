package scan

import (
	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/index"
)

// draft is a folder's record while it is being brought up to date.
type draft struct {
	index.Record
	rewind      index.Rewind // since the record's era
	private     bool         // a copy, not yet published, that may be modified
	worthSaving bool
}

// recordedFolder returns the folder's record, and its finding about the folder itself.
func (x *examiner) recordedFolder(path string) (draft, index.Finding) {
	old := draft{Record: x.scanner.Index.Current(path, x.era, &x.hint)}
	if old.Record == nil {
		return old, index.Finding{}
	}
	old.rewind = x.scanner.Index.Rewound(old.Record, x.era)
	return old, old.Own().After(old.rewind)
}

// recall is list at the cost of one stat by path, for when the stamp stands for the listing.
func (x *examiner) recall(root disk.Dir, path string) (draft, bool) {
	old, known := x.recordedFolder(path)
	if known.Verdict != index.Settled || x.scanner.Verify {
		return draft{}, false
	}
	raw, err := root.Lstat(path)
	m := x.rule.KnownMount(raw.Device)
	return old, err == nil && m != nil && !m.AlwaysListed() && m.Believes(known.Stamp, raw)
}

// list returns a draft whose names and kinds are the folder's. A folder obeys
// the rule as a file does: its stamp, if settled, stands for its listing.
func (x *examiner) list(dir disk.Dir, path string) (draft, error) {
	old, known := x.recordedFolder(path)
	if known.Verdict == index.Settled {
		if unchanged, err := x.listingUnchanged(dir, path, old.Record, &known.Stamp); err != nil || unchanged {
			return old, err
		}
	}

	stamp, verdict, err := x.rule.Stamp(dirHandle{dir})
	if err == nil {
		err = x.listing.Read(dir)
	}
	if err != nil {
		return draft{}, err
	}
	fresh := x.listing.Record(path, index.Finding{Stamp: stamp, Kind: index.Dir, Verdict: verdict}, x.era, old.Record, old.rewind)
	return draft{Record: fresh, private: true, worthSaving: verdict == index.Settled || known.Verdict == index.Settled}, nil
}

func (x *examiner) listingUnchanged(dir disk.Dir, path string, old index.Record, settled *index.Stamp) (bool, error) {
	raw, err := dir.Stat()
	if err != nil {
		return false, err
	}
	m, err := mountAt(x.rule, dir, ".", raw.Device)
	if err != nil {
		return false, err
	}
	if !m.Believes(*settled, raw) {
		return false, nil
	}
	if !m.AlwaysListed() && !x.scanner.Verify {
		return true, nil
	}
	if err := x.listing.Read(dir); err != nil {
		return false, err
	}
	unchanged := x.listing.Equals(old)
	if !unchanged && !m.AlwaysListed() && x.stillBelieves(dirHandle{dir}, settled) {
		x.scanner.noteLie(path + "/")
	}
	return unchanged, nil
}

// publish makes a draft the folder's record, if it differs.
func (x *examiner) publish(d *draft) {
	if d.private {
		d.Seal(&x.hasher)
		x.scanner.Index.Publish(d.Record, d.worthSaving)
	}
}

// dirHandle lets a folder be judged as a file is.
type dirHandle struct{ disk.Dir }

func (d dirHandle) Mount() (disk.Mount, error) { return d.Dir.Mount(".") }
func (d dirHandle) Writers() disk.Writers      { return disk.WritersNone }
