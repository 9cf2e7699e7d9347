// Package scan owns looking at files: it walks a selection or finds single paths,
// and brings the index up to date. It is handed a Rule, and makes no judgement of
// its own about a stamp or a time.
package scan

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/fsclock/fsclock/settle/internal/digest"
	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/fspath"
	"github.com/fsclock/fsclock/settle/internal/index"
	"github.com/fsclock/fsclock/settle/internal/statefile"
)

// maxReadFile is the largest file that ReadFile will hold in memory.
const maxReadFile = 2<<30 - 1<<20

var (
	errTooLargeToHold = errors.New("larger than the 2 GiB that may be read into memory")
	errNotRegular     = errors.New("not a regular file")
)

// Scanner examines the files of one tree. It is safe for concurrent use. Paths
// are relative to the root or absolute.
type Scanner struct {
	Disk    disk.FS
	Root    string // absolute
	Index   *index.Index
	Hash    digest.Algorithm
	Workers int
	Verify  bool
	// Location is where the root's state lives. Scans leave that out.
	Location statefile.Location
	// State holds the stored index, or is nil. Trust names the policy behind the rule. A scan
	// uses neither: they say whether another process may answer for this one.
	State *statefile.Folder
	Trust string
	// NewRule begins a pass. RecentRule may join one that has only just begun, as suits a call about a single file.
	NewRule, RecentRule func() Rule

	_                                       [64]byte // every call reads what is above, and writes what is below
	reused, read, unsettled, bytes, watched atomic.Int64

	mu   sync.Mutex
	lies []string
}

// Counts mirrors settle.Stats, which explains it.
type Counts struct{ Files, Reused, Read, Unsettled, Bytes, Watched int64 }

// Counts may be called during a scan.
func (s *Scanner) Counts() Counts {
	reused, read := s.reused.Load(), s.read.Load()
	return Counts{reused + read, reused, read, s.unsettled.Load(), s.bytes.Load(), s.watched.Load()}
}

// Lies returns, sorted, the paths that Verify found changed under a stamp that would have been believed.
func (s *Scanner) Lies() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Compact(slices.Sorted(slices.Values(s.lies)))
}

// Count adds to the counts. Cores contend for them, so it skips the rarer ones where they are zero.
func (s *Scanner) Count(more Counts) {
	s.reused.Add(more.Reused)
	if more.Watched > 0 {
		s.watched.Add(more.Watched)
	}
	if more.Read+more.Bytes > 0 {
		s.read.Add(more.Read)
		s.unsettled.Add(more.Unsettled)
		s.bytes.Add(more.Bytes)
	}
}

func (s *Scanner) countBytes(n int) { s.bytes.Add(int64(n)) }

func (s *Scanner) noteLie(path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lies = append(s.lies, path)
}

// Find returns what is at path. If nothing is, the error wraps fs.ErrNotExist.
func (s *Scanner) Find(ctx context.Context, path string, follow bool) (index.Finding, error) {
	finder := Finder{examiner: s.newExaminer(ctx, s.RecentRule()), once: true, stopsAtLinks: !follow}
	defer finder.close()
	return finder.find(fspath.Relative(s.Root, path))
}

// ReadFile returns a regular file's content, and a finding about those very bytes.
func (s *Scanner) ReadFile(ctx context.Context, path string) ([]byte, index.Finding, error) {
	finder := Finder{examiner: s.newExaminer(ctx, s.RecentRule())}
	defer finder.close()
	finder.content = new(bytes.Buffer)
	f, err := finder.find(path)
	if err != nil {
		return nil, f, err
	}
	if f.Kind != index.File {
		return nil, f, disk.PathError("read", path, errNotRegular)
	}
	return finder.content.Bytes(), f, nil
}

// List returns a folder's record, whose names and kinds are up to date.
func (s *Scanner) List(ctx context.Context, path string) (index.Record, error) {
	dir, err := s.OpenDir(path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	x := s.newExaminer(ctx, s.RecentRule())
	d, err := x.list(dir, path)
	x.publish(&d)
	return d.Record, err
}

// OpenDir opens a folder, following symlinks.
func (s *Scanner) OpenDir(path string) (disk.Dir, error) {
	return s.Disk.OpenDir(disk.Join(s.Root, path))
}
