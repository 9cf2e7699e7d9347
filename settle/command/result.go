package command

import (
	"bytes"
	"encoding/binary"
	"math"
	"time"

	"github.com/fsclock/fsclock/settle/internal/effect"
	"github.com/fsclock/fsclock/settle/internal/outputs"
	"github.com/fsclock/fsclock/settle/internal/spool"
	"github.com/fsclock/fsclock/settle/internal/wire"
)

const (
	// version is in every key in place of settle's own digest, so that machines
	// with different builds share results. Raise it when their form or meaning changes.
	version = "4"
	// inlineLimit is the longest transcript that is kept in the result itself,
	// where a hit finds it without opening a file.
	inlineLimit = 4 << 10
	// streamsPart names a longer one. No output can have this name.
	streamsPart = "/streams"
)

// result is one run of a command.
type result struct {
	code    uint32
	streams string // the transcript, unless it is a part
	took    time.Duration
	// An open pipe on stdin was closed, empty, while the command ran; or the command ended without it.
	stdinEnded, stdinIgnored bool
	printed                  bool // of a batch, whose output is not kept
	// details is nil for most tasks of a linter, so that their hits allocate nothing.
	*details
}

type details struct {
	outputs effect.Record
	// unmatched holds the declarations that selected nothing, so that a hit can say so too.
	unmatched []string
	tied      bool // it holds the root's path

	// The rest is not stored. It is what this process did with the result.
	execution        *execution    // nil for a hit
	spooled          *spool.Spool  // the transcript, if it is to be played from here
	planned          *outputs.Plan // when it was found to fit
	written, removed int
	long             bool // the transcript is a part
}

func (r result) MarshalBinary() ([]byte, error) {
	data := wire.AppendString(binary.AppendUvarint(nil, uint64(r.code)), r.streams)
	d := r.details
	detailed := d != nil && (len(d.outputs.After)+len(d.outputs.Replaced)+len(d.unmatched)+len(d.outputs.Leftovers) > 0 || d.outputs.Basis != effect.Fresh || d.tied || d.long)
	data = wire.AppendFlags(data, detailed, detailed && d.tied, r.took > 0, r.stdinEnded, r.stdinIgnored, r.printed)
	if r.took > 0 {
		data = binary.AppendUvarint(data, uint64(r.took.Milliseconds()))
	}
	if !detailed {
		return data, nil
	}
	data = binary.AppendUvarint(r.outputs.Append(data), uint64(len(r.unmatched)))
	for _, declaration := range r.unmatched {
		data = wire.AppendString(data, declaration)
	}
	return data, nil
}

func (r *result) UnmarshalBinary(data []byte) error {
	reader := wire.NewReader(data)
	*r = result{code: uint32(reader.Uint(math.MaxUint32)), streams: reader.String()}
	var detailed, tied, timed bool
	if reader.Flags(&detailed, &tied, &timed, &r.stdinEnded, &r.stdinIgnored, &r.printed); timed {
		r.took = time.Duration(reader.Uint(math.MaxUint32)) * time.Millisecond
	}
	if detailed {
		r.details = &details{outputs: effect.ReadRecord(reader), tied: tied, long: r.streams == ""}
		for range reader.Count(1) {
			r.unmatched = append(r.unmatched, reader.String())
		}
	}
	return reader.End()
}

// Equal compares what is stored, but for what hangs on timing.
func (r result) Equal(other result) bool {
	r.took, r.stdinEnded, r.stdinIgnored = other.took, other.stdinEnded, other.stdinIgnored
	one, _ := r.MarshalBinary()
	two, _ := other.MarshalBinary()
	return bytes.Equal(one, two)
}
