package cache_test

import (
	"context"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/afero"

	"github.com/fsclock/fsclock/fsmodel"
	"github.com/fsclock/fsclock/internal/effort"
	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/aferodisk"
	"github.com/fsclock/fsclock/settle/cache"
)

var thorough = flag.Bool("thorough", false, "model-check on every profile")

func TestMain(m *testing.M) { effort.RunSearches(m) }

// checked makes a subject of a rule: the whole core, from Open to Close.
func checked(subjects []string, do func(afero.Fs, *cache.Task) (string, error)) fsmodel.Subject {
	return func(fsys afero.Fs, _ fsmodel.Clock) (string, error) {
		ctx := context.Background()
		rule := pure("checked", func(t *cache.Task) (string, error) { return do(fsys, t) })
		c, err := cache.Open(ctx, "/work", cache.Options{
			Name:    "model",
			Version: "1",
			Rules:   []cache.AnyRule{rule},
			Settle:  settle.Options{Disk: aferodisk.New(fsys), Workers: 1},
		})
		if err != nil {
			return "", err
		}
		var output strings.Builder
		for result, err := range rule.Each(ctx, c, subjects) {
			fmt.Fprintln(&output, result.Value, err)
		}
		return output.String(), c.Close()
	}
}

func goRule(_ afero.Fs, t *cache.Task) (string, error) {
	content, err := readSubject(t)
	t.Attach("copy", strings.NewReader(content))
	entries, listErr := fs.ReadDir(t.FS(), "sub")
	return fmt.Sprint(content, err, entries, listErr, t.Exists("sub/b.txt")), nil
}

func readBehindTheBack(fsys afero.Fs) string {
	file, err := fsys.(*fsmodel.FS).OpenEntry("/work/a.txt", true) // it may have become a FIFO
	if err != nil {
		return "unreadable"
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	return fmt.Sprint(string(data), err != nil)
}

func outsideCommand(in cache.Inputs, reported ...string) func(afero.Fs, *cache.Task) (string, error) {
	return func(fsys afero.Fs, t *cache.Task) (output string, err error) {
		err = t.Observe(in, func() ([]string, error) {
			output = readBehindTheBack(fsys)
			return reported, nil
		})
		return output, err
	}
}

func TestModel(t *testing.T) {
	rule := checked([]string{"a.txt"}, goRule)
	file := checked([]string{""}, outsideCommand(cache.Inputs{Files: []string{"a.txt"}}))
	selection := checked([]string{""}, outsideCommand(cache.Inputs{Selections: []settle.Selection{{}}}))
	reported := checked([]string{""}, outsideCommand(cache.Inputs{Reports: true}, "a.txt"))

	oneEdit := fsmodel.Config{Bounds: fsmodel.Bounds{Runs: 1, Edits: 1}}
	overwriting := func(bounds fsmodel.Bounds, more ...fsmodel.Action) fsmodel.Config {
		return fsmodel.Config{Bounds: bounds, Files: []string{"/work/a.txt"}, Actions: append(more, fsmodel.Write)}
	}
	crashes := overwriting(fsmodel.Bounds{Runs: 1, Edits: 1, Crashes: 1}, fsmodel.Kill, fsmodel.Crash, fsmodel.TornCrash)
	twoRuns := overwriting(fsmodel.Bounds{Runs: 2, Edits: 1, Ticks: 1}, fsmodel.Tick)

	profiles := []fsmodel.Profile{fsmodel.Linux250Hz}
	if *thorough {
		profiles = fsmodel.Profiles()
	}
	for i, test := range []struct {
		name    string
		subject fsmodel.Subject
		config  fsmodel.Config
		outside bool
	}{
		{"rule", rule, oneEdit, false},
		{"file", file, oneEdit, true},
		{"rule with crashes", rule, crashes, false},
		{"rule in two runs", rule, twoRuns, false},
		{"selection", selection, oneEdit, true},
		{"reported", reported, oneEdit, true},
	} {
		for _, profile := range profiles {
			t.Run(test.name+"/"+profile.Name, func(t *testing.T) {
				if i >= 2 && (testing.Short() || !effort.Deep() && !*thorough) || effort.Race() && test.name != "file" {
					t.Skip("checked only in a deep run without -short or -race")
				}
				t.Parallel()
				config := test.config
				if config.Profile = profile; test.outside && profile.Resolution >= time.Second {
					// Within one stamp, an edit that is undone during the command leaves no trace: the guarantee excepts it.
					config.Actions = slices.DeleteFunc(append(fsmodel.DefaultActions(), fsmodel.StepBack), func(a fsmodel.Action) bool { return a == fsmodel.Revert })
				}
				if result := fsmodel.Test(t, test.subject, config); profile == fsmodel.Linux250Hz && result.Reused == 0 {
					t.Error("nothing was ever reused, so the check shows nothing")
				}
			})
		}
	}
}
