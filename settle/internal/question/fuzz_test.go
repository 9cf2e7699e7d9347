package question

import (
	"reflect"
	"testing"

	"github.com/fsclock/fsclock/settle"
)

func FuzzSelection(f *testing.F) {
	f.Add(Spell(settle.Selection{Paths: []string{"\xff", `"a"`}, Globs: []string{"**"}, Exclude: []string{"out"}, Gitignore: true}, "src"))
	f.Fuzz(func(t *testing.T, spelling string) {
		first, untimed, err := Question{Within: spelling}.selection()
		if err != nil {
			return
		}
		second, again, err := Question{Within: Spell(first, untimed...)}.selection()
		if err != nil || !reflect.DeepEqual(first, second) || !reflect.DeepEqual(untimed, again) {
			t.Errorf("%+v reads back as %+v, %v", first, second, err)
		}
	})
}
