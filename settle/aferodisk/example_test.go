package aferodisk_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"syscall"

	"github.com/spf13/afero"

	"github.com/fsclock/fsclock/fsmodel"
	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/aferodisk"
)

// naive caches one file, in upper case, under its size and mtime.
func naive(fsys afero.Fs, _ fsmodel.Clock) (string, error) {
	file, err := fsys.Open("/work/a.txt")
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	return cached(fsys, file, fmt.Sprint(info.Size(), info.ModTime()), true)
}

// cached returns the result saved under key, or else reads the file.
func cached(fsys afero.Fs, file io.Reader, key string, save bool) (string, error) {
	saved, _ := afero.ReadFile(fsys, "/cache")
	if result, found := strings.CutPrefix(string(saved), key+"\n"); found {
		return result, nil
	}
	content, err := io.ReadAll(file)
	result := strings.ToUpper(string(content))
	if err != nil || !save {
		return result, err
	}
	return result, afero.WriteFile(fsys, "/cache", []byte(key+"\n"+result), 0o644)
}

// fixed is naive with its key taken from settle.
func fixed(fsys afero.Fs, _ fsmodel.Clock) (string, error) {
	file, err := fsys.OpenFile("/work/a.txt", os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	stamper := settle.Stamper{Disk: aferodisk.New(fsys)}
	stamp, verdict, err := stamper.Stamp(file)
	if err != nil {
		return "", err
	}
	return cached(fsys, file, fmt.Sprint(stamp), verdict.Settled())
}

func Example_counterexample() {
	result := fsmodel.Check(context.Background(), naive, fsmodel.Config{
		Profile: fsmodel.NTFS,
		Files:   []string{"/work/a.txt"},
		Actions: fsmodel.OrdinaryActions(),
	})
	fmt.Println(result.Verdict)
	fmt.Print(result.Counterexample)
	// Output:
	// stale
	// inputs fresh
	// run 1
	//     1 open /work/a.txt
	//     2 stat /work/a.txt
	//     3 open /cache
	//     4 read /work/a.txt
	//     5 read /work/a.txt
	//     6 create /cache
	//     7 write /cache
	//     8 close /cache
	//     9 close /work/a.txt
	// end
	// > write /work/a.txt
	// check
	// # with its state: "A1"
	// # with none:      "A2"
}

func Example_fix() {
	result := fsmodel.Check(context.Background(), fixed, fsmodel.Config{
		Profile: fsmodel.NTFS,
		Files:   []string{"/work/a.txt"},
		Bounds:  fsmodel.Bounds{Runs: 1, Edits: 1, Ticks: 1, Crashes: 1},
	})
	fmt.Println(result.Verdict, result.Reused > 0)
	// Output: pass true
}

func ExampleNew() {
	fsys := fsmodel.New(fsmodel.Linux250Hz)
	afero.WriteFile(fsys, "/a.txt", []byte("text"), 0o644)
	index, err := settle.Open("/", settle.Options{Disk: aferodisk.New(fsys)})
	if err != nil {
		log.Fatal(err)
	}
	for range 3 {
		if _, err := index.Scan(context.Background(), settle.Selection{}); err != nil {
			log.Fatal(err)
		}
		fmt.Println("reused", index.Stats().Reused)
		fsys.Tick()
	}
	// Output:
	// reused 0
	// reused 0
	// reused 1
}
