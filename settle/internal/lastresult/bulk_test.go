package lastresult

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/question"
	"github.com/fsclock/fsclock/settle/internal/stored"
)

type hidingNothing struct{ question.Surroundings }

func (hidingNothing) HiddenIn(string) func(string) bool { return nil }

// A row must be kept just when each of its questions, asked alone, has its old answer.
func TestReplayInBulkAgreesWithAskingOneByOne(t *testing.T) {
	folders := []string{".", "a", "a/b", "a.b", "wide"}
	kinds := []question.Kind{question.Content, question.Bytes, question.TimedBytes, question.Stamp, question.Entry}
	kept, dropped := 0, 0
	for seed := range uint64(8) {
		random, root := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
		at := func(name string) string { return filepath.Join(root, name) }
		write := func(name string) error { return os.WriteFile(at(name), fmt.Append(nil, random.Uint32()%10), 0o666) }
		var files []string
		for _, folder := range folders {
			os.Mkdir(at(folder), 0o777)
			for i := 0; i < 4 || folder == "wide" && i < 2*disk.BatchSize+5; i++ {
				files = append(files, disk.Join(folder, fmt.Sprint("f", i)))
				if err := write(files[len(files)-1]); err != nil {
					t.Fatal(err)
				}
			}
		}
		_ = new(settle.Stamper).Wait(t.Context(), at(files[len(files)-1])) // if it fails, nothing settles
		ix, err := settle.Open(root, settle.Options{Workers: 1 + int(seed%3), NoState: true})
		if err != nil {
			t.Fatal(err)
		}
		asker := question.NewAsker(t.Context(), question.Source{Index: ix, Disk: disk.Native(), Workers: 1 + int(seed%3), Surroundings: hidingNothing{}})
		defer asker.Close()

		rows, subjects := map[string]*stored.Result{}, []string{}
		for n := range 200 {
			questions := []question.Question{question.About(kinds[random.IntN(len(kinds))], files[n%len(files)])}
			if n%4 == 0 {
				questions = append(questions, question.NamesIn(folders[random.IntN(len(folders))], nil))
			}
			subjects = append(subjects, fmt.Sprintf("task%03d", n))
			rows[subjects[n]] = new(stored.Result)
			for _, q := range questions {
				rows[subjects[n]].Seen = append(rows[subjects[n]].Seen, asker.Afresh(q).Observation(q))
			}
		}
		for range 6 { // one that fails is one change fewer
			switch file, folder := files[random.IntN(len(files))], folders[1+random.IntN(len(folders)-1)]; random.IntN(6) {
			case 0, 1:
				write(file)
			case 2:
				os.Remove(at(file))
				os.Symlink(at(files[0]), at(file))
			case 3:
				write(folder + "/new")
			case 4:
				os.Chmod(at(folder), 0o700)
			case 5:
				os.Rename(at(folder), at(folder+".moved"))
				os.Symlink(at(folder+".moved"), at(folder))
			}
		}

		table := &Table{files: layers{packInMemory(tableKey{}, layers{}.under(rows))}}
		bulk := table.Replay(asker, subjects, func(*stored.Result) bool { return true })
		for i, subject := range subjects {
			want := !slices.ContainsFunc(rows[subject].Seen, func(was question.Observation) bool {
				isLink := asker.Afresh(question.About(question.LinkKind, was.Name)).Answer == question.LinkKind.Answer(question.State{Kind: settle.Symlink})
				return was.Kind == question.Names && isLink || !asker.Afresh(was.Question).Confirms(was.Answer)
			})
			if bulk.Has(i) != want {
				t.Errorf("seed %d: the row with %v is kept: %t", seed, question.Of(rows[subject].Seen), !want)
			} else if want {
				kept++
			} else {
				dropped++
			}
		}
	}
	if kept == 0 || dropped == 0 {
		t.Errorf("%d rows were kept and %d dropped", kept, dropped)
	}
}
