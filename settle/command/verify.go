package command

import (
	"cmp"
	"context"
	"crypto/sha256"

	"github.com/fsclock/fsclock/settle/cache"
	"github.com/fsclock/fsclock/settle/internal/effect"
	"github.com/fsclock/fsclock/settle/internal/spool"
)

// Verification compares a run with the result that would have been replayed.
type Verification struct {
	StoredExitCode int
	// Outputs lists the paths that differ. It is empty if this run's were not collected.
	Outputs []string
	// Streams lists which of "stdout" and "stderr" differ. They often hold timings.
	Streams []string
	// Err says why the stored streams could not be compared.
	Err error
}

func (s *Session) verify(ctx context.Context, ran cache.Result[result]) *Verification {
	stored, run := ran.Previous, ran.Value.execution
	v := &Verification{StoredExitCode: int(stored.Value.code)}
	if stored.Value.code != ran.Value.code || !run.deservesStoring() || run.obstacle != nil {
		return v
	}
	v.Outputs = effect.Differing(cmp.Or(stored.Value.details, new(details)).outputs, ran.Value.outputs)
	streams, err := s.fetchStreams(ctx, *stored)
	if v.Err = err; err != nil {
		return v
	}
	if streams != nil {
		defer streams.Discard()
	}
	before, after := streamDigests(stored.Value, streams), streamDigests(result{}, ran.Value.spooled)
	for i, name := range []string{"stdout", "stderr"} {
		if before[i] != after[i] {
			v.Streams = append(v.Streams, name)
		}
	}
	return v
}

func streamDigests(value result, streams *spool.Spool) [2]string {
	stdout, stderr := sha256.New(), sha256.New()
	play(value, streams, stdout, stderr) // a failure shows as a difference
	return [2]string{string(stdout.Sum(nil)), string(stderr.Sum(nil))}
}
