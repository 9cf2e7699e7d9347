package cache

import (
	"bufio"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/statefile"
)

const recentSuffix = "+"

func tableFormat() statefile.Format {
	return statefile.Format{Magic: "settle table\n", Version: 2, MaxSize: 1<<31 - 1<<20}
}

// tableFamily is the prefix of the tables that hold one rule under any key.
func tableFamily(root, program, rule string) string {
	sum := newKey("family").text("root", root).text("program", program).text("rule", rule).sum()
	return hex.EncodeToString(sum[:8]) + "-"
}

// readTable gives an empty table in place of one that cannot be used.
func (c *Cache) readTable(name string) *packed {
	mapping, err := c.tableFolder.Read(name, tableFormat())
	if err == nil {
		var p *packed
		if p, err = unpack(mapping); err == nil {
			return p
		}
	}
	if !disk.IsAbsent(err) && !errors.Is(err, statefile.ErrVersion) {
		c.warnLocal(c.tableFolder, err)
	}
	return new(packed)
}

func (c *Cache) writeTable(name string, key tableKey, rows sortedRows) (size int64, err error) {
	err = c.tableFolder.Write(name, tableFormat(), func(w io.Writer) error {
		size, err = pack(bufio.NewWriterSize(w, 64<<10), key, rows)
		return err
	})
	return size, err
}

// removeTable may fail: a table that stays is only out of date.
func (c *Cache) removeTable(name string) {
	if dir, err := c.tableFolder.Open(); err == nil {
		defer dir.Close()
		dir.Remove(name)
	}
}

type tableFile struct {
	name    string
	size    int64
	written time.Time
}

// tableFiles lists the tables with a prefix, the last written first.
func (c *Cache) tableFiles(prefix string) []tableFile {
	dir, err := c.tableFolder.Open()
	if err != nil {
		return nil
	}
	defer dir.Close()
	var names []string
	dir.List(func(name string, _ fs.FileMode) { // what a failed listing misses is only passed over
		if strings.HasPrefix(name, prefix) && isTableName(name) {
			names = append(names, strings.Clone(name))
		}
	})
	slices.Sort(names)
	var files []tableFile
	for _, name := range names {
		if stat, err := dir.Lstat(name); err == nil {
			files = append(files, tableFile{name, stat.Size, stat.Mtime.Time()})
		}
	}
	slices.SortStableFunc(files, func(a, b tableFile) int { return b.written.Compare(a.written) })
	return files
}

func isTableName(name string) bool {
	family, key, _ := strings.Cut(strings.TrimSuffix(name, recentSuffix), "-")
	_, err := hex.DecodeString(family + key)
	return err == nil && len(family) == 16 && len(key) == 64
}
