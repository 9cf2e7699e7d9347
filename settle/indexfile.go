package settle

import (
	"fmt"
	"io"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/statefile"
)

// The stored index is two files of records, sorted by path: a base, and the
// recent changes that override it. So one edit does not rewrite a large index.
const (
	recentSuffix = ".recent"
	// The base is rewritten when the changes outgrow this fraction of it.
	recentFraction = 8
	maxIndexSize   = 16 << 30
	// outsideAge is how long a record is kept when no listing vouches for its folder.
	outsideAge = 30 * 24 * time.Hour
)

// indexName differs by user, because a digest must not pass for the right to read a file.
func (ix *Index) indexName() string {
	name := "index-" + ix.opts.Hash.String()
	if user := ix.opts.Disk.Env().User; user >= 0 {
		name += "-" + strconv.Itoa(user)
	}
	return name
}

func (ix *Index) indexFormat() statefile.Format {
	return statefile.Format{Magic: "settle index " + ix.opts.Hash.String() + "\n", Version: 1, MaxSize: maxIndexSize}
}

// storedIndex is some of the stored index's files, read into one map.
type storedIndex struct {
	records  map[string]record
	payloads []*statefile.Payload
	rewound  bool // some records were dropped because the clock is behind them
}

// readIndex reads the named files, the later overriding the earlier. Absent ones are empty.
func (ix *Index) readIndex(names ...string) (storedIndex, error) {
	var stored storedIndex
	for _, name := range names {
		payload, err := ix.state.Read(name, ix.indexFormat())
		if disk.IsAbsent(err) {
			continue
		}
		if err != nil {
			return storedIndex{}, err
		}
		stored.payloads = append(stored.payloads, payload)
		if !stored.add(payload.Bytes, eraOf(ix.opts.Disk.Clock())) {
			return storedIndex{}, pathError("read", disk.Join(ix.state.Path(), name), statefile.ErrDamaged)
		}
	}
	return stored, nil
}

// add parses one file's payload: a count, and that many records.
func (s *storedIndex) add(data []byte, now era) bool {
	if len(data) < 4 {
		return false
	}
	count, data := le.Uint32(data), data[4:]
	if uint64(count) > uint64(len(data)/headerSize) {
		return false
	}
	if s.records == nil {
		s.records = make(map[string]record, count)
	}
	for range count {
		r, rest, ok := cutRecord(data)
		if !ok {
			return false
		}
		data = rest
		// A step of unknown size shows only until the clock catches up, so act on it now.
		if rewind := r.rewoundBy(now); rewind.happened && rewind.to == (Start{}) {
			s.rewound = true
			delete(s.records, r.path())
			continue
		}
		s.records[r.path()] = r
	}
	return len(data) == 0
}

func (ix *Index) load() {
	name := ix.indexName()
	stored, err := ix.readIndex(name, name+recentSuffix)
	if err != nil && ix.opts.Warn != nil {
		ix.opts.Warn(fmt.Errorf("ignoring the index: %w", err))
	}
	ix.table.records, ix.table.payloads = stored.records, stored.payloads
	ix.table.rewrite = err != nil || stored.rewound
}

// Save stores what was learned, merged with what other processes have stored
// meanwhile. If nothing was learned it does nothing. A failure costs only speed.
func (ix *Index) Save() error {
	if ix.opts.NoState {
		return nil
	}
	ix.saving.Lock()
	defer ix.saving.Unlock()
	unsaved, rewrite := ix.table.takeUnsaved(eraOf(ix.opts.Disk.Clock()))
	if len(unsaved) == 0 && !rewrite {
		return nil
	}
	err := ix.store(unsaved, rewrite)
	if err != nil {
		ix.table.stillUnsaved(unsaved, rewrite)
	}
	return err
}

func (ix *Index) store(unsaved map[string]record, rewrite bool) error {
	name := ix.indexName()
	dir, err := ix.state.Make()
	if err != nil {
		return pathError("write", ix.state.Path(), err)
	}
	defer dir.Close()

	if base, err := dir.Lstat(name); err == nil && !rewrite {
		recent, _ := ix.readIndex(name + recentSuffix) // if it is damaged it is replaced
		defer runtime.KeepAlive(recent.payloads)
		if records := overlaid(recent.records, unsaved); totalSize(records) <= base.Size/recentFraction {
			return ix.writeIndex(name+recentSuffix, records)
		}
	}

	whole, _ := ix.readIndex(name, name+recentSuffix)
	defer runtime.KeepAlive(whole.payloads)
	records := overlaid(whole.records, unsaved)
	dropVanished(records, ix.opts.Disk.Clock().Now)
	if err := ix.writeIndex(name, records); err != nil {
		return err
	}
	dir.Remove(name + recentSuffix) // if it stays, its older facts cost a read
	return nil
}

func overlaid(older, newer map[string]record) map[string]record {
	if older == nil {
		return maps.Clone(newer)
	}
	maps.Copy(older, newer)
	return older
}

func totalSize(records map[string]record) (size int64) {
	for _, r := range records {
		size += int64(len(r))
	}
	return size
}

// dropVanished removes the records of folders that are gone, or long unheard of.
func dropVanished(records map[string]record, now time.Time) {
	dropped := map[string]bool{}
	for _, path := range slices.Sorted(maps.Keys(records)) { // a folder sorts before what it holds
		parentPath, name := disk.Split(path)
		parent := records[parentPath]
		switch {
		case path == ".":
			continue
		case dropped[parentPath]:
		case parent != nil && parent.listed() && name != ".." && name != "":
			if i, found := parent.find(name); found && parent.entry(i).kind() != File {
				continue
			}
		case now.Sub(time.Unix(0, records[path].era().now)) < outsideAge:
			continue
		}
		dropped[path] = true
		delete(records, path)
	}
}

func (ix *Index) writeIndex(name string, records map[string]record) error {
	const flushAt = 256 << 10
	return ix.state.Write(name, ix.indexFormat(), func(w io.Writer) error {
		buf := le.AppendUint32(nil, uint32(len(records)))
		for _, path := range slices.Sorted(maps.Keys(records)) {
			at := len(buf)
			buf = append(buf, records[path]...)
			for stored := range record(buf[at:]).facts {
				stored.dropUnsettledStamp()
			}
			if len(buf) >= flushAt {
				if _, err := w.Write(buf); err != nil {
					return err
				}
				buf = buf[:0]
			}
		}
		_, err := w.Write(buf)
		return err
	})
}
