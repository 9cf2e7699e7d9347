package runner

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/fsclock/fsclock/cmd/internal/outputs"
	"github.com/fsclock/fsclock/cmd/internal/spool"
	"github.com/fsclock/fsclock/cmd/internal/transcript"
	"github.com/fsclock/fsclock/settle/cache"
	"github.com/fsclock/fsclock/settle/store"
)

// accept readies a stored result for showing, and restores its outputs. On an
// error nothing has been printed yet, and the command runs instead.
func (r *Runner) accept(ctx context.Context, stored cache.Result[result]) error {
	plan, err := r.plan(ctx, stored)
	if err != nil {
		return err
	}
	var hit note
	if hit.streams, err = r.fetchStreams(ctx, stored); err != nil {
		return err
	}
	hit.written, hit.removed = plan.Steps()
	// The ledger knows the outputs of the last result already, so a plain hit need not load it.
	if hit.written+hit.removed > 0 || stored.Origin != cache.FromTable {
		parts := stored.Parts // capturing all of stored would cost every hit an allocation
		err = plan.Restore(func(file outputs.File) (io.ReadCloser, error) {
			part, found := findPart(parts, file.Path)
			if !found || part.Blob != blobOf(file) {
				return nil, errors.New("the result lacks its content")
			}
			return r.cache.OpenPart(ctx, part)
		})
	}
	if hit != (note{}) {
		r.notes.set(stored.Subject, hit)
	}
	return err
}

func (r *Runner) plan(ctx context.Context, stored cache.Result[result]) (none outputs.Plan, err error) {
	if stored.Value.code != 0 && !r.CacheFailures {
		return none, errors.New("the stored run failed, and --cache-failures is not set")
	}
	files := stored.Value.outputs
	if len(r.Outputs) == 0 && r.Depfile == "" && len(files) == 0 {
		return none, nil
	}
	// A file that a formatter left alone has just been checked as an input.
	inPlace := r.Depfile == "" && len(r.Outputs) == 1 && r.Outputs[0] == placeholder
	if inPlace && len(files) == 1 && files[0].Kept && files[0].Path == stored.Subject {
		return none, nil
	}
	return r.outputsOf(stored.Subject).Plan(ctx, files)
}

// fetchStreams checks the whole transcript, so that a replay never stops half-way.
// It returns nil for one that is in the result itself.
func (r *Runner) fetchStreams(ctx context.Context, stored cache.Result[result]) (*spool.Spool, error) {
	part, found := findPart(stored.Parts, streamsPart)
	if !found {
		return nil, play(stored.Value, nil, io.Discard, io.Discard)
	}
	content, err := r.cache.OpenPart(ctx, part)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	streams := r.spools.New()
	err = transcript.Play(io.TeeReader(content, whileOnDisk{streams}), part.Blob.Size, io.Discard, io.Discard)
	if err = errors.Join(err, streams.Err()); err != nil {
		streams.Discard()
		return nil, err
	}
	return streams, nil
}

// play shows the spooled transcript, or else the result's own.
func play(value result, streams *spool.Spool, stdout, stderr io.Writer) error {
	switch {
	case streams != nil:
		return transcript.Play(streams.Reader(), streams.Size(), stdout, stderr)
	case value.streams == "":
		return nil
	}
	return transcript.Play(strings.NewReader(value.streams), int64(len(value.streams)), stdout, stderr)
}

// findPart relies on the cache's keeping parts sorted by name.
func findPart(parts []cache.Part, name string) (cache.Part, bool) {
	i, found := slices.BinarySearchFunc(parts, name, func(part cache.Part, name string) int {
		return strings.Compare(part.Name, name)
	})
	if !found {
		return cache.Part{}, false
	}
	return parts[i], true
}

func blobOf(file outputs.File) store.Blob {
	return store.Blob{Sum: store.Sum(file.Digest), Size: file.Size}
}
