package cache

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/committed"
	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/evict"
	"github.com/fsclock/fsclock/settle/internal/guard"
	"github.com/fsclock/fsclock/settle/internal/inner"
	"github.com/fsclock/fsclock/settle/internal/lastresult"
	"github.com/fsclock/fsclock/settle/internal/narrate"
	"github.com/fsclock/fsclock/settle/internal/parallel"
	"github.com/fsclock/fsclock/settle/internal/question"
	"github.com/fsclock/fsclock/settle/internal/statefile"
	"github.com/fsclock/fsclock/settle/store"
)

// Cache holds the results of a program's rules over one tree. It is safe for
// concurrent use, and any number of processes may open the same root.
type Cache struct {
	opts  Options
	fsys  disk.FS
	index *settle.Index
	root  string // absolute, with slashes

	code      KeyPart // stands for the program
	owner     string  // tells this root's tables from those of others that share the state folder
	disabled  string  // why the cache is off, if it is
	rules     atomic.Pointer[ruleSet]
	rulesOnce sync.Once
	rulesErr  error

	storeFolder, indexFolder *statefile.Folder
	dir                      *evict.Store
	local, remote            *guard.Store          // remote is nil if there is none
	surroundings             question.Surroundings // nil unless commands are traced
	narrator                 *narrate.Narrator     // nil if no one listens
	tables                   *lastresult.Folder
	noteUntracked            func() // nil if there is nothing new to note

	counts counters
	// A process gives one warning of each sort, however often the trouble recurs.
	warnedLocal, warnedRemote, warnedRemoteDamage, warnedEncoding, warnedSize sync.Once
	closed                                                                    sync.Once
}

// Open prepares a cache for the tree at root. It writes nothing. Trouble with
// the state folder is never an error here or later, only a warning.
func Open(ctx context.Context, root string, opts Options) (*Cache, error) {
	if opts.Name == "" {
		return nil, errors.New("cache: Options.Name is empty: name the program")
	}
	c := &Cache{opts: opts.withDefaults()}
	rules, err := declare(opts)
	if err != nil {
		return nil, err
	}
	c.rules.Store(rules)
	if c.index, err = settle.Open(root, opts.Settle); err != nil {
		return nil, err
	}
	scanner := inner.Of(c.index)
	c.fsys, c.root = scanner.Disk, scanner.Root
	if opts.Settle.NoState {
		c.disabled = "turned off"
	} else {
		c.openStores()
		c.refuseCommitted()
		c.identifyCode(ctx)
	}
	if opts.Facts != nil {
		c.startFacts(ctx)
	}
	return c, nil
}

func (c *Cache) openStores() {
	location := inner.Of(c.index).Location
	c.storeFolder = location.Private(statefile.StoreFolder)
	c.indexFolder = location.OwnFolder()
	c.owner = strings.TrimPrefix(location.Own, location.Shared)

	// Tables lie beside the store, where a collection reaches those of every root.
	c.tables = &lastresult.Folder{Files: location.Private(statefile.TablesFolder), Warn: func(err error) { c.warnLocal(c.tables.Files, err) }}
	c.dir = evict.NewStore(c.storeFolder)
	c.local = guard.New(c.dir, guard.Options{Failed: func(err error) { c.warnLocal(c.storeFolder, err) }})
	if c.opts.Remote != nil {
		c.remote = guard.New(c.opts.Remote, guard.Options{
			Failed:    func(err error) { c.warn(&c.warnedRemote, fmt.Errorf("going on without the remote cache: %w", err)) },
			MayHang:   c.opts.Settle.Workers != 1,
			MaxResult: max(c.opts.MaxSize, defaultMaxSize),
			Progress:  c.opts.Progress,
		})
	}
}

// refuseCommitted turns the cache off if git tracks stored results.
func (c *Cache) refuseCommitted() {
	var name string
	if name, c.noteUntracked = committed.Find(c.root, c.storeFolder, c.tables.Files); name != "" {
		c.disabled = "git tracks " + name
		c.warn(&c.warnedLocal, fmt.Errorf("cache: off, since git tracks files in %s, and results that came with a clone "+
			"are not believed: delete that folder, and commit its removal", name))
	}
}

// startFacts tells of an empty store if the store cannot be read.
func (c *Cache) startFacts(ctx context.Context) {
	opts := narrate.Options{Name: c.opts.Name, Version: c.opts.Version, Workers: c.opts.waitingWorkers(), MaxAge: c.opts.MaxAge, Now: c.now}
	if c.enabled() {
		opts.Store = c.dir
	}
	var err error
	if c.narrator, err = narrate.Start(ctx, c.opts.Facts, opts); ctx.Err() == nil {
		c.warnLocal(c.storeFolder, err)
	}
}

func (c *Cache) warn(once *sync.Once, err error) {
	if c.opts.Settle.Warn != nil {
		once.Do(func() { c.opts.Settle.Warn(err) })
	}
}

// warnLocal does nothing for a nil error.
func (c *Cache) warnLocal(folder *statefile.Folder, err error) {
	if err != nil {
		c.warn(&c.warnedLocal, fmt.Errorf("cache: %w; results are not affected; if this persists, delete %s", err, folder.Path()))
	}
}

func (c *Cache) enabled() bool { return c.disabled == "" }

func (c *Cache) now() time.Time { return c.fsys.Clock().Now }

// Index returns the index through which the cache reads the tree.
func (c *Cache) Index() *settle.Index { return c.index }

// OpenPart streams a part of a result. Damage shows as an error, at the latest
// in place of the end.
func (c *Cache) OpenPart(ctx context.Context, part Part) (io.ReadCloser, error) {
	if !c.enabled() {
		return nil, store.ErrNotFound
	}
	content, err := c.local.OpenBlob(ctx, part.Blob)
	if err == nil {
		c.narrator.RestoredPart(part.result, part.Name, part.Blob)
	}
	return content, err
}

// Close saves what was learned, trims the store when that is due, and ends the
// fact stream. After a run of nothing but hits it writes nothing, unless git's
// index has changed. Failing to save is a warning, so the error is only that of
// Options.Facts.
func (c *Cache) Close() (err error) {
	c.closed.Do(func() {
		saved := true
		if c.enabled() {
			saved = c.saveState()
			if c.noteUntracked != nil {
				c.noteUntracked()
			}
			c.trimIfDue()
		}
		err = c.narrator.Stop(saved)
	})
	return err
}

// saveState writes the index and the tables side by side.
func (c *Cache) saveState() (ok bool) {
	parallel.Do(c.opts.workers(), 2, func(i int) {
		if i == 0 {
			ok = c.saveTables()
		} else {
			c.warnLocal(c.indexFolder, c.index.Save())
		}
	})
	_, writesFailed := c.local.GivenUp()
	return ok && !writesFailed
}

func (c *Cache) saveTables() (ok bool) {
	var failures error
	for _, rule := range c.rules.Load().byName {
		if rule.table != nil {
			written, err := rule.table.Save()
			c.local.Written.Add(written)
			failures = errors.Join(failures, err)
		}
	}
	c.warnLocal(c.tables.Files, failures)
	return failures == nil
}
