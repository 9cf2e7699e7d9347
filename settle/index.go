package settle

import (
	"cmp"
	"fmt"
	"path/filepath"
	"runtime"
	"strconv"
	"time"

	"github.com/fsclock/fsclock/settle/internal/digest"
	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/fspath"
	"github.com/fsclock/fsclock/settle/internal/index"
	"github.com/fsclock/fsclock/settle/internal/inner"
	"github.com/fsclock/fsclock/settle/internal/scan"
	"github.com/fsclock/fsclock/settle/internal/statefile"
)

// maxWorkers keeps a scan, at three descriptors a worker, within a limit of 64.
const maxWorkers = 16

// Options configure an Index. The zero value is the safe default.
type Options struct {
	// StateDir is where the index is kept. The default is SETTLE_DIR if set, else
	// .settle in the root, else, if that cannot be written, the user's cache folder.
	StateDir string
	// NoState keeps the index in memory: no state is read or written.
	NoState bool
	Hash    Hash
	Trust   Trust
	// Verify reads everything, and notes in Index.Lies each stamp that would have misled.
	Verify bool
	// Workers is how many files are examined at once. The default is one a core,
	// up to 16. With 1, no goroutine is started.
	Workers int
	Disk    Disk
	// Warn is told, at most once, of a stored index that cannot be used.
	Warn func(error)
}

// Index remembers the digests of files under their stamps. It is safe for
// concurrent use, and any number of processes may share one on disk. Paths are
// relative to the root or absolute, and may lead outside the root.
type Index struct {
	scannerPart
	passes *passes
}

type scannerPart = inner.Part[scan.Scanner]

// Open opens the index for the tree at root, which is read on first use. It writes
// nothing, and holds nothing that needs closing. Call Save to keep what is learned.
func Open(root string, opts Options) (*Index, error) {
	opts.Disk = cmp.Or(opts.Disk, disk.Native())
	if opts.Workers <= 0 {
		opts.Workers = min(runtime.GOMAXPROCS(0), maxWorkers)
	}
	abs, err := opts.Disk.Abs(filepath.ToSlash(root))
	if err != nil {
		return nil, disk.PathError("open", root, err)
	}
	dir, err := opts.Disk.OpenDir(abs)
	if err != nil {
		return nil, disk.PathError("open", root, err)
	}
	dir.Close()

	location := statefile.Locate(opts.Disk, abs, opts.StateDir)
	passes := &passes{fsys: opts.Disk, trust: opts.Trust, root: abs}
	if !opts.NoState {
		passes.state = location.OwnFolder()
	}
	scanner := &scan.Scanner{
		Disk:       opts.Disk,
		Root:       abs,
		Index:      opts.newIndex(passes.state, location.Refused),
		Hash:       digest.Algorithm(opts.Hash),
		Workers:    opts.Workers,
		Verify:     opts.Verify,
		Location:   location,
		State:      passes.state,
		Trust:      opts.Trust.String(),
		NewRule:    func() scan.Rule { return passes.beginShared() },
		RecentRule: func() scan.Rule { return passes.recent() },
	}
	return &Index{inner.Hold(scanner), passes}, nil
}

func (opts Options) newIndex(state *statefile.Folder, refused error) *index.Index {
	name := statefile.IndexPrefix + opts.Hash.String()
	if user := opts.Disk.Env().User; user >= 0 { // a digest must not pass for the right to read a file
		name += "-" + strconv.Itoa(user)
	}
	return index.New(index.Config{
		State: state,
		Name:  name,
		Magic: "settle index " + opts.Hash.String() + "\n",
		Hash:  digest.Algorithm(opts.Hash),
		Loaded: func(err error) {
			if err != nil {
				err = fmt.Errorf("ignoring the index: %w", err)
			}
			if err = cmp.Or(err, refused); err != nil && opts.Warn != nil {
				opts.Warn(err)
			}
		},
		Now:     func() index.Era { return eraOf(opts.Disk.Clock()) },
		Rewound: rewound,
	})
}

// Save stores what was learned, merged with what other processes have stored
// meanwhile. If nothing was learned it does nothing. A failure costs only speed.
func (ix *Index) Save() error { return inner.Of(ix).Index.Save() }

// Root returns the root's absolute path.
func (ix *Index) Root() string { return filepath.FromSlash(ix.passes.root) }

// StateDir returns the state folder's absolute path. It may not exist yet.
func (ix *Index) StateDir() string { return filepath.FromSlash(inner.Of(ix).Location.Shared) }

// Stats count the regular files that an Index was asked about since Open.
type Stats struct {
	Files     int64 // Reused + Read
	Reused    int64 // answered from their stamps
	Read      int64
	Unsettled int64 // of those read, how many the next run must read again
	Bytes     int64 // read so far
	Watched   int64 // of those reused, how many a watch spared even the stat
}

// Stats returns the counts. It may be called during a scan, to show progress.
func (ix *Index) Stats() Stats { return Stats(inner.Of(ix).Counts()) }

// Lies returns, sorted, the files and folders that Options.Verify found changed
// under a stamp that would have been believed.
func (ix *Index) Lies() []string { return inner.Of(ix).Lies() }

// Record is what an Index holds for a path.
type Record struct {
	Stamp   Stamp // zero unless the verdict is Settled
	Digest  Digest
	Verdict Verdict   // as it was made when the file was read
	Saved   time.Time // when the entries of its folder last changed
}

// Recorded returns what the index holds for a regular file, without looking at the file.
func (ix *Index) Recorded(path string) (Record, bool) {
	scanner := inner.Of(ix)
	scanner.Index.Load()
	dir, name := fspath.Split(ix.relative(path))
	record := scanner.Index.Current(dir, eraOf(scanner.Disk.Clock()), new(index.Hint))
	i, found := record.Find(name)
	if !found || record.Entry(i).Kind() != index.File || record.Entry(i).Verdict() == index.Unjudged {
		return Record{}, false
	}
	f := record.Entry(i).Get()
	if f.Verdict != index.Settled {
		f.Stamp = index.Stamp{}
	}
	return Record{publicStamp(f.Stamp), f.Digest, Verdict(f.Verdict), time.Unix(0, record.Era().Now)}, true
}

func (ix *Index) relative(path string) string { return fspath.Relative(inner.Of(ix).Root, path) }
