package show

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"
)

// Age writes a duration in its largest useful unit.
func Age(d time.Duration) string {
	switch {
	case d < 2*time.Minute:
		return fmt.Sprintf("%d s", max(0, int(d.Seconds())))
	case d < 2*time.Hour:
		return fmt.Sprintf("%d min", int(d.Minutes()))
	case d < 48*time.Hour:
		return fmt.Sprintf("%d h", int(d.Hours()))
	}
	return fmt.Sprintf("%d days", int(d.Hours()/24))
}

// Span reads a length of time, which may be in days or weeks: 90m, 7d.
func Span(text string) (time.Duration, error) {
	unit := time.Duration(1)
	if days := map[string]time.Duration{"d": 1, "w": 7}[text[max(0, len(text)-1):]]; days > 0 {
		text = text[:len(text)-1] + "h"
		unit = 24 * days
	}
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 || d > math.MaxInt64/unit {
		return 0, errors.New("give a length of time such as 90m, 24h or 7d")
	}
	return d * unit, nil
}

// Since reads a moment: so long before now, or a date or time, in UTC unless it says otherwise.
func Since(text string, now time.Time) (time.Time, error) {
	if d, err := Span(text); err == nil {
		return now.Add(-d), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.Parse(layout, strings.ToUpper(text)); err == nil {
			return t, nil
		}
	}
	const forms = "neither a length of time such as 24h or 7d, nor a date such as 2026-12-01"
	return time.Time{}, fmt.Errorf("%.30q is %s", text, forms)
}

// Time writes a moment in UTC, which is what records and chains use.
func Time(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }

// AxisLayout is for times, or over more than a day for dates, with their years where those differ.
func AxisLayout(from, to time.Time) string {
	switch {
	case to.Sub(from) <= 24*time.Hour:
		return "15:04"
	case from.UTC().Year() != to.UTC().Year():
		return time.DateOnly
	}
	return "01-02"
}

// Ends writes the two ends of a chart's axis.
func Ends(from, to time.Time) (first, last string) {
	layout := AxisLayout(from, to)
	return from.UTC().Format(layout), to.UTC().Format(layout)
}
