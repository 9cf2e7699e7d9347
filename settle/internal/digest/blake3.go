package digest

import (
	"context"
	"errors"
	"io"
	"math/bits"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"lukechampine.com/blake3/guts"
)

// BLAKE3 is a binary tree over 1 KiB chunks, so aligned pieces of one file can
// be read and hashed side by side. The library's own Hasher shares out only the
// hashing of each write, which leaves every core but one idle during a read.
const (
	groupSize    = guts.MaxSIMD * guts.ChunkSize // what the library hashes in one call
	pieceSize    = 16 * bufferSize
	parallelFrom = 2 * pieceSize
)

type chainingValue = [8]uint32

var errResized = errors.New("the file changed size")

// blake3Parallel reports false if the file turns out not to have the given size.
func blake3Parallel(ctx context.Context, file io.ReaderAt, size int64, workers int, progress func(int)) ([32]byte, bool, error) {
	pieces := make([]chainingValue, (size+pieceSize-1)/pieceSize)
	var next atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range min(workers, len(pieces)) {
		group.Go(func() (err error) {
			buf := buffers.Get().(*[bufferSize]byte)
			defer buffers.Put(buf)
			for i := next.Add(1) - 1; i < int64(len(pieces)) && err == nil; i = next.Add(1) - 1 {
				start, end := i*pieceSize, min((i+1)*pieceSize, size)
				if pieces[i], err = hashPiece(file, start, end, buf); err == nil {
					progress(int(end - start))
					err = ctx.Err()
				}
			}
			return err
		})
	}
	if err := group.Wait(); err != nil && err != errResized {
		return [32]byte{}, false, err
	} else if n, _ := file.ReadAt(make([]byte, 1), size); n > 0 || err == errResized {
		return [32]byte{}, false, nil
	}
	root := parentOf(pieces)
	root.Flags |= guts.FlagRoot
	out := guts.WordsToBytes(guts.CompressNode(root))
	return [32]byte(out[:32]), true, nil
}

func hashPiece(file io.ReaderAt, start, end int64, buf *[bufferSize]byte) (chainingValue, error) {
	whole := end-start == pieceSize
	subtrees := make([]chainingValue, 0, 2*pieceSize/groupSize)
	for start < end {
		data := buf[:min(end-start, bufferSize)]
		if n, err := file.ReadAt(data, start); n < len(data) {
			if err == io.EOF {
				err = errResized
			}
			return chainingValue{}, err
		}
		for len(data) > 0 {
			n := min(len(data), groupSize)
			node := guts.CompressSlice(data[:n], &guts.IV, uint64(start/guts.ChunkSize), 0)
			if whole { // leave the group's two halves for merge, which joins 16 at a time
				subtrees = append(subtrees, chainingValue(node.Block[:8]), chainingValue(node.Block[8:]))
			} else {
				subtrees = append(subtrees, guts.ChainingValue(node))
			}
			data, start = data[n:], start+int64(n)
		}
	}
	return merge(subtrees), nil
}

// merge returns the chaining value of a run of subtrees, all but the last of one size.
func merge(subtrees []chainingValue) chainingValue {
	if len(subtrees) == 1 {
		return subtrees[0]
	}
	return guts.ChainingValue(parentOf(subtrees))
}

func parentOf(subtrees []chainingValue) guts.Node {
	if bits.OnesCount(uint(len(subtrees))) == 1 {
		return guts.MergeEigentree(subtrees, &guts.IV, 0)
	}
	left := 1 << (bits.Len(uint(len(subtrees))) - 1)
	return guts.ParentNode(merge(subtrees[:left]), merge(subtrees[left:]), &guts.IV, 0)
}
