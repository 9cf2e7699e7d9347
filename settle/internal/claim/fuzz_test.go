package claim

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/statefile"
)

// Whatever a live run has declared and written is met whole.
func FuzzRival(f *testing.F) {
	f.Add([]byte(`{"Globs":["out"],"Except":["out/log"]}`), "")
	f.Add([]byte(`{"Traced":true}`), "/root/a\x00/root/cut sho")
	folder := statefile.NewFolder(disk.Native(), filepath.ToSlash(f.TempDir()))
	f.Fuzz(func(t *testing.T, declaration []byte, journal string) {
		theirs, ours := Open(folder), Open(folder)
		defer theirs.Close()
		defer ours.Close()
		rival := theirs.Stake(Declaration{Traced: true}, nil)
		if folder.WriteBytes(rival.Name, claimFormat, declaration) != nil || os.WriteFile(rival.Journal(), []byte(journal), 0o600) != nil {
			t.Fatal("cannot write the rival's files")
		}
		claim := ours.Stake(Declaration{}, nil)
		met := claim.Others()
		var want Declaration
		if json.Unmarshal(declaration, &want) != nil {
			return
		}
		if len(met) != 1 {
			t.Fatalf("met %+v", met)
		}
		everywhere := want.Traced && slices.Equal(met[0].Globs, []string{"."}) // where there are no hard links
		if !everywhere && (!slices.Equal(met[0].Globs, want.Globs) || want.Traced && strings.Join(met[0].Written, "\x00") != journal) {
			t.Errorf("met %+v", met)
		}
	})
}
