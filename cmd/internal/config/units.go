package config

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Size is a positive count of bytes, written as 500MB or "2 GiB". It is also a flag value.
type Size int64

// sizePrefixes go up by 1000 or, before an i, by 1024. A library for this would add a tenth to the start-up time.
const sizePrefixes = "KMGTPE"

// UnmarshalText accepts decimal and binary units in any case.
func (s *Size) UnmarshalText(text []byte) error {
	count, unit := splitUnit(strings.ReplaceAll(string(text), "_", ""))
	bytes := count * bytesOf(unit)
	if bytes < 1 || bytes >= math.MaxInt64 {
		return fmt.Errorf("%q is not a size such as 500MB or 2GiB", text)
	}
	*s = Size(bytes)
	return nil
}

func bytesOf(unit string) float64 {
	unit = strings.TrimSuffix(strings.ToUpper(unit), "B")
	for i, prefix := range sizePrefixes {
		switch unit {
		case "":
			return 1
		case string(prefix):
			return math.Pow(1000, float64(i+1))
		case string(prefix) + "I":
			return math.Pow(1024, float64(i+1))
		}
	}
	return 0
}

// String gives two or three figures, in binary units.
func (s Size) String() string {
	count, unit := float64(s), "B"
	for i := 0; count >= 1024; i++ {
		count, unit = count/1024, sizePrefixes[i:i+1]+"iB"
	}
	if count < 9.95 && unit != "B" {
		return fmt.Sprintf("%.1f %s", count, unit)
	}
	return fmt.Sprintf("%.0f %s", count, unit)
}

// splitUnit gives a count of zero if text does not start with a number.
func splitUnit(text string) (count float64, unit string) {
	text = strings.TrimSpace(text)
	unit = strings.TrimLeft(text, "0123456789._")
	count, _ = strconv.ParseFloat(strings.TrimSuffix(text, unit), 64)
	return count, strings.TrimSpace(unit)
}

func (s *Size) Set(text string) error { return s.UnmarshalText([]byte(text)) }

// Age is a positive duration, written as 30d, 2w or in Go's form, such as 1h30m.
// It is also a flag value.
type Age time.Duration

// UnmarshalText needs a unit: a bare 30 could be seconds or days.
func (a *Age) UnmarshalText(text []byte) error {
	count, unit := splitUnit(string(text))
	if nanoseconds := count * float64(durationOf(unit)); nanoseconds >= 1 && nanoseconds < math.MaxInt64 {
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
	switch strings.ToLower(unit) {
	case "h", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return 24 * time.Hour
	case "w", "week", "weeks":
		return 7 * 24 * time.Hour
	}
	return 0
}
