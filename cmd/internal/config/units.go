package config

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Size is a positive count of bytes, written as 500MB or "2 GiB". It is also a flag value.
type Size int64

// UnmarshalText accepts decimal and binary units in any case.
func (s *Size) UnmarshalText(text []byte) error {
	bytes, err := humanize.ParseBytes(strings.ReplaceAll(strings.TrimSpace(string(text)), "_", ""))
	// The library drops commas, and so would take 1,5GB for 15GB.
	if err != nil || bytes == 0 || bytes > math.MaxInt64 || slices.Contains(text, ',') {
		return fmt.Errorf("%q is not a size such as 500MB or 2GiB", text)
	}
	*s = Size(bytes)
	return nil
}

func (s *Size) Set(text string) error { return s.UnmarshalText([]byte(text)) }

// Age is a positive duration, written as 30d, 2w or in Go's form, such as 1h30m.
// It is also a flag value.
type Age time.Duration

// UnmarshalText needs a unit: a bare 30 could be seconds or days.
func (a *Age) UnmarshalText(text []byte) error {
	trimmed := strings.TrimSpace(string(text))
	unit := strings.TrimLeft(trimmed, "0123456789._")
	count, err := strconv.ParseFloat(strings.TrimSuffix(trimmed, unit), 64)
	if nanoseconds := count * float64(durationOf(unit)); err == nil && nanoseconds >= 1 && nanoseconds < math.MaxInt64 {
		*a = Age(nanoseconds)
		return nil
	}
	duration, err := time.ParseDuration(string(text))
	if err != nil || duration <= 0 {
		return fmt.Errorf("%q is not an age such as 30d or 12h", text)
	}
	*a = Age(duration)
	return nil
}

func (a *Age) Set(text string) error { return a.UnmarshalText([]byte(text)) }

func durationOf(unit string) time.Duration {
	switch strings.ToLower(strings.TrimSpace(unit)) {
	case "h", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return 24 * time.Hour
	case "w", "week", "weeks":
		return 7 * 24 * time.Hour
	}
	return 0
}
