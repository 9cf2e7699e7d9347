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

// UnmarshalText accepts decimal and binary units in any case.
func (s *Size) UnmarshalText(text []byte) error {
	number, unit := splitUnit(string(text))
	bytes, ok := scale(number, bytesPer(unit))
	if !ok {
		return fmt.Errorf("%q is not a size such as 500MB or 2GiB", text)
	}
	*s = Size(bytes)
	return nil
}

func (s *Size) Set(text string) error { return s.UnmarshalText([]byte(text)) }
func (s *Size) Type() string          { return "SIZE" }
func (s *Size) String() string        { return strconv.FormatInt(int64(*s), 10) }

func bytesPer(unit string) float64 {
	unit = strings.TrimSuffix(unit, "b")
	if unit == "" {
		return 1
	}
	prefix, binary := strings.CutSuffix(unit, "i")
	power := strings.Index("kmgt", prefix) + 1
	switch {
	case len(prefix) != 1 || power == 0:
		return 0
	case binary:
		return math.Pow(1024, float64(power))
	}
	return math.Pow(1000, float64(power))
}

// Age is a positive duration, written as 30d, 2w or in Go's form, such as 1h30m.
// It is also a flag value.
type Age time.Duration

// UnmarshalText needs a unit: a bare 30 could be seconds or days.
func (a *Age) UnmarshalText(text []byte) error {
	number, unit := splitUnit(string(text))
	if nanoseconds, ok := scale(number, float64(durationOf(unit))); ok {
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
func (a *Age) Type() string          { return "AGE" }

func (a *Age) String() string {
	if *a == 0 {
		return "0"
	}
	return time.Duration(*a).String()
}

func durationOf(unit string) time.Duration {
	switch unit {
	case "h", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return 24 * time.Hour
	case "w", "week", "weeks":
		return 7 * 24 * time.Hour
	}
	return 0
}

func splitUnit(text string) (number, unit string) {
	text = strings.TrimSpace(text)
	unit = strings.TrimLeft(text, "0123456789._")
	return text[:len(text)-len(unit)], strings.ToLower(strings.TrimSpace(unit))
}

func scale(number string, factor float64) (int64, bool) {
	value, err := strconv.ParseFloat(number, 64)
	value *= factor
	if err != nil || value < 1 || value >= math.MaxInt64 {
		return 0, false
	}
	return int64(value), true
}
