package disk

import "io/fs"

// BatchSize is the most names that LstatAll takes.
const BatchSize = 64

// LstatAll is Lstat for each name. Where that fails, the Stat's mode is fs.ModeIrregular.
func LstatAll(dir Dir, names []string, stats []Stat) {
	if batch, ok := dir.(interface{ lstatAll([]string, []Stat) }); ok {
		batch.lstatAll(names, stats)
		return
	}
	for i, name := range names {
		var err error
		if stats[i], err = dir.Lstat(name); err != nil {
			stats[i] = Stat{Mode: fs.ModeIrregular}
		}
	}
}
