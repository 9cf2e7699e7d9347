package effect

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/ledger"
	"github.com/fsclock/fsclock/settle/internal/wire"
)

// State is what is at a path.
type State = ledger.State

// File is one thing among the outputs.
type File struct {
	Path string
	State
	Size   int64
	Target string      // of a symlink
	Mtime  settle.Time // where that counts
	// Link is the first name of a file that has several among the outputs.
	Link string
	// Date is the time of a Dated file, which the run chose. The others that it wrote have a
	// Rank from 1 up, in the order of their times. Equal times have equal ranks.
	Date   settle.Time
	Rank   uint32
	Dated  bool
	Sparse bool
	// Found says that it was like this before the run too, and Kept that the run
	// did not even write it again. Neither is stored or restored.
	Found, Kept bool
	// OrLater lets the file be newer than Mtime. Two commands that share a folder
	// would otherwise set each other off for ever, by writing the same bytes again.
	OrLater bool
	// Unread says that a traced run saw only what kind of thing it was, and whether it was empty. Emptied
	// is a folder that it would remove whatever that held. Moved is any other that it removed or renamed.
	Unread, Emptied, Moved bool
	// Source marks someone's file that a traced run looked at before it wrote there. It is an input too.
	Source bool

	// These are set in a scan only.
	Split bool // it lacks a hard link that the run left
	Seen  Sighting
}

// LinkTo is the state of a symlink.
func LinkTo(target string) State {
	return State{Kind: settle.Symlink, Digest: sha256.Sum256([]byte(target))}
}

// ByPath is the order of a Record's lists.
func ByPath(a, b File) int { return strings.Compare(a.Path, b.Path) }

// Find looks in a list that is sorted by path.
func Find(files []File, path string) *File {
	if i := sort.Search(len(files), func(i int) bool { return files[i].Path >= path }); i < len(files) && files[i].Path == path {
		return &files[i]
	}
	return nil
}

// Pair visits each path of two sorted lists. A side is nil where it lacks the path.
func Pair(a, b []File) func(yield func(a, b *File) bool) {
	return func(yield func(a, b *File) bool) {
		for i, j := 0, 0; i < len(a) || j < len(b); {
			var left, right *File
			if i < len(a) && (j == len(b) || a[i].Path <= b[j].Path) {
				left = &a[i]
			}
			if j < len(b) && (i == len(a) || b[j].Path <= a[i].Path) {
				right, j = &b[j], j+1
			}
			if left != nil {
				i++
			}
			if !yield(left, right) {
				return
			}
		}
	}
}

// AppendFiles appends a list's stored form.
func AppendFiles(data []byte, files []File) []byte {
	data = binary.AppendUvarint(data, uint64(len(files)))
	for i := range files {
		file := &files[i]
		data = ledger.AppendState(wire.AppendString(data, file.Path), file.State)
		data = wire.AppendString(binary.AppendUvarint(data, uint64(file.Size)), file.Target)
		data = wire.AppendFlags(data, file.Found, file.Kept, file.Mtime != settle.Time{}, file.OrLater,
			file.Unread, file.Emptied, file.Moved, file.Source, file.Rank > 0, file.Dated, file.Link != "", file.Sparse)
		if file.Mtime != (settle.Time{}) {
			data = appendTime(data, file.Mtime)
		}
		if file.Rank > 0 {
			data = binary.AppendUvarint(data, uint64(file.Rank))
		}
		if file.Dated {
			data = appendTime(data, file.Date)
		}
		if file.Link != "" {
			data = wire.AppendString(data, file.Link)
		}
	}
	return data
}

func appendTime(data []byte, t settle.Time) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(data, uint64(t.Sec)), uint64(t.Nsec))
}

func readTime(reader *wire.Reader) settle.Time {
	return settle.Time{Sec: int64(reader.Uint(math.MaxUint64)), Nsec: int32(reader.Uint(math.MaxInt32))}
}

func readFiles(reader *wire.Reader) (files []File) {
	count := reader.Count(ledger.MinStateSize)
	files = slices.Grow(files, count)
	for range count {
		file := File{Path: reader.String(), State: ledger.ReadState(reader), Size: int64(reader.Uint(math.MaxInt64)), Target: reader.String()}
		var timed, ranked, linked bool
		reader.Flags(&file.Found, &file.Kept, &timed, &file.OrLater,
			&file.Unread, &file.Emptied, &file.Moved, &file.Source, &ranked, &file.Dated, &linked, &file.Sparse)
		if timed {
			file.Mtime = readTime(reader)
		}
		if ranked {
			file.Rank = uint32(reader.Uint(math.MaxInt32))
		}
		if file.Dated {
			file.Date = readTime(reader)
		}
		if linked {
			file.Link = reader.String()
		}
		files = append(files, file)
	}
	return files
}
