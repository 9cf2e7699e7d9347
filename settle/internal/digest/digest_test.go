package digest

import (
	"bytes"
	"math/rand/v2"
	"sync/atomic"
	"testing"
)

func TestAFileHashesAsItsBytesWhateverSizeItClaimed(t *testing.T) {
	data := make([]byte, 3*pieceSize+groupSize+1)
	rand.NewChaCha8([32]byte{}).Read(data)
	for _, size := range []int{0, 1, bufferSize, bufferSize + 1, parallelFrom, parallelFrom + 1, 3 * pieceSize, len(data)} {
		for _, algorithm := range []Algorithm{SHA256, BLAKE3} {
			want := algorithm.Sum(data[:size])
			for _, claimed := range []int{size, size - 1, size + 1} {
				var read atomic.Int64
				got, err := algorithm.File(t.Context(), bytes.NewReader(data[:size]), int64(claimed), 3, func(n int) { read.Add(int64(n)) })
				if err != nil || got != want || read.Load() < int64(size) {
					t.Errorf("algorithm %d, %d bytes claiming %d: wrong digest after %d bytes, or %v", algorithm, size, claimed, read.Load(), err)
				}
			}
		}
	}
}
