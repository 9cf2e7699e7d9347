package witness

import (
	"io"
	"os"
	"slices"
	"time"

	"github.com/fsclock/fsclock/settle/internal/dates"
	"github.com/fsclock/fsclock/settle/internal/question"
)

// timeShownFiles has a file count by its times if the run printed or wrote one of them, as a
// sitemap does. Any reader may ask for those through its descriptor, which a trace does not see.
func (h *hearing) timeShownFiles() {
	if h.timed || h.ByContent || h.err != nil {
		return
	}
	var shown dates.Finder
	h.fail(h.Print(&shown))
	for i := range h.accesses {
		if a := &h.accesses[i]; a.Written() && a.After.Exists && a.After.Mode.IsRegular() {
			if file, err := os.Open(a.Name); err == nil { // storing it will report what is wrong
				io.WriteString(&shown, "\n")
				io.CopyN(&shown, file, a.After.Size)
				file.Close()
			}
		}
	}
	if !shown.Found() {
		return
	}
	for i, f := range h.files {
		times := []time.Time{time.Unix(0, f.Before.ModTime), time.Unix(0, f.Before.ChangeTime)}
		if born, known := birth(f.Name); known {
			times = append(times, born)
		}
		if !f.Written() && slices.ContainsFunc(times, shown.Shows) {
			h.files[i].kind = question.TimedBytes
		}
	}
}
