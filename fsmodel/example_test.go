package fsmodel_test

import (
	"context"
	"fmt"

	"github.com/spf13/afero"

	"github.com/fsclock/fsclock/fsmodel"
)

func ExampleFS_Tick() {
	fsys := fsmodel.New(fsmodel.NTFS)
	edit := func(text string) {
		afero.WriteFile(fsys, "/a.txt", []byte(text), 0o644)
		info, _ := fsys.Stat("/a.txt")
		fmt.Println(text, info.ModTime().Format("05.0000000"))
	}
	edit("one")
	edit("two")
	fsys.Tick()
	edit("six")
	// Output:
	// one 00.1234567
	// two 00.1234567
	// six 00.1390817
}

func ExampleCheck() {
	// This cache never looks at its input again.
	forgetful := func(fsys afero.Fs, _ fsmodel.Clock) (string, error) {
		if saved, err := afero.ReadFile(fsys, "/cache"); err == nil {
			return string(saved), nil
		}
		content, err := afero.ReadFile(fsys, "/work/a.txt")
		if err != nil {
			return "", err
		}
		return string(content), afero.WriteFile(fsys, "/cache", content, 0o644)
	}
	result := fsmodel.Check(context.Background(), forgetful, fsmodel.Config{})
	fmt.Println(result.Verdict, result.Counterexample.Schedule.Events)
	// Output: stale [write /work/a.txt before run 2]
}
