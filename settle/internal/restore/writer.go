// Package restore owns every change that settle makes among a command's outputs: it
// takes the steps that package outputs has planned, and removes files for a clean.
// It stages, builds, links and stamps files, and enters each in the ledger.
//
// Each file is looked at again just before it is replaced or removed. On any doubt
// the restore fails, and the caller runs the command. Only a save between that
// look and the rename can be lost, as it would be under the command itself.
package restore

import (
	"context"
	"io/fs"
	"sync/atomic"
	"time"

	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/effect"
	"github.com/fsclock/fsclock/settle/internal/ledger"
)

// Writer changes the files in one root. It is safe for concurrent use.
type Writer struct {
	Disk     disk.FS
	RootPath string
	Ledger   *ledger.Ledger
	// Look describes one path, without following a final symlink.
	Look func(ctx context.Context, path string) (effect.File, error)

	staging staging
	stamped atomic.Pointer[time.Time] // no earlier than the last time that a restore gave
}

// Job is what one restore does. The caller has checked its paths.
type Job struct {
	Record  *effect.Record
	Present []effect.File // as the plan found them
	Remove  []effect.File // children first
	// The steps are taken in this order. Links, hard and symbolic, come late, so
	// that a failed restore leaves none to write through. Stamps only set a time.
	Files, Folders, Links, Stamps []Step

	Source Source
	// TitleOver is the command's title to what it writes in place of a file. Goroutines share it.
	TitleOver func(old *effect.File) ledger.Title
	// For is entered in the ledger with each path.
	For ledger.Subject
}

// Step puts a file where Old is, or where nothing is if Old is nil.
type Step struct {
	effect.File
	Old *effect.File

	// These say how far it has got.
	aside  *site       // the folder with which it will land
	got    fs.FileMode // its real permissions
	placed bool
}
