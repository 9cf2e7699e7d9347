//go:build linux && (amd64 || arm64)

package trace

import (
	"bytes"
	"encoding/binary"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/fsclock/fsclock/settle/trace/internal/wire"
)

func isWholeReport(t testing.TB, body []byte) bool {
	message, err := wire.Receive(bytes.NewReader(append(binary.LittleEndian.AppendUint64(nil, uint64(len(body))), body...)))
	check(t, err)
	decode(message)
	return message.Whole()
}

func sampleReport(t testing.TB, sum string) []byte {
	var w wire.Writer
	for _, field := range []any{
		0o022, 1, 3, "/log", unix.S_IFREG, 1, unix.O_RDWR, 0, // the umask, and one descriptor
		0, 0, 1, // the status, no survivor, and room for one path
		1, "/a", wire.Read, 0, 0, sum, unix.S_IFREG, 1, 2, 3, 4, 5, 1, 0, 0, "", 0, 1, "entry", 0, 0, 0, // one path
		1, "/bin/sh", "sh", 0, // one program
		1, wire.GapSocket, "/socket", 0, // one gap
	} {
		if text, ok := field.(string); ok {
			w.Text(text)
		} else {
			w.Int(int64(field.(int)))
		}
	}
	var stream bytes.Buffer
	check(t, w.Send(&stream))
	return stream.Bytes()[8:]
}

// The gaps come last, so a report that is cut short would look like a better one.
func FuzzReport(f *testing.F) {
	sample := sampleReport(f, strings.Repeat("s", 32))
	if !isWholeReport(f, sample) {
		f.Fatal("the sample is no report")
	}
	f.Add(sample, uint(1))
	f.Add(sampleReport(f, "short"), uint(0))
	f.Fuzz(func(t *testing.T, body []byte, cut uint) {
		if isWholeReport(t, body) && isWholeReport(t, body[:len(body)-1-int(cut%uint(len(body)))]) {
			t.Error("a part of a report passes for a whole one")
		}
	})
}
