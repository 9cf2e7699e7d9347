package command

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fsclock/fsclock/settle/internal/fspath"
	"github.com/fsclock/fsclock/settle/trace"
)

// rootFinder looks for the root's absolute path in a stream.
type rootFinder struct {
	spellings [][]byte
	longest   int
	tail      []byte // enough of what came before to hold the start of a spelling
	found     bool
}

func (r *root) finder() *rootFinder {
	var spellings []string
	for _, path := range []string{r.given, r.resolved()} {
		spellings = append(spellings, filepath.ToSlash(path), filepath.ToSlash(strings.ReplaceAll(path, `\`, `\\`)))
	}
	slices.Sort(spellings)
	f := new(rootFinder)
	for _, spelling := range slices.Compact(spellings) {
		f.spellings, f.longest = append(f.spellings, []byte(spelling)), max(f.longest, len(spelling))
	}
	return f
}

func (f *rootFinder) Write(data []byte) (int, error) {
	if !f.found {
		if filepath.Separator != '/' { // one path may have both
			data = bytes.ReplaceAll(data, []byte{filepath.Separator}, []byte{'/'})
		}
		seam := append(f.tail, data[:min(len(data), f.longest)]...)
		f.found = slices.ContainsFunc(f.spellings, func(spelling []byte) bool {
			return bytes.Contains(seam, spelling) || bytes.Contains(data, spelling)
		})
		if len(data) > f.longest {
			seam = data
		}
		f.tail = append(f.tail[:0], seam[max(0, len(seam)-f.longest):]...)
	}
	return len(data), nil
}

// wasToldTheRoot reports whether an argument, a variable or an input holds the root's path. In
// another checkout, the same words would still lead the command to this one.
func (e *execution) wasToldTheRoot(report *trace.Report) bool {
	const largestSetting = 1 << 20 // beyond this, a file outside the root is taken for part of a toolchain
	s := e.session
	finder := s.root.finder()
	fmt.Fprintln(finder, e.args(), s.environment.Key(true))
	for i := 0; i < len(report.Paths) && !finder.found; i++ {
		p := &report.Paths[i]
		if p.Use&(trace.Read|trace.Executed|trace.Followed) == 0 || s.tracing.places().Waives(p.Name) {
			continue
		}
		fmt.Fprintln(finder, p.Before.Target)
		_, searched := s.tracing.rootless.Load(p.After)
		if searched || !p.After.Mode.IsRegular() || !p.After.Exists || p.After.Size > largestSetting && !fspath.Within(s.root.resolved(), p.Name) {
			continue
		}
		if file, err := os.Open(p.Name); err == nil { // or the command could not read it either
			_, err = io.Copy(finder, file)
			if file.Close(); err == nil && !finder.found {
				s.tracing.rootless.Store(p.After, nil)
			}
		}
	}
	return finder.found
}
