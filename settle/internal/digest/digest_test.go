package digest

import (
	"bytes"
	"math/rand/v2"
	"sync/atomic"
	"testing"
)

func TestAFileHashesAsItsBytesWhateverSizeItClaimed(t *testing.T) {
	data := make([]byte, 2*largeFile+1)
	rand.NewChaCha8([32]byte{}).Read(data)
	for _, size := range []int{0, 1, bufferSize, bufferSize + 1, largeFile, largeFile + 1, len(data)} {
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

func TestAWriterHashesLongAndShortInputsInTurn(t *testing.T) {
	for _, algorithm := range []Algorithm{SHA256, BLAKE3} {
		w := Writer{Algorithm: algorithm}
		for _, lines := range []int{3, bufferSize + 1, 0, 3} {
			var all []byte
			for i := range lines {
				all, w.Buffer = append(all, byte(i), 1), append(w.Buffer, byte(i), 1)
				w.Drain()
			}
			if held := cap(w.Buffer); w.Sum() != algorithm.Sum(all) || held > bufferSize {
				t.Errorf("algorithm %d is wrong for %d lines, or holds %d bytes", algorithm, lines, held)
			}
		}
	}
}
