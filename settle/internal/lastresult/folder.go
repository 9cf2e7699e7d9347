package lastresult

import (
	"bufio"
	"cmp"
	"encoding/hex"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/statefile"
	"github.com/fsclock/fsclock/settle/internal/stored"
	"github.com/fsclock/fsclock/settle/internal/wire"
	"github.com/fsclock/fsclock/settle/store"
)

const recentSuffix = "+"

func tableFormat() statefile.Format {
	return statefile.Format{Magic: "settle table\n", Version: 3, MaxSize: 1<<31 - 1<<20}
}

// Folder holds the tables of every root that shares a store.
type Folder struct {
	Files *statefile.Folder
	Warn  func(error) // is told of a table that cannot be read
}

// Table returns the table of one rule in one root, under the key that was made from parts.
func (f *Folder) Table(root, program, rule string, key store.Key, parts []KeyPart) *Table {
	sum := wire.NewKey("family").Text("root", root).Text("program", program).Text("rule", rule).Sum()
	family := hex.EncodeToString(sum[:8]) + "-" // the prefix of this rule's tables under any key
	return &Table{tableKey: tableKey{key, parts}, folder: f, family: family, name: family + key.String(), loose: map[string]*stored.Result{}}
}

// Trim drops the rows of results that are gone, and the oldest tables that do not fit in room.
func (f *Folder) Trim(room int64, stays func(store.Key) bool) {
	f.Files.Sweep()
	for _, file := range f.list("") {
		table := f.read(file.name)
		var staying []int
		for i := range table.rows.len() {
			if full := table.row(i); full != nil && stays(full.Key) {
				staying = append(staying, i)
			}
		}
		if room -= file.size; room < 0 || len(staying) == 0 {
			f.remove(file.name)
		} else if len(staying) < table.rows.len() {
			if _, err := f.write(file.name, table.tableKey, table.only(staying)); err != nil {
				f.remove(file.name)
			}
		}
	}
}

// remove may fail: a table that stays is only out of date.
func (f *Folder) remove(name string) { _ = f.Files.Remove(name) }

// read gives an empty table in place of one that cannot be used.
func (f *Folder) read(name string) *packed {
	file, err := f.Files.Read(name, tableFormat())
	if err == nil {
		var p *packed
		if p, err = unpack(file.Bytes); err == nil {
			p.file = file
			return p
		}
	}
	if !disk.IsAbsent(err) && !errors.Is(err, statefile.ErrVersion) {
		f.Warn(err)
	}
	return new(packed)
}

func (f *Folder) write(name string, key tableKey, rows sortedResults) (size int64, err error) {
	err = f.Files.Write(name, tableFormat(), func(w io.Writer) error {
		size, err = numberShared(rows).pack(bufio.NewWriterSize(w, 64<<10), key, rows)
		return err
	})
	return size, err
}

type tableFile struct {
	name    string
	size    int64
	written time.Time
}

// list lists the tables with a prefix, the last written first.
func (f *Folder) list(prefix string) []tableFile {
	dir, err := f.Files.Open()
	if err != nil {
		return nil
	}
	defer dir.Close()
	var files []tableFile
	for _, name := range f.Files.Names(func(name string) bool { return strings.HasPrefix(name, prefix) && isTableName(name) }) {
		if stat, err := dir.Lstat(name); err == nil {
			files = append(files, tableFile{name, stat.Size, stat.Mtime.Time()})
		}
	}
	slices.SortFunc(files, func(a, b tableFile) int { return cmp.Or(b.written.Compare(a.written), cmp.Compare(a.name, b.name)) })
	return files
}

func isTableName(name string) bool {
	family, key, _ := strings.Cut(strings.TrimSuffix(name, recentSuffix), "-")
	_, err := hex.DecodeString(family + key)
	return err == nil && len(family) == 16 && len(key) == 64
}
