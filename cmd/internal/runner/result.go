package runner

import (
	"encoding/binary"
	"math"

	"github.com/fsclock/fsclock/cmd/internal/outputs"
	"github.com/fsclock/fsclock/cmd/internal/wire"
)

const (
	// Version is in every key in place of settle's own digest, so that machines
	// with different builds share results. Raise it when their form or meaning changes.
	Version = "1"
	// inlineLimit is the longest transcript that is kept in the result itself,
	// where a hit finds it without opening a file.
	inlineLimit = 4 << 10
	// streamsPart names a longer one. No output can have this name.
	streamsPart = "/streams"
)

// result is what the cache keeps of one run of a command.
type result struct {
	code    uint32
	streams string // the transcript, unless it is a part
	outputs []outputs.File
	// unmatched holds the -i globs that selected nothing, so that a hit can say so too.
	unmatched []string
}

func (r result) MarshalBinary() ([]byte, error) {
	data := binary.AppendUvarint(nil, uint64(r.code))
	data = wire.AppendString(data, r.streams)
	data = outputs.Append(data, r.outputs)
	data = binary.AppendUvarint(data, uint64(len(r.unmatched)))
	for _, glob := range r.unmatched {
		data = wire.AppendString(data, glob)
	}
	return data, nil
}

func (r *result) UnmarshalBinary(data []byte) error {
	reader := wire.NewReader(data)
	*r = result{code: uint32(reader.Uint(math.MaxUint32)), streams: reader.String(), outputs: outputs.Read(reader)}
	for range reader.Count(1) {
		r.unmatched = append(r.unmatched, reader.String())
	}
	return reader.End()
}
