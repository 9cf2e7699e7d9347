// Package dates owns the search for times in what a command printed or wrote.
// It errs towards finding one, which costs only a needless run.
package dates

import (
	"bytes"
	"strings"
	"time"
)

const (
	// reach is how far a month may stand from its year, as in "Jan  5 04:10:15 AM CEST 2027".
	reach = 26
	// mostMarks bounds memory. A text with more is taken to show every time.
	mostMarks = 1 << 18
)

// Finder notes the times that the text written to it shows. The zero value is ready.
type Finder struct {
	marks map[mark]bool
	text  []byte // between writes, enough to hold the start of a date
}

// mark is one way to show a time.
type mark struct {
	form  form
	value int64
}

type form uint8

const (
	unixSeconds form = iota // 1799122215, or that with a fraction after it
	timeOfDay               // 04:10:15, by a clock of 12 or 24 hours
	calendarDay             // a year, a month and a day in any order, with no time of day
)

func clockMark(hour, minute, second int) mark {
	return mark{timeOfDay, int64((hour%12*60+minute)*60 + second)}
}

func dayMark(year int, month time.Month, day int) mark {
	return mark{calendarDay, int64((year*100+int(month))*100 + day)}
}

// Found reports whether the text shows any time.
func (f *Finder) Found() bool { return len(f.marks) > 0 }

// Shows reports whether the text shows t, in UTC or local time, cut or rounded to a second.
func (f *Finder) Shows(t time.Time) bool {
	rounded := t.Round(time.Second)
	for _, t := range [...]time.Time{t.UTC(), t.Local(), rounded.UTC(), rounded.Local()} {
		if f.marks[mark{unixSeconds, t.Unix()}] || f.marks[clockMark(t.Clock())] || f.marks[dayMark(t.Date())] {
			return true
		}
	}
	return len(f.marks) >= mostMarks
}

func (f *Finder) note(m mark) {
	if f.marks == nil {
		f.marks = map[mark]bool{}
	}
	f.marks[m] = true
}

// Write never fails.
func (f *Finder) Write(data []byte) (int, error) {
	text := append(f.text, data...)
	// Every form has four digits or colons in a row, so three bytes in four need no look.
	for i := 0; i < len(text) && len(f.marks) < mostMarks; i += 4 {
		if !inRun(text[i]) {
			continue
		}
		for i > 0 && inRun(text[i-1]) {
			i--
		}
		for ; i < len(text) && inRun(text[i]); i++ {
			if size := digitsAt(text[i:]); size > 0 {
				f.readNumber(text, i, i+size)
				i += size - 1
			}
		}
	}
	f.text = append(text[:0], text[max(0, len(text)-3*reach):]...)
	return len(data), nil
}

// readNumber notes the time that starts with, or has for its year, text[start:end].
func (f *Finder) readNumber(text []byte, start, end int) {
	digits := text[start:end]
	if len(digits) <= 2 && hasMinutesAndSeconds(text[end:]) {
		f.note(clockMark(value(digits), value(text[end+1:end+3]), value(text[end+4:end+6])))
	}
	if len(digits) >= 9 {
		f.note(mark{unixSeconds, int64(value(digits[:9]))}) // until 2001
		f.note(mark{unixSeconds, int64(value(digits[:min(len(digits), 10)]))})
	}
	switch year := value(digits[:min(len(digits), 4)]); {
	case year < 1970 || year > 2200:
	case len(digits) >= 8:
		f.note(dayMark(year, time.Month(value(digits[4:6])), value(digits[6:8])))
	case len(digits) == 4:
		before, after := text[max(0, start-reach):start], text[end:min(len(text), end+reach)]
		before = before[bytes.LastIndexByte(before, '\n')+1:]
		after, _, _ = bytes.Cut(after, []byte("\n"))
		// A log dates each line with today and a time of day. That should not stand for every file saved today.
		// But midnight is how a program shows a day alone.
		if around := string(before) + " " + string(after); !endsWithClock(before) && !clockFollowsDay(after) || strings.Contains(around, "00:00:00") {
			f.readDays(year, around)
		}
	}
}

// readDays notes each day that the words and numbers around a year could mean.
func (f *Finder) readDays(year int, around string) {
	var numbers, months []int
	for number := range strings.FieldsFuncSeq(around, func(r rune) bool { return r < '0' || r > '9' }) {
		if len(number) <= 2 {
			numbers = append(numbers, value([]byte(number)))
		}
	}
	around = strings.ToLower(around)
	for month := time.January; month <= time.December; month++ {
		if strings.Contains(around, strings.ToLower(month.String()[:3])) {
			months = append(months, int(month))
		}
	}
	for _, month := range append(months, numbers...) {
		for _, day := range numbers {
			f.note(dayMark(year, time.Month(month), day))
		}
	}
}

// endsWithClock is true of what comes before the year in "Jan  5 04:10:15 2027".
func endsWithClock(text []byte) bool {
	return len(text) >= 7 && hasMinutesAndSeconds(text[len(text)-7:])
}

// clockFollowsDay is true of what comes after the year in "2027-01-05T04:10:15" and "Jan 05 2027 04:10:15".
func clockFollowsDay(text []byte) bool {
	colon := bytes.IndexByte(text, ':')
	return len(" 4") <= colon && colon <= len("-01-05 04") && hasMinutesAndSeconds(text[colon:])
}

func hasMinutesAndSeconds(text []byte) bool {
	return len(text) >= 6 && text[0] == ':' && digitsAt(text[1:]) == 2 && text[3] == ':' && digitsAt(text[4:]) == 2
}

func inRun(c byte) bool { return '0' <= c && c <= ':' }

func digitsAt(text []byte) (count int) {
	for count < len(text) && '0' <= text[count] && text[count] <= '9' {
		count++
	}
	return count
}

func value(digits []byte) (number int) {
	for _, c := range digits {
		number = number*10 + int(c-'0')
	}
	return number
}
