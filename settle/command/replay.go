package command

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"runtime"
	"slices"
	"strings"

	"github.com/fsclock/fsclock/settle/cache"
	"github.com/fsclock/fsclock/settle/internal/backstage"
	"github.com/fsclock/fsclock/settle/internal/effect"
	"github.com/fsclock/fsclock/settle/internal/outputs"
	"github.com/fsclock/fsclock/settle/internal/spool"
	"github.com/fsclock/fsclock/settle/internal/transcript"
	"github.com/fsclock/fsclock/settle/store"
)

func (s *Session) fits(ctx context.Context, stored cache.Result[result]) error {
	plan, err := s.plan(ctx, stored)
	if err == nil && stored.Value.details != nil && !s.command.perFile() { // Each may accept it much later
		stored.Value.planned = new(plan)
	}
	return err
}

// accept readies a stored result for showing, and restores its outputs. On an
// error nothing has been printed yet, and the command runs instead.
func (s *Session) accept(ctx context.Context, stored cache.Result[result]) error {
	var plan outputs.Plan
	var err error
	if d := stored.Value.details; d != nil && d.planned != nil {
		plan, d.planned = *d.planned, nil
	} else if plan, err = s.plan(ctx, stored); err != nil {
		return err
	}
	streams, err := s.fetchStreams(ctx, stored)
	if err != nil || stored.Value.details == nil {
		return err
	}
	if !plan.Idle() {
		err = s.restore(ctx, plan, stored.Key(), stored.Parts)
	}
	if stored.Value.spooled = streams; err != nil && streams != nil {
		streams.Discard()
	}
	return err
}

// restore takes blobs unchecked and from one open folder, since Restore checks what it writes.
func (s *Session) restore(ctx context.Context, plan outputs.Plan, key store.Key, parts []cache.Part) error {
	stage := backstage.OfCache(s.cache)
	blobs, unopened := stage.OpenBlobs()
	if unopened == nil { // a plan may need none
		defer blobs.Close()
	}
	workers := cmp.Or(s.command.Cache.Settle.Workers, runtime.GOMAXPROCS(0))
	return plan.Restore(ctx, workers, func(file *effect.File) (io.ReadCloser, error) {
		part, found := findPart(parts, file.Path)
		if !found || part.Blob != blobOf(file) {
			return nil, errors.New("the result lacks its content")
		} else if unopened != nil {
			return nil, unopened
		}
		content, err := blobs.Open(part.Blob.Sum)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, store.ErrNotFound
		} else if err == nil {
			stage.Restored(key, part.Name, part.Blob)
		}
		return content, err
	})
}

func (s *Session) plan(ctx context.Context, stored cache.Result[result]) (plan outputs.Plan, err error) {
	c, value := &s.command, stored.Value
	if value.code != 0 && !c.CacheFailures {
		return plan, errors.New("the stored run failed, and --cache-failures is not set")
	}
	if err := s.awaitStdin(value); err != nil || s.tree == nil || c.Batched() {
		return plan, err
	}
	wroteNothing := value.details == nil || len(value.outputs.After)+len(value.outputs.Replaced) == 0 && value.outputs.Leftovers == ""
	if s.tracing != nil && wroteNothing && !c.Clean && (!c.perFile() || !s.tree.HasWritten()) {
		return plan, nil
	}
	if value.details == nil {
		value.details = new(details)
	}
	value.outputs.Traced = s.tracing != nil
	// A file that a formatter left as it was has just been checked as an input.
	files := value.outputs.After
	inPlace := s.tracing == nil && c.Depfile == "" && len(c.Outputs) == 1 && c.Outputs[0] == placeholder
	if inPlace && len(files) == 1 && files[0].Found && (files[0].Kept || !s.tree.Freshen) && files[0].Path == stored.Subject {
		return plan, nil
	}
	plan, err = s.tree.Scope(s.job(stored.Subject).outputs()).Plan(ctx, value.outputs)
	value.written, value.removed = plan.Steps()
	return plan, err
}

// fetchStreams checks the whole transcript, so that a replay never stops half-way.
// It returns nil for one that is in the result itself.
func (s *Session) fetchStreams(ctx context.Context, stored cache.Result[result]) (*spool.Spool, error) {
	part, found := findPart(stored.Parts, streamsPart)
	if !found {
		return nil, play(stored.Value, nil, io.Discard, io.Discard)
	}
	if stored.Value.details == nil {
		return nil, transcript.ErrMalformed
	}
	content, err := s.cache.OpenPart(ctx, part)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	streams := s.spools.New()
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

func blobOf(file *effect.File) store.Blob {
	return store.Blob{Sum: store.Sum(file.Digest), Size: file.Size}
}
