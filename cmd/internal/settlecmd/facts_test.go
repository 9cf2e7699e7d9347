package settlecmd_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/fsclock/fsclock/cmd/internal/settlecmd"
)

func TestFactsReadsAStreamAsWindowsSavesIt(t *testing.T) {
	const stream = `{"seq":1,"kind":"result","id":1,"field":"é.md"}` + "\r\n\r\n" + `{"seq":2,"kind":"engine.stop","clean":true}`
	for _, saved := range []encoding.Encoding{unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)} {
		root := t.TempDir()
		data, err := saved.NewEncoder().Bytes([]byte(stream))
		if err == nil {
			err = os.WriteFile(filepath.Join(root, "facts.jsonl"), data, 0o666)
		}
		if err != nil {
			t.Fatal(err)
		}
		var stdout, stderr bytes.Buffer
		status := settlecmd.Execute(t.Context(), []string{"-C", root, "facts", "--json", "facts.jsonl"}, &stdout, &stderr, nil)
		if status != 0 || stderr.Len() > 0 || !bytes.Contains(stdout.Bytes(), []byte(`"field":"é.md"`)) {
			t.Errorf("%v: status %d\n%s%s", saved, status, &stdout, &stderr)
		}
	}
}
