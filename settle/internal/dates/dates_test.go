package dates

import (
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"
)

func find(pieces ...string) *Finder {
	f := new(Finder)
	for _, piece := range pieces {
		io.WriteString(f, piece)
	}
	return f
}

func TestFindsEachFormWhereverAWriteEnds(t *testing.T) {
	layouts := []string{
		time.ANSIC, time.UnixDate, time.RFC822[:7] + "2006", time.RFC1123, time.RFC3339Nano, time.DateTime, time.DateOnly, time.Stamp,
		"January 2, 2006", "2 JAN 2006", "1/2/2006", "02.01.2006", "2006:01:02", "20060102", "20060102150405", "20060102T150405Z",
		"2006-01-02 15:04", "2006-01-02T00:00:00Z", "1/2/2006, 3:04:05 PM", "Mon Jan 02 2006 15:04:05 GMT-0700", "Mon Jan _2 03:04 PM MST 2006",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		when := time.Unix(400e6+random.Int64N(1600e6), 0).UTC()
		texts := []string{strconv.FormatInt(when.Unix(), 10), strconv.FormatInt(when.UnixMilli(), 10), strconv.FormatInt(when.UnixNano(), 10)}
		for _, layout := range layouts {
			texts = append(texts, strings.Replace(when.Format(layout), "JAN", strings.ToUpper(when.Format("Jan")), 1))
		}
		for _, text := range texts {
			text = strings.Repeat("x", random.IntN(100)) + ":" + text + strings.Repeat("y", random.IntN(3))
			for cut := range len(text) {
				f := find(text[:cut], text[cut:])
				if !f.Shows(when) || f.Shows(when.AddDate(1, 0, 0).Add(time.Minute)) {
					t.Fatalf("%q then %q: found %v in it, and wanted only %v", text[:cut], text[cut:], f.marks, when)
				}
			}
		}
	}
}

func TestFindsARoundedTime(t *testing.T) {
	if !find("1799122216").Shows(time.Unix(1799122215, 6e8)) {
		t.Error("not found")
	}
}

func TestALogsTimeStandsForNoOtherOfItsDay(t *testing.T) {
	logged := time.Date(2027, 1, 5, 4, 10, 15, 0, time.UTC)
	for _, layout := range []string{time.ANSIC, time.RFC1123, time.RFC3339, time.DateTime} {
		if line := logged.Format(layout) + " started\n"; find(line).Shows(logged.Add(-time.Minute)) {
			t.Errorf("%q shows an earlier minute", line)
		}
	}
	if line := "04:10:15 page was saved on 2020-03-04\n04:10:16 done\n"; !find(line).Shows(time.Date(2020, 3, 4, 1, 0, 0, 0, time.UTC)) {
		t.Errorf("%q does not show its day", line)
	}
}

func TestTooManyTimesStandForAll(t *testing.T) {
	f := new(Finder)
	for i := range 2 * mostMarks {
		fmt.Fprintln(f, 1_000_000_000+i)
	}
	if len(f.marks) > mostMarks+2 || !f.Shows(time.Unix(1_700_000_000, 0)) {
		t.Errorf("it keeps %d marks, and must show every time", len(f.marks))
	}
}

func FuzzFinder(f *testing.F) {
	f.Add("2027-01-05 04:10:", "15 1799122215")
	f.Fuzz(func(t *testing.T, before, after string) {
		if !find(before, "\n2020-03-04\n", after).Shows(time.Date(2020, 3, 4, 1, 0, 0, 0, time.UTC)) {
			t.Error("the text around a date hid it")
		}
	})
}
