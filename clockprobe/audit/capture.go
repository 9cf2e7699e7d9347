package audit

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"sync"
	"time"
)

const (
	// maxOutput bounds what is kept of each of a command's streams.
	maxOutput = 16 << 20
	// daemonDelay is the wait for a pipe to close, since a daemon that the tool leaves running may hold it open.
	daemonDelay = 250 * time.Millisecond
)

// capture keeps what is written to a new pipe, for end to return. End may be called again.
//
// The daemonDelay begins only when a mark, which end writes, has come through. On a busy
// machine a timer alone would cut the tool's own output short, and that would look stale.
func capture() (in *os.File, end func() (string, error), err error) {
	out, in, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	var data []byte
	var reader sync.WaitGroup
	mark := []byte(rand.Text())
	reader.Go(func() {
		defer out.Close()
		for chunk := make([]byte, 32<<10); len(data) <= maxOutput; {
			n, err := out.Read(chunk)
			if err != nil {
				return
			}
			data = append(data, chunk[:n]...)
			if bytes.Contains(data[max(0, len(data)-n-len(mark)):], mark) {
				time.AfterFunc(daemonDelay, func() { out.Close() })
			}
		}
	})
	return in, sync.OnceValues(func() (string, error) {
		_, _ = in.Write(mark) // it fails only if the reader has given up
		in.Close()
		if reader.Wait(); len(data) > maxOutput {
			return "", fmt.Errorf("printed more than %d MiB", maxOutput>>20)
		}
		return string(bytes.Replace(data, mark, nil, 1)), nil
	}), nil
}
