package runner

import (
	"bytes"
	"context"
	"crypto/sha256"

	"github.com/fsclock/fsclock/cmd/internal/outputs"
	"github.com/fsclock/fsclock/cmd/internal/spool"
	"github.com/fsclock/fsclock/settle/cache"
)

// verify compares a run with the result that would have been replayed. Streams
// often hold timings, so a difference there is reported but does not fail.
func (r *Runner) verify(ctx context.Context, ran cache.Result[result], run *execution) (agrees bool) {
	stored := ran.Previous
	if stored == nil {
		r.sayOnce("verify: %sno stored result to compare with", run.label())
		return true
	}
	if stored.Value.code != ran.Value.code {
		r.say("verify: %sthe exit code is %d, but %d was stored", run.label(), ran.Value.code, stored.Value.code)
		return false
	}
	if !run.deservesStoring() || run.obstacle != nil {
		return true // its outputs were not collected, and the reason has been given
	}
	differing := outputs.Differing(stored.Value.outputs, ran.Value.outputs)
	for _, path := range differing {
		r.say("verify: %soutput %s differs from the stored one", run.label(), path)
	}
	r.compareStreams(ctx, *stored, run)
	return len(differing) == 0
}

func (r *Runner) compareStreams(ctx context.Context, stored cache.Result[result], run *execution) {
	streams, err := r.fetchStreams(ctx, stored)
	if err != nil {
		r.say("verify: %scannot read the stored streams: %v", run.label(), err)
		return
	}
	if streams != nil {
		defer streams.Discard()
	}
	before, after := streamDigests(stored.Value, streams), streamDigests(result{}, run.streams)
	for i, name := range []string{"stdout", "stderr"} {
		if !bytes.Equal(before[i], after[i]) {
			r.say("verify: %s%s differs from the stored one", run.label(), name)
		}
	}
}

func streamDigests(value result, streams *spool.Spool) [2][]byte {
	stdout, stderr := sha256.New(), sha256.New()
	play(value, streams, stdout, stderr) // a failure shows as a difference
	return [2][]byte{stdout.Sum(nil), stderr.Sum(nil)}
}
